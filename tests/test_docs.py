"""The code in the manual and the docstrings runs, and the manual's tables match the source."""

import doctest
import inspect
import re
import sys

import pytest

import fastact as fa
from helpers import ROOT, python
from reference import bounds

PATHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {path: path.read_text("utf-8") for path in PATHS}
FUNCTIONS = [name for name in fa.__all__ if callable(getattr(fa, name))]
API = PAGES[ROOT / "docs" / "api.md"]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(PAGES[p], "python")], ids=lambda p: p.name
)
def test_the_code_of_a_page_runs(page, tmp_path):
    source = "\n".join(blocks(PAGES[page], "python"))
    for library in re.findall(r"^import (torch|dask|xarray|pandas)", source, re.MULTILINE):
        pytest.importorskip(library)
    if "threadpool_limits" in source and sys.platform == "win32":
        pytest.skip("threadpoolctl cannot see an OpenMP that is linked in")
    (tmp_path / "page.py").write_text(source, "utf-8")
    assert python(tmp_path / "page.py").returncode == 0


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if "num_threads" not in name])
def test_the_example_in_a_docstring(name):
    (example,) = doctest.DocTestFinder().find(getattr(fa, name), globs=dict(vars(fa)))
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[path].lower(), re.M)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_api_page_names_every_function():
    assert {name.removesuffix("_backward") for name in FUNCTIONS} <= set(re.findall(r"\w+", API))


def test_the_api_page_has_the_true_signatures():
    listed = re.findall(
        r"^(\w{2,})(\((?!<)(?!grad, \*, (?:x=|gate)).*?\))",
        "".join(blocks(API, "text")),
        re.M | re.S,
    )
    assert len(listed) == 25
    for name, written in listed:
        signature = inspect.signature(getattr(fa, name))
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        assert " ".join(written.split()).replace('"', "'") == str(inspect.Signature(bare))


def test_the_accuracy_page_has_the_tested_bounds():
    assert bounds.table() in PAGES[ROOT / "docs" / "accuracy.md"]
