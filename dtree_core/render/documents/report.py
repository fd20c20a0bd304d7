"""A printable report on one tree."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dtree_core.arrays import Floats
from dtree_core.evaluation.scores import Scores, importance
from dtree_core.export.rules import to_rules
from dtree_core.model.tree import Tree
from dtree_core.pruning.path import PruningPath
from dtree_core.render import assets
from dtree_core.render.blocks import Block, Code, Heading, Picture, Text
from dtree_core.render.catalogue import format_list, t
from dtree_core.render.charts import printable
from dtree_core.render.documents import scores
from dtree_core.render.drawing.export import scale_to_page, to_page_svg
from dtree_core.render.latex import format_compact

from . import renderers, rules

_MAX_RULE_COUNT, _MAX_LISTED_FEATURES, _MAX_CLASS_COUNT = 10, 40, 12
_MAX_CLASSES_AT_FULL_SIZE = 6


@dataclass(frozen=True, eq=False)
class Report:
    title: str  # name of the dataset
    tree: Tree
    path: PruningPath  # pruning path of the unpruned tree
    curves: Mapping[str, Floats]  # error of each subtree on `path`, by evaluation set
    results: Mapping[str, Sequence[Scores]]  # the tree's and the baseline's scores, by evaluation set
    method: str
    options: Mapping[str, object]  # growth and pruning options
    code: str
    search: Sequence[Block] = ()  # the comparison, if "Find a good tree" chose this tree
    max_depth: int | None = None  # depth limit of the tree figure
    left_to_right: bool = False  # orientation of the tree figure
    is_edited: bool = False  # whether cells of the table were edited in the app

    @property
    def evaluation_set(self) -> str:
        """The key of `results` that the report's figures use: the most reliable evaluation available."""
        return next(rows for rows in ("held_out", "cross_validated", "validation", "training") if rows in self.results)


def build_figure_renderers(report: Report) -> dict[str, Callable[[], str]]:
    """Map "tree", "errors", "importance" and, if applicable, "residuals" or "roc" to a function that returns SVG."""
    tree_scores, collapsed_label = report.results[report.evaluation_set][0], t("player.folded", count="{count}")
    figure_renderers: dict[str, Callable[[], str]] = {
        "tree": partial(to_page_svg, report.tree, collapsed_label, report.max_depth, report.left_to_right),
        "errors": partial(printable.render_error_chart, report.path, report.curves, report.tree.n_leaves),
        "importance": partial(printable.render_importance_chart, importance(report.tree)),
    }
    if tree_scores.schema.is_regression:
        figure_renderers["residuals"] = partial(printable.render_residual_chart, tree_scores)
    elif tree_scores.has_roc:
        figure_renderers["roc"] = partial(printable.render_roc_chart, tree_scores)
    return figure_renderers


