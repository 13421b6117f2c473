"""Layer norm and RMS norm: one pass measures the rows, and one writes.

Both passes see an item as its deviation, x * scale - origin. An ordinary row keeps a scale of 1 and
an origin of 0. One whose squares leave the range, or whose mean would cancel most of their sum, is
measured again with better ones.
"""

from .columns cimport add_to_columns
from .cursor cimport (
    OUT, Cursor, Step, add_to, fetch_ahead, has, padded, read, read_broadcast, write,
)
from .interface cimport Outcome, Panel, Pass, Stream, Tile
from .passes cimport COMPACT, as_pass, is_given, of_row, over_rows, reduce_rows, write_rows
from .sums cimport LARGEST, Totals
from .vector cimport (
    TINY, Mask, Vec, first_lanes, largest_lane, magnitude, mantissa, maximum, minimum, mul_add,
    prefetch, real, select, square_root,
)


cdef extern from * nogil:
    bint likely(bint)


cdef enum:  # streams
    X = 1
    WEIGHT
    BIAS
    GRAD
    GRAD_WEIGHT
    GRAD_BIAS
    UNUSUAL  # no array: its bit asks for the general loop, so that the others have less to do


cdef enum:  # sums; a pass takes the first few. g is grad * weight, and d the deviation
    SQUARES
    DEVIATIONS
    PRODUCTS  # g d
    GRADIENTS  # g
    RMS_PRODUCTS = DEVIATIONS  # which an RMS norm does not need


cdef enum:
    # A mean square between 2^-RANGE_BITS and 2^RANGE_BITS leaves room for the smallest variance
    # that such numbers can have, and for their products with a gradient.
    RANGE_BITS = 50
    # The first leaves the origin a few ULP from the mean, and the second at the nearest number.
    RECENTRINGS = 2
    BLOCK_BYTES = 32 << 10  # of the rows that stay in the fastest cache from one pass to the next


cdef struct Parameters:
    double eps


cdef struct Rows:
    Vec scale, origin
    Vec mean, inverse  # the normalised item is z = (d - mean) * inverse
    Vec mean_gradient, mean_product  # of g, and of g z
    Vec gradient_scale
    bint adjusted  # some row has a scale or an origin of its own


cdef inline bint repeats_along(const Tile* tile, int stream) noexcept nogil:
    return tile.present >> stream & 1 and tile.streams[stream].repeated and not tile.across


cdef inline void over_norm(
    Step step, int wanted, const Tile* tile, const void* state, void* totals
) noexcept nogil:
    cdef Rows rows = (<const Rows*>state)[0]  # a copy, which no store can change
    cdef Tile own = tile[0]
    if rows.adjusted or repeats_along(tile, WEIGHT) or repeats_along(tile, BIAS):
        own.present |= 1 << UNUSUAL
    over_rows(step, wanted, 1 << UNUSUAL, &own, &rows, totals)


cdef inline Vec deviation(const Cursor* at) noexcept nogil:
    cdef const Rows* rows = <const Rows*>at.state
    if not has(at, UNUSUAL):
        return read(at, X)
    return mul_add(read(at, X), of_row(at, rows.scale), -of_row(at, rows.origin))


cdef inline Vec normalised(const Cursor* at) noexcept nogil:
    cdef const Rows* rows = <const Rows*>at.state
    return (deviation(at) - of_row(at, rows.mean)) * of_row(at, rows.inverse)


cdef inline Vec read_learned(const Cursor* at, int stream) noexcept nogil:
    if at.across or has(at, UNUSUAL):
        return read_broadcast(at, stream)
    return read(at, stream)


cdef inline Vec weighted(const Cursor* at, Vec value) noexcept nogil:
    if likely(has(at, WEIGHT)):
        return value * read_learned(at, WEIGHT)
    return value


cdef inline void add_product(Cursor* at, int sum, Vec a, Vec b) noexcept nogil:
    at.running.sums[sum].recent = mul_add(a, b, at.running.sums[sum].recent)


