"""Reference material shown beside a page: its glossary, and the algorithm as pseudocode and source."""

import inspect
import re

from dtree_core import textbook
from dtree_core.explanation.node import NodeExplanation
from dtree_core.model.training import Algorithm
from dtree_core.render.blocks import TableBlock, Text, build_markup_cell
from dtree_core.render.catalogue import t

_COMMON_TERMS = ("feature", "node", "root", "split", "leaf", "threshold", "depth", "regression", "squared", "hold_out")
_GROWTH_TERMS = ("entropy", "conditional", "gain", "split_info", "ratio", "gini", "impurity", "pre_pruning")
_EVALUATION_TERMS = ("pruning", "training", "training_error", "test", "test_error", "validation", "cross", "accuracy")
_TERMS_BY_PAGE = {
    "data": ("target", "gain", "ratio", "gini", "test"),
    "entropy": ("entropy", "bit", "joint", "conditional", "gain", "relative", "cross_entropy", "gini"),
    "grow": _GROWTH_TERMS,
    "prune": ("subtree", "entropy", "gini", "impurity", "cost", *_EVALUATION_TERMS, "pre_pruning", "one_se", "raising"),
    "compare": (*_GROWTH_TERMS, *_EVALUATION_TERMS, "greedy", "xor"),
    "predict": (
        *_EVALUATION_TERMS,
        "baseline",
        "confusion",
        "precision",
        "recall",
        "f1",
        "roc",
        "coverage",
        "impurity",
        "importance",
    ),
    "forest": ("forest", "bootstrap", "bagging", "out_of_bag", *_EVALUATION_TERMS, "gini", "impurity", "importance"),
    "practice": (*_GROWTH_TERMS, "subtree", "cost", *_EVALUATION_TERMS, "bit", "forest"),
}


def _get_page_terms(page: str) -> tuple[str, ...]:
    """Return the glossary terms of `page`. A page without an entry, such as a lesson, defines its terms itself."""
    return (*_TERMS_BY_PAGE[page], *_COMMON_TERMS) if page in _TERMS_BY_PAGE else ()


def list_definitions(page: str) -> list[Text]:
    """Return the glossary definitions for `page`, or [] if it has no glossary."""
    return [Text(f"term.{term}") for term in _get_page_terms(page)]


def index_definitions_by_spelling(page: str) -> dict[str, str]:
    """Map each lower-case spelling of the terms of `page` to the markup of its definition."""
    return {
        word.lower(): t(f"term.{term}") for term in _get_page_terms(page) for word in t(f"spelling.{term}").split("|")
    }


_PURE, _LIMIT, _SEARCH, _NO_SPLIT, _LOW_GAIN, _SPLIT, _RECURSE = range(7)
_LINE_BY_STOP_REASON = {
    "pure": _PURE,
    "undecided": _SEARCH,
    **dict.fromkeys(("no_gain", "epsilon", "min_impurity_decrease"), _LOW_GAIN),
    **dict.fromkeys(
        ("one_value", "min_cases", "min_samples_leaf", "min_weight_fraction_leaf", "cut_penalty", "many_values"),
        _NO_SPLIT,
    ),
}


def build_pseudocode_table(explanation: NodeExplanation) -> TableBlock:
    """Tabulate the pseudocode, highlighting the lines that decide the explained node."""
    algorithm = explanation.tree.algorithm
    search = algorithm.criterion.name if algorithm.splits_at_zero_gain else algorithm.name
    lines = [
        "same" if explanation.tree.data.is_regression else "pure",
        "limit",
        f"search_{search}",
        "no_test",
        "below_limit" if algorithm.splits_at_zero_gain else "too_little",
        "split" if algorithm.categories == "each" else "split_in_two",
        "recurse",
    ]
    active_lines = (
        [_SEARCH, _SPLIT] if explanation.reason is None else [_LINE_BY_STOP_REASON.get(explanation.reason, _LIMIT)]
    )
    rows = [[build_markup_cell(f"{number}. {t(f'code.{line}')}")] for number, line in enumerate(lines, 1)]
    return TableBlock(
        [t("code.title")], rows, highlighted_rows=active_lines, selected_row=active_lines[-1], css_class="figures code"
    )


def get_textbook_source(algorithm: Algorithm) -> str:
    """Return the source of the `textbook` function closest to `algorithm`, without its docstring."""
    function = (
        textbook.cart if algorithm.categories != "each" else textbook.c45 if algorithm.uses_gain_ratio else textbook.id3
    )
    return re.sub(r'(?s) *""".*?"""\n', "", inspect.getsource(function), count=1)
