"""Calls on Dask arrays: lazy, and right however the arrays are chunked."""

from typing import Any

from ..._description import Axis, Description, Walk
from ..calls import Arguments, one_or_tuple
from . import losses
from .blocks import map_function
from .checks import checked
from .chunks import cut
from .split_rows import ACROSS_CHUNKS


def call(description: Description, arguments: Arguments) -> Any:
    lazy, samples = checked(description, arguments)
    rows = lazy.geometry.rows
    across_chunks = ACROSS_CHUNKS.get(description.function)
    # The terms of a weighted sum can cancel within a chunk, which leaves nothing to rescale.
    if description.function == "logsumexp_backward" and arguments.get("b") is not None:
        across_chunks = None

    if any(each.blocks > 1 for each in description.operands):
        whole = lazy.geometry.axes[-1:]
    elif description.walk is Walk.ITEMS or across_chunks or Axis.CHANNELS in description.arguments:
        whole = ()
    else:
        whole = rows
    lazy = cut(lazy, whole, coarse=rows if across_chunks else ())

    if across_chunks and any(len(lazy.chunks[axis]) > 1 for axis in rows):
        return one_or_tuple(across_chunks(lazy, samples))
    if arguments.get("reduction", "none") != "none":
        return one_or_tuple(losses.reduced(lazy, samples))
    return one_or_tuple(map_function(lazy, samples))
