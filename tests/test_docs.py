import doctest
import inspect
import re

import pandas as pd
import pytest

import dtree_core as dt
from pages.ui.state.settings import REGISTRY
from tests.support.app import AppDriver
from tests.support.tables import ROOT

DOCUMENTS = [*ROOT.glob("[!.]*.md"), *(ROOT / "docs").glob("[!.]*.md"), ROOT / "datasets" / "README.md"]


@pytest.mark.parametrize("name", ["README.md", "README.zh.md", "docs/api.md"])
def test_examples_print_documented_output(name, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace, examples = {}, re.findall(r"(?s)```python\n(.*?)```", (ROOT / name).read_text("utf-8"))
    assert examples
    for example in examples:
        exec(example, namespace)
        assert list(filter(None, capsys.readouterr().out.splitlines())) == re.findall(r"(?m)^# (.*)", example)


PUBLIC_OBJECTS = [getattr(module, name) for module in (dt, dt.textbook) for name in module.__all__]
FUNCTIONS = [*filter(inspect.isfunction, PUBLIC_OBJECTS), dt.practice.make_exercise]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_public_function_documents_every_parameter(function):
    headings = " ".join(re.findall(r"(?m)^[\w*, ]+(?= :|$)", inspect.getdoc(function).split("Parameters\n")[1]))
    assert set(inspect.signature(function).parameters) <= set(re.findall(r"\w+", headings))


@pytest.mark.parametrize("owner", [*FUNCTIONS, dt.Tree, dt.Node], ids=lambda owner: owner.__name__)
def test_docstring_example_passes(owner, monkeypatch):
    monkeypatch.chdir(ROOT)
    namespace = {"dt": dt, "pd": pd, "textbook": dt.textbook}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(owner), namespace, owner.__name__, None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted
    assert not results.failed


def test_relative_links_resolve():
    links = [
        (document, link)
        for document in DOCUMENTS
        for link in re.findall(r"\]\((?!http)([^)#]+)", document.read_text("utf-8"))
    ]
    assert len(links) > 20
    assert [(document.name, link) for document, link in links if not (document.parent / link).exists()] == []


@pytest.mark.parametrize("url", re.findall(r"`(/\w+\?[^`]+)`", (ROOT / "docs" / "teaching.md").read_text("utf-8")))
def test_teaching_urls_open(url):
    app = AppDriver(url)
    assert set(re.findall(r"(\w+)=", url)) <= REGISTRY.keys()
    assert [*app.errors, *app.app.warning] == []
    assert app.app.get("plotly_chart") if "/forest" in url else app.player["scene"]["animation"]["views"]
