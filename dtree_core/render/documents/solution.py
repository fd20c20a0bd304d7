"""The complete worked solution: every node of a tree, and its pruning."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from dtree_core.explanation.node import NodeExplanation, explain
from dtree_core.export.text import to_text
from dtree_core.model.traversal import compute_growth_order
from dtree_core.model.tree import Tree
from dtree_core.pruning.path import PruningPath
from dtree_core.pruning.review import Review
from dtree_core.render.blocks import Block, Heading, Picture, Text
from dtree_core.render.catalogue import t
from dtree_core.render.drawing.export import to_svg
from dtree_core.render.latex import format_result

from . import nodes, pruning_decisions, splitting
from .pruning_decisions import explain_pruning_decision
from .report import describe_algorithm

MAX_SOLUTION_NODE_COUNT = 150
_MAX_DATA_ROWS = 60
_MAX_WORKED_SPLITS = 300


@dataclass(frozen=True)
class PathSelection:
    """A pruning path and the threshold `alpha` that selects a subtree on it."""

    path: PruningPath
    alpha: float


Pruning = PathSelection | Review


def render_tree_svg(tree: Tree, marked: Collection[int] = ()) -> str:
    """Return `to_svg` of `tree` in the current language, with the branches to the `marked` node ids highlighted."""
    return to_svg(tree, more=t("player.folded", count="{count}"), marked=marked)


def build_tree_picture(tree: Tree, marked: Collection[int] = ()) -> Picture:
    return Picture(render_tree_svg(tree, marked), to_text(tree))


def build_worked_solution(tree: Tree, options: Mapping[str, object], pruned: Pruning | None) -> list[Block]:
    """Build the worked solution: the settings, the data, every node's calculation and, if given, the pruning."""
    data = tree.data
    summary = Text(
        "solution.setting",
        algorithm=describe_algorithm(tree),
        rows=len(data),
        target=", ".join(data.targets),
    )
    if options:
        summary.append_sentence(
            "solution.options", options=", ".join(f"{name} = {value}" for name, value in options.items())
        )
    if len(data) > _MAX_DATA_ROWS:
        summary.append_sentence("solution.first_rows", shown=_MAX_DATA_ROWS)
    blocks: list[Block] = [
        Heading(Text("solution.title"), 1),
        summary,
        nodes.build_data_table(data, data.frame.iloc[:_MAX_DATA_ROWS]),
    ]
    blocks += [
        Heading(Text("solution.growing"), 2),
        *build_growth_solution(tree),
        Heading(Text("solution.tree"), 2),
        build_tree_picture(tree),
    ]
    if pruned:
        blocks += [
            Heading(Text("solution.pruning"), 2),
            *(
                _build_path_pruning_blocks(pruned)
                if isinstance(pruned, PathSelection)
                else _build_review_pruning_blocks(pruned)
            ),
        ]
    return blocks


def build_growth_solution(tree: Tree) -> list[Block]:
    """Build the calculation at every node, in growth order.

    If all features together would exceed `_MAX_WORKED_SPLITS` calculations, only the best feature is worked out.
    """
    all_features = tree.is_inner.sum() * len(tree.data.features) <= _MAX_WORKED_SPLITS
    return [
        block
        for node in compute_growth_order(tree).tolist()
        for block in (
            Heading(nodes.build_node_title(tree, node)),
            *build_node_solution(explain(tree, node), bool(all_features)),
        )
    ]


def build_node_solution(explanation: NodeExplanation, all_features: bool = True) -> list[Block]:
    """Build a node's impurity, split calculations, candidate table and decision; only the last if no search ran.

    Splits are calculated for every listed feature if `all_features`, and otherwise for the best.
    """
    if not nodes.has_run_split_search(explanation):
        return [nodes.explain_node_decision(explanation)]
    blocks: list[Block] = [splitting.build_node_impurity_formula(explanation.tree.node(explanation.node))]
    for feature in nodes.select_listed_features(explanation) if all_features else explanation.tied[:1]:
        if nodes.has_candidate_split(explanation, feature):
            with_gain_ratio = explanation.tree.algorithm.uses_gain_ratio
            blocks += splitting.build_split_calculation(
                explanation.tree.data, explanation.work(feature), with_gain_ratio, with_parent_impurity=False
            )
    return [*blocks, nodes.build_candidate_table(explanation), nodes.explain_node_decision(explanation)]


def _build_path_pruning_blocks(pruned: PathSelection) -> list[Block]:
    """Build the pruning path, the comparison at each pruned node, and the selected subtree."""
    path = pruned.path
    blocks: list[Block] = [Text(f"method.{path.method.name}")]
    if path.method.is_penalty:
        blocks.append(pruning_decisions.build_cost_definition(path.cost))
    blocks.append(pruning_decisions.build_path_table(path))
    for subtree_index in range(len(path)):
        for node in path.find_pruned_nodes(subtree_index).tolist():
            # A method without a penalty is evaluated slightly above the threshold at which it prunes `node`.
            threshold = (
                path.alphas[subtree_index]
                if path.method.is_penalty
                else path.alphas[subtree_index] * (1 + 1e-8) + 1e-300
            )
            blocks += pruning_decisions.build_cost_comparison(path, node, float(threshold))
    name, tree = pruning_decisions.get_threshold_symbol(path), path.at(pruned.alpha)
    return [
        *blocks,
        Heading(Text("solution.at_alpha", name=name, alpha=format_result(pruned.alpha), leaves=tree.n_leaves)),
        build_tree_picture(tree),
    ]


def _build_review_pruning_blocks(review: Review) -> list[Block]:
    """Build the explanation of each decision of `review`, and the pruned tree."""
    blocks: list[Block] = [Text(f"method.{review.method.name}")]
    if review.validation is not None:
        blocks.append(nodes.build_data_table(review.unpruned_tree.data, review.validation.iloc[:_MAX_DATA_ROWS]))
    for position in range(len(review)):
        blocks += explain_pruning_decision(review, position)
    return [*blocks, Heading(Text("solution.result", leaves=review.tree.n_leaves)), build_tree_picture(review.tree)]
