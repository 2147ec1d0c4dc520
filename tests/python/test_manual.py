"""The notebook, the docstrings and the manual's Python all run."""

import doctest
import re
from pathlib import Path

import nbclient
import nbformat
import pytest

import ringsim
from ringsim import _inspecting, _predicting, _serving

SOURCE = Path(__file__).resolve().parents[2]


def test_the_notebook_runs_from_question_to_chart():
    notebook = nbformat.read(SOURCE / "docs/what-if.ipynb", as_version=4)
    nbclient.execute(notebook)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"text/html", "image/png"} <= {kind for output in outputs for kind in output.get("data", {})}


@pytest.mark.parametrize("module", [ringsim, _inspecting, _predicting, _serving], ids=lambda module: module.__name__)
def test_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0 and attempted > 0


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
