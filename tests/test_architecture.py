"""The rules of docs/architecture.md."""

import ast
import inspect
import re
import subprocess
import sys
from graphlib import TopologicalSorter

import pandas as pd
import pytest

import dtree_core as dt
from dtree_core.criteria import CRITERIA
from dtree_core.pruning.methods import METHODS
from tests.support.source import list_syntax_nodes, parse_modules
from tests.support.tables import ROOT, make_random_frame

CODE = parse_modules("dtree_core", "pages")


def iter_imports(module, statements):
    """Yield the absolute name of each module that `statements` of `module` import."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = module.split(".")[: -node.level] if node.level else []
            source = ".".join([*parts, *filter(None, [node.module])])
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if {submodule, f"{submodule}.__init__"} & CODE.keys() else source


def find_all_imports(package):
    """Return every module that `package` imports, including internal_names functions and for annotations."""
    modules = [module for module in CODE if f"{module}.".startswith(f"{package}.")]
    return {name for module in modules for name in iter_imports(module, ast.walk(CODE[module]))}


def build_sibling_graph(package):
    """Map each module or subpackage directly in `package` to the siblings that it imports at load time."""
    prefix, graph = f"{package}.", {}
    for module, tree in CODE.items():
        if module.startswith(prefix) and module != f"{prefix}__init__":
            child = module.removeprefix(prefix).split(".")[0]
            imported = [
                name.removeprefix(prefix) for name in iter_imports(module, tree.body) if name.startswith(prefix)
            ]
            graph.setdefault(child, set()).update({name.split(".")[0] for name in imported} - {child})
    return graph


def list_loaded_packages(*modules):
    """Return the names in `sys.modules` after a new interpreter imports `modules`."""
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())


@pytest.mark.parametrize(
    "package", [module.removesuffix(".__init__") for module in CODE if module.endswith("__init__")]
)
def test_modules_and_subpackages_have_no_import_cycle(package):
    graph = build_sibling_graph(package)
    assert graph.keys() <= set(TopologicalSorter(graph).static_order())


def test_core_packages_import_only_earlier_layers():
    layers = ["data", "io", "model", "growth", "evaluation", "pruning", "practice", "render", "course"]
    graph = build_sibling_graph("dtree_core")
    assert {"render", "pruning"} <= graph["course"]
    assert [layer for index, layer in enumerate(layers) if graph[layer] & set(layers[index:])] == []
    assert "dtree_core" not in find_all_imports("dtree_core")


def test_importing_core_loads_no_rendering_code():
    loaded = list_loaded_packages("dtree_core")
    assert "dtree_core.growth" in loaded
    assert not loaded & {"dtree_core.render", "dtree_core.course", "graphviz", "pygraphviz", "plotly"}
    assert set(dt.__all__) <= set(dir(dt))
    assert dt.to_svg.__module__.startswith("dtree_core.render")


def test_core_imports_neither_streamlit_nor_pages():
    assert not {name.split(".")[0] for name in find_all_imports("dtree_core")} & {"streamlit", "pages", "app"}
    core = [module.removesuffix(".__init__") for module in CODE if module.startswith("dtree_core")]
    assert "streamlit" not in list_loaded_packages(*core)


def test_viewer_scripts_do_not_mention_their_host():
    scripts = [path.read_text("utf-8") for path in (ROOT / "dtree_core/render/viewer/web").glob("[!.]*")]
    assert not re.findall(r"(?i)streamlit|st-key|--st-|data-testid|document\.querySelector", "".join(scripts))


@pytest.mark.parametrize("page", build_sibling_graph("pages"))
def test_page_imports_only_itself_and_shared_code(page):
    imported = {name.split(".")[1] for name in find_all_imports(f"pages.{page}") if name.startswith("pages.")}
    assert imported <= {page, "ui"}


def test_pages_read_a_tree_only_through_its_node_view():
    internal_names = {
        "statistics",
        "splits",
        "is_inner",
        "training",
        "config",
        "levels",
        "node_depth",
        "first_child",
        "majority",
    }
    assert internal_names <= {*dir(dt.Tree), *inspect.signature(dt.Tree).parameters}
    attributes = [node for node in list_syntax_nodes("pages") if isinstance(node, ast.Attribute)]
    assert [ast.unparse(node) for node in attributes if node.attr in internal_names] == []
    # These names also belong to a node or to other records, but only a tree's are arrays.
    arrays = {"is_leaf", "parent", "is_present", "estimate", "stop_reasons", "branch_fractions", "node_seeds"}
    indexed = [node.value for node in list_syntax_nodes("pages") if isinstance(node, ast.Subscript)]
    assert [ast.unparse(node) for node in indexed if isinstance(node, ast.Attribute) and node.attr in arrays] == []


def test_nothing_branches_on_the_name_of_a_pruning_method_or_a_criterion():
    comparisons = [
        node for node in list_syntax_nodes("dtree_core", "pages") if isinstance(node, ast.Compare | ast.MatchValue)
    ]
    assert [
        ast.unparse(comparison)
        for comparison in comparisons
        if "topic" not in ast.unparse(comparison)  # Two exercises are also called entropy and gini.
        and any(isinstance(node, ast.Constant) and node.value in (*METHODS, *CRITERIA) for node in ast.walk(comparison))
    ] == []


def test_every_top_level_name_is_documented():
    docs = "".join((ROOT / name).read_text("utf-8") for name in ("docs/api.md", "docs/data-files.md"))
    assert [name for name in dt.__all__ if not re.search(rf"(dt\.|`){name}\b", docs)] == []


def test_core_never_changes_its_arguments():
    frame = make_random_frame(3, rows=60, gaps=0.2)
    original = frame.copy()
    data = dt.Dataset.from_frame(frame)
    tree = dt.grow(data, "j48")
    text, matrix = dt.to_text(tree), data.matrix.tobytes()
    dt.prune_error_based(tree), dt.cross_validate_alpha(dt.pruning_path(tree), 3), dt.predict(tree, frame)
    dt.explain(tree).work("real", 0.1), dt.prune_by_validation(tree, frame), dt.to_svg(tree), dt.to_csv(frame)
    pd.testing.assert_frame_equal(frame, original)
    assert (dt.to_text(tree), data.matrix.tobytes()) == (text, matrix)