cdef inline void measure_step(Cursor* at, bint centred, bint backward) noexcept nogil:
    cdef Vec d = padded(at, deviation(at), 0)
    cdef Vec g
    add_product(at, SQUARES, d, d)
    if centred:
        add_to(at, DEVIATIONS, d)
    if backward:
        g = weighted(at, read(at, GRAD))
        add_product(at, PRODUCTS if centred else RMS_PRODUCTS, g, d)
        if centred:
            add_to(at, GRADIENTS, g)


cdef inline void rms_step(Cursor* at) noexcept nogil:
    measure_step(at, False, False)


cdef inline void layer_step(Cursor* at) noexcept nogil:
    measure_step(at, True, False)


cdef inline void rms_gradient_step(Cursor* at) noexcept nogil:
    measure_step(at, False, True)


cdef inline void layer_gradient_step(Cursor* at) noexcept nogil:
    measure_step(at, True, True)


cdef inline void size_step(Cursor* at) noexcept nogil:
    at.running.largest = maximum(magnitude(read(at, X)), at.running.largest)


cdef inline bint any_row(const Panel* panel, Mask rows) noexcept nogil:
    return largest_lane(select(rows & first_lanes(panel.rows), 1, 0)) > 0


cdef inline Vec mean_of(const Panel* panel, const Totals* totals, int sum) noexcept nogil:
    return totals.sums[sum].value / <real>panel.row_length


cdef inline Vec scale_for(Panel* panel, real eps, Totals* totals) noexcept nogil:
    """The power of two that brings each row's largest item, or the root of eps, near 1."""
    reduce_rows(panel, as_pass(over_rows, size_step, LARGEST | COMPACT, 0), NULL, totals)
    cdef Vec size = maximum(totals.largest, square_root(Vec(eps)))
    size = minimum(maximum(size, TINY), 1 / TINY)
    return mantissa(size) / size


cdef inline void measure(
    Panel* panel, Pass run, bint centred, Rows* rows, Totals* totals
) noexcept nogil:
    """A row that is measured again for another's sake gets the same bits as before."""
    cdef real eps = (<const Parameters*>panel.tile.settings.parameters).eps
    cdef real limit = 2.0**RANGE_BITS
    rows.adjusted = False
    rows.scale = Vec(1)
    rows.origin = rows.mean = Vec(0)
    reduce_rows(panel, run, rows, totals)
    cdef Vec variance = mean_of(panel, totals, SQUARES)
    cdef Mask extreme = (variance > limit) | (variance + eps < 1 / limit)
    if any_row(panel, extreme):
        rows.adjusted = True
        rows.scale = select(extreme, scale_for(panel, eps, totals), 1)
        reduce_rows(panel, run, rows, totals)
        variance = mean_of(panel, totals, SQUARES)

    cdef Mask off_centre
    cdef int attempt
    for attempt in range(RECENTRINGS + 1 if centred else 0):
        rows.mean = mean_of(panel, totals, DEVIATIONS)
        off_centre = variance - 2 * (rows.mean * rows.mean) < 0
        if attempt == RECENTRINGS or not any_row(panel, off_centre):
            variance = maximum(0, mul_add(-rows.mean, rows.mean, variance))
            break
        rows.adjusted = True
        rows.origin = select(off_centre, rows.origin + rows.mean, rows.origin)
        reduce_rows(panel, run, rows, totals)
        variance = mean_of(panel, totals, SQUARES)

    # A constant row has nothing but eps, which must not be scaled away.
    rows.gradient_scale = select(variance == 0, maximum(rows.scale, 1), rows.scale)
    rows.inverse = 1 / square_root(variance + eps * rows.gradient_scale * rows.gradient_scale)


cdef inline void forward_step(Cursor* at) noexcept nogil:
    cdef Vec z = normalised(at)
    fetch_ahead(at, X)
    z = weighted(at, z)
    if likely(has(at, BIAS)):
        z = z + read_learned(at, BIAS)
    write(at, OUT, z)