def render_report(report: Report) -> str:
    """Render `report` as a standalone HTML document.

    It shows the tree, data, settings, error curves, scores, confusion matrices, ROC curve or residuals, feature
    importances, rules and code.
    """
    tree, data, figure_renderers = report.tree, report.tree.data, build_figure_renderers(report)
    tree_scores, baseline = report.results[report.evaluation_set]
    options = ", ".join(
        f"{name} = {format_compact(value, 6) if isinstance(value, float) else value}"
        for name, value in report.options.items()
    )
    is_pruned = tree.n_leaves < report.path.tree.n_leaves
    method = t(f"method.{report.method}") if is_pruned else t("report.unpruned")
    blocks: list[Block] = [
        Heading(Text("report.title", name=report.title), 1),
        # The tree may fill a page. Anywhere but first, it would leave the page before it partly empty.
        *_build_section("tree", *_build_tree_blocks(report, figure_renderers["tree"]())),
        *_build_section("data", *_describe_data(report)),
        *_build_section(
            "settings",
            Text("report.grown", algorithm=describe_algorithm(tree), method=method, options=options or "–"),
            *report.search,
        ),
        *_build_section(
            "errors", Picture(figure_renderers["errors"](), ""), Text("report.errors_note", leaves=tree.n_leaves)
        ),
        *_build_section(
            "scores", scores.build_score_table(report.results), *scores.build_baseline_warning(tree_scores, baseline)
        ),
        *[Text("predict.validation_note")] * ("validation" in report.results),
        Text("report.judged_on", rows=t(f"rows.{report.evaluation_set}")),
    ]
    if not data.is_regression and len(data.classes) <= _MAX_CLASS_COUNT:
        css_class = "figures many-classes" if len(data.classes) > _MAX_CLASSES_AT_FULL_SIZE else "figures"
        blocks += [
            replace(scores.build_confusion_table(tree_scores, target_index), css_class=css_class)
            for target_index in range(len(data.targets))
        ]
    blocks += [Picture(figure_renderers[name](), "") for name in ("roc", "residuals") if name in figure_renderers]
    blocks += _build_section("importance", Picture(figure_renderers["importance"](), ""))
    blocks += [*_build_section("rules", *_build_rule_blocks(tree)), *_build_section("code", Code(report.code))]
    style = assets.read_asset("documents/print.css") + assets.read_asset("documents/report.css")
    return renderers.render_html_page(
        t("report.title", name=report.title), style, "".join(map(renderers.render_block, blocks))
    )


def describe_algorithm(tree: Tree) -> str:
    """Return the name of the algorithm that grew `tree`, or say that it was built by hand."""
    if not tree.config.edits or tree.config.is_imported:
        return t(f"algorithm.{tree.algorithm.name}")
    key = "report.finished_by_algorithm" if tree.config.finish else "report.built_by_hand"
    return t(key, name=t("build.yours"), algorithm=t(f"short.{tree.algorithm.name}"))


def _build_section(name: str, *blocks: Block) -> list[Block]:
    """Return `blocks` preceded by the heading of section `name`."""
    return [Heading(Text(f"section.{name}"), 2), *blocks]


def _describe_data(report: Report) -> list[Block]:
    """Describe the training data: its size, features, class counts and reader notes."""
    data = report.tree.data
    features = format_list(data.features, _MAX_LISTED_FEATURES)
    text = Text(
        "report.data", rows=len(data), target=", ".join(data.targets), count=len(data.features), features=features
    )
    if not data.is_regression:
        counts = np.bincount(data.outcomes.ravel(), minlength=len(data.classes))
        text.append_sentence(
            "report.classes",
            classes=format_list(map("{} ({})".format, data.classes, counts, strict=True), _MAX_CLASS_COUNT),
        )
    if report.is_edited:
        text.append_sentence("frame.edited")
    return [text, *(Text(f"note.{note.code}", **note.facts) for note in data.notes)]


def _build_tree_blocks(report: Report, svg: str) -> list[Block]:
    """Return the tree's size and its picture `svg`, saying whether the picture omits nodes."""
    tree = report.tree
    text = Text("report.size", leaves=tree.n_leaves, depth=tree.depth)
    max_depth = tree.depth if report.max_depth is None else report.max_depth
    if svg.count('class="node"') < np.count_nonzero(tree.is_present & (tree.node_depth <= max_depth)):
        text.append_sentence("report.folded")
    elif max_depth < tree.depth:
        text.append_sentence("report.depth_limited", depth=max_depth)
    return [text, Picture(scale_to_page(svg), "")]


def _build_rule_blocks(tree: Tree) -> list[Block]:
    """List the rules with the largest coverage, each with the number that it has among all the rules."""
    numbered = sorted(enumerate(to_rules(tree), 1), key=lambda pair: -pair[1].coverage)[:_MAX_RULE_COUNT]
    coverage = f"{sum(rule.coverage for _, rule in numbered):.0%}"
    return [Text("report.rules_note", share=coverage), rules.build_rule_table(tree, numbered)]
