from libc.math cimport NAN

from .._engine.builds cimport find_kernel

from .. import _description as words
from .._engine.builds import KERNELS

# The C enums count from 0, in the order of these.
PLACES = {
    member: place
    for kind in (words.Shape, words.Holds, words.Axis, words.Option)
    for place, member in enumerate(kind)
}
KERNEL_OPTIONS = (words.Option.REDUCTION, words.Option.IGNORE_INDEX, words.Option.SEED)


cdef Domain domain_of(domain) except *:
    return Domain(<double>domain.low, <double>domain.high, <bint>domain.has_zero)


cdef int set_role(Role* role, described, int stream) except -1:
    role.described = <PyObject*>described
    role.shape, role.blocks, role.stream = PLACES[described.shape], described.blocks, stream


cdef int set_operand(Role* role, operand, int argument, dict streams) except -1:
    set_role(role, operand, streams[operand.stream or operand.name])
    role.argument, role.holds = argument, PLACES[operand.holds]
    role.optional, role.scalar, role.padding = operand.optional, operand.scalar, operand.padding
    role.neutral = NAN if operand.neutral is None else operand.neutral
    role.has_domain = operand.domain is not None
    if role.has_domain:
        role.domain = domain_of(operand.domain)


cdef class Compiled:
    """Owns a form, and what that points to. Making one enters its description in DESCRIPTIONS."""

    def __init__(self, description):
        cdef Form* form = &self.form
        cdef Role* role
        self.description = description
        words.DESCRIPTIONS.append(description)
        form.described = <PyObject*>description
        form.single = find_kernel(description.kernel, 32)
        form.double_ = find_kernel(description.kernel, 64)
        form.by_rows = description.walk is words.Walk.ROWS
        form.indexed = description.walk is words.Walk.INDEXED_ITEMS
        form.scratch, form.flush = description.scratch, description.flush.value
        form.pipelined = description.pipelined
        set_arguments(form, description)
        for output in description.outputs:
            role = &form.outputs[form.output_count]
            set_role(role, output, KERNELS[description.kernel][output.name])
            role.placeable, role.wide = output.placeable, output.wide
            form.output_count += 1
            form.placeable_count += role.placeable
        if description.variant:
            name, variant = description.variant
            self.variant = Compiled(variant)
            form.variant = &self.variant.form
            form.variant_argument = [*map(words.name_of, description.arguments)].index(name)


cdef int set_arguments(Form* form, description) except -1:
    cdef int k, count
    cdef list parameters = []
    cdef dict streams = KERNELS[description.kernel]
    form.arity, form.axis = len(description.arguments), ABSENT
    for k in range(OPTIONS):
        form.options[k] = ABSENT
    for k, argument in enumerate(description.arguments):
        if type(argument) is words.Operand:
            count = form.operand_count
            set_operand(&form.operands[count], argument, k, streams)
            if argument.otherwise:
                set_operand(&form.alternatives[count], argument.otherwise, k, streams)
                form.operands[count].otherwise = &form.alternatives[count]
            if argument.name == description.lead:
                form.lead = count
            form.has_checks |= argument.domain is not None or argument.holds is words.Holds.MASK
            form.operand_count += 1
        elif type(argument) is words.Parameter:
            form.parameters[form.parameter_count] = Parameter(
                <PyObject*>argument, k, len(parameters), domain_of(argument.domain),
                argument.rounded, parameters.index(argument.at_least) if argument.at_least else -1,
                argument.exact,
            )
            form.parameter_count += 1
            parameters.append(argument.name)
        elif type(argument) is words.Axis:
            form.axis, form.axis_kind = k, PLACES[argument]
        elif type(argument) is words.Refused:
            form.refused |= 1 << k
        else:
            form.options[<int>PLACES[argument]] = k
            if argument in KERNEL_OPTIONS:
                form.option_places[<int>PLACES[argument]] = len(parameters)
                parameters.append(argument.value)
    form.kernel_parameters = len(parameters)
