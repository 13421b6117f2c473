"""Python started in a clone finds its unbuilt fastact before the installed one."""

import os
import sys
from importlib.machinery import PathFinder


def is_built(package: str) -> bool:
    return PathFinder.find_spec("builds", [os.path.join(package, "_engine")]) is not None


def use_installed(clone: str) -> None:
    """Put the first built fastact on the path in place of the one that is being imported."""
    from importlib.util import module_from_spec

    built = [folder for folder in sys.path if is_built(os.path.join(folder, "fastact"))]
    spec = PathFinder.find_spec("fastact", built)
    if spec is None or spec.loader is None:
        raise ImportError(
            f"The fastact at {clone} is an unbuilt source tree, and none is installed. "
            "In the clone, run `pip install .`, or `pip install -e .` to work on it."
        )
    del sys.modules[__name__]
    sys.modules["fastact"] = installed = module_from_spec(spec)
    spec.loader.exec_module(installed)