cdef inline void backward_step(Cursor* at) noexcept nogil:
    cdef const Rows* rows = <const Rows*>at.state
    cdef Vec z = normalised(at)
    cdef Vec grad = read(at, GRAD)
    cdef Vec g = weighted(at, grad) - of_row(at, rows.mean_gradient)
    fetch_ahead(at, X)
    fetch_ahead(at, GRAD)
    add_to_columns(at, GRAD_WEIGHT, grad * z)
    if likely(has(at, GRAD_BIAS)):
        add_to_columns(at, GRAD_BIAS, grad)
    g = mul_add(z, -of_row(at, rows.mean_product), g) * of_row(at, rows.inverse)
    if has(at, UNUSUAL):
        g = g * of_row(at, rows.gradient_scale)
    write(at, OUT, g)


cdef inline void forward(Panel* panel, Pass run, bint centred) noexcept nogil:
    cdef Rows rows
    cdef Totals totals
    measure(panel, run, centred, &rows, &totals)
    write_rows(panel, as_pass(over_norm, forward_step, 0), &rows)


cdef inline void backward(Panel* panel, Pass run, bint centred) noexcept nogil:
    cdef Rows rows
    cdef Totals totals
    measure(panel, run, centred, &rows, &totals)
    cdef Vec product = mean_of(panel, &totals, PRODUCTS if centred else RMS_PRODUCTS)
    rows.mean_gradient = Vec(0)
    if centred:
        rows.mean_gradient = mean_of(panel, &totals, GRADIENTS)
    rows.mean_product = mul_add(-rows.mean, rows.mean_gradient, product) * rows.inverse
    write_rows(panel, as_pass(over_norm, backward_step, COMPACT), &rows)


ctypedef void (*Passes)(Panel*, Pass measuring, bint centred) noexcept nogil


cdef inline void move_on(Stream* stream, Py_ssize_t rows, Py_ssize_t block) noexcept nogil:
    stream.data += rows * stream.pitch
    stream.ahead = block * stream.pitch


cdef inline void fetch_row_ends(const Tile* tile) noexcept nogil:
    """They are stored through the cache, where a miss would hold up the stores that bypass it."""
    cdef const Stream* out = &tile.streams[<int>OUT]
    cdef const char* end = out.data + tile.length * sizeof(real)
    for _ in range(tile.lines):
        if <size_t>end % sizeof(Vec):
            prefetch(end - sizeof(Vec) // 2, sizeof(real))
        end += out.pitch


cdef inline Outcome in_blocks(Panel* panel, Passes passes, Pass run, bint centred) noexcept nogil:
    """A pipelined panel is larger than the fastest cache. Blocks of it beat one loop for all."""
    cdef Py_ssize_t left = panel.rows, done = 0, block
    cdef Py_ssize_t inputs = 1 + is_given(panel, GRAD)
    while True:
        if panel.pipelined:
            block = max(1, BLOCK_BYTES // <Py_ssize_t>sizeof(real) // inputs // panel.row_length)
            move_on(&panel.tile.streams[<int>OUT], done, 0)
            move_on(&panel.tile.streams[<int>X], done, block)
            if inputs == 2:
                move_on(&panel.tile.streams[<int>GRAD], done, block)
            done = panel.rows = panel.tile.lines = min(left, block)
            if panel.tile.settings.bypass_cache:
                fetch_row_ends(&panel.tile)
        passes(panel, run, centred)
        left -= panel.rows
        if left == 0:
            return Outcome(0, False)


cdef inline Outcome rms_norm(Panel* panel) noexcept nogil:
    return in_blocks(panel, forward, as_pass(over_norm, rms_step, 1), False)


cdef inline Outcome layer_norm(Panel* panel) noexcept nogil:
    return in_blocks(panel, forward, as_pass(over_norm, layer_step, 2), True)


cdef inline Outcome rms_norm_backward(Panel* panel) noexcept nogil:
    return in_blocks(panel, backward, as_pass(over_norm, rms_gradient_step, 2 | COMPACT), False)


cdef inline Outcome layer_norm_backward(Panel* panel) noexcept nogil:
    return in_blocks(panel, backward, as_pass(over_norm, layer_gradient_step, 4 | COMPACT), True)
