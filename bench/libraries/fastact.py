"""Whichever build of fastact this process imports."""

import inspect

import fastact as fa
from timing import as_written

from . import accepts


def forms(case, arguments, threads):
    function = getattr(fa, case.function, None)
    if not accepts(function, arguments):  # an older build
        return
    if threads:
        fa.set_num_threads(threads)
    options = dict(arguments)
    positional = [
        options.pop(each.name)
        for each in inspect.signature(function).parameters.values()
        if each.kind is not each.KEYWORD_ONLY and each.default is each.empty
    ]
    yield as_written(function, *positional, **options)
