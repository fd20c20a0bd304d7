"""The trees that the current settings determine: grown, edited, pruned, or found by "Find a good tree"."""

import math
from collections.abc import Sequence
from typing import Any

import dtree_core as dt
from dtree_core import numbers
from dtree_core.errors import SERVER_ERROR_CODES
from dtree_core.growth.config import OPTIONS_BY_ALGORITHM, list_applicable_algorithms
from dtree_core.growth.edits import Edits
from dtree_core.model.training import ALGORITHMS
from dtree_core.pruning.methods import DEFAULT_METHOD, METHODS, PruningMethod
from dtree_core.pruning.path import PathMethod, list_cost_criteria
from dtree_core.pruning.review import ReviewMethod
from dtree_core.render.blocks import Block
from dtree_core.render.documents import comparisons

from . import data_source, settings
from .cache import Cached, compute_digest
from .settings import Setting, memoize_per_run


@memoize_per_run
def resolve_algorithm() -> str:
    """Return the selected algorithm's name if it suits the dataset, and otherwise the first that does."""
    algorithms = list_applicable_algorithms(data_source.load_dataset().value)
    return settings.ALGORITHM.get() if settings.ALGORITHM.get() in algorithms else algorithms[0]


def build_training_options(name: str | None = None) -> dict[str, Any]:
    """Return the non-default `dt.grow` options that algorithm `name` accepts, by default the selected algorithm."""
    data = data_source.load_dataset().value
    passthrough_settings: tuple[Setting[Any], ...] = (
        *settings.STOPPING_CRITERIA,
        settings.CRITERION,
        settings.CATEGORIES,
        settings.SPLITTER,
        settings.EMPTY_BRANCHES,
        settings.FRACTIONAL_ROWS,
    )
    training_options: dict[str, Any] = {
        setting.name: setting.get() for setting in passthrough_settings if setting.get() != setting.base_default
    }
    training_options["prefer"] = [
        name for name in data_source.get_column_names(settings.PREFER.get()) if name in data.features
    ] or None
    training_options["max_features"] = (
        parse_max_features(settings.MAX_FEATURES.get()) if not settings.MAX_FEATURES.is_default else None
    )
    training_options["sample_weight"] = next(iter(data_source.get_column_names([settings.SAMPLE_WEIGHT.get()])), None)
    is_randomised = bool(training_options["max_features"]) or "splitter" in training_options
    training_options["seed"] = (settings.SEED.get() or None) if is_randomised else None
    if data.is_regression:
        training_options["criterion"] = None
    elif settings.CLASS_WEIGHT.get() == "balanced":
        training_options["class_weight"] = "balanced"
    elif settings.CLASS_WEIGHT.get() == "given":
        training_options["class_weight"] = (
            dict(zip(data.classes, settings.CUSTOM_CLASS_WEIGHTS.get(), strict=False)) or None
        )
    supported_options = OPTIONS_BY_ALGORITHM[name or resolve_algorithm()]
    return {
        option: value for option, value in training_options.items() if value is not None and option in supported_options
    }


def parse_max_features(code: str) -> int | str:
    """Convert a `max_features` code to the option's value. A count that is not below the feature count means "all"."""
    if code.isdecimal() and 0 < int(code) < len(data_source.load_dataset().value.features):
        return int(code)
    return code if code in ("sqrt", "log2") else "all"


@memoize_per_run
def grow_automatic_tree() -> Cached[dt.Tree]:
    """Return the tree that the algorithm grows without the user's edits."""
    return data_source.split_rows()[0].derive(dt.grow, resolve_algorithm(), **build_training_options())


@memoize_per_run
def grow_current_tree() -> Cached[dt.Tree]:
    """Return the unpruned tree, with the user's edits if there are any."""
    return grow_edited_tree() if settings.EDITS.get() else grow_automatic_tree()


@memoize_per_run
def grow_edited_tree() -> Cached[dt.Tree]:
    """Return the tree with the user's applicable edits, completed by the algorithm if `FINISH` is set."""
    training = data_source.split_rows()[0]
    return training.derive(
        dt.grow,
        resolve_algorithm(),
        edits=build_edits(find_applicable_edits()),
        finish=settings.FINISH.get(),
        **build_training_options(),
    )


@memoize_per_run
def find_applicable_edits() -> Sequence[settings.Edit]:
    """Return the longest prefix of the edit history that applies under the current settings.

    Other settings may have removed a node or a feature. Later edits are kept, and apply again once it is restored.
    """
    history = settings.EDITS.get()
    for count in range(len(history), 0, -1):
        try:
            _grow_to_edit_depth(_replay_edit_history(history[:count]))
        except dt.DataError as error:
            if error.code in SERVER_ERROR_CODES:
                raise
        else:
            return history[:count]
    return history[:0]


def _grow_to_edit_depth(node_edits: Edits) -> dt.Tree:
    """Grow the tree only as deep as the deepest of `node_edits`. The algorithm splits their unedited ancestors."""
    options, training = build_training_options(), data_source.split_rows()[0]
    depth = min(max(map(len, node_edits)), options.get("max_depth", math.inf))
    options |= {"max_depth": depth, "max_leaf_nodes": None, "finish": bool(_find_unedited_ancestors(node_edits))}
    return training.derive(dt.grow, resolve_algorithm(), edits=node_edits, **options).value


def _find_unedited_ancestors(node_edits: Edits) -> list[tuple[int, ...]]:
    """Return the branch paths of the nodes that are above an edit and have no edit themselves."""
    return sorted({path[:depth] for path in node_edits for depth in range(len(path))} - node_edits.keys())


def build_edits(history: Sequence[settings.Edit]) -> Edits:
    """Convert `history` to the `edits` argument of `dt.grow`.

    For an unfinished tree, add the algorithm's splits above each edit, so that the edited node still exists.
    """
    node_edits = _replay_edit_history(history)
    if settings.FINISH.get() or not (ancestors := _find_unedited_ancestors(node_edits)):
        return node_edits
    grown = _grow_to_edit_depth(node_edits)
    first_children = {path: grown.follow((*path, 0)).id for path in ancestors}
    inherited = {path: dt.Question(dt.condition(grown, child).feature) for path, child in first_children.items()}
    return {**inherited, **node_edits}


def _replay_edit_history(history: Sequence[settings.Edit]) -> Edits:
    """Return the edits in effect after `history`. A later edit replaces those at its node and in its subtree."""
    data = data_source.load_dataset().value
    current: dict[tuple[int, ...], dt.Question | None] = {}
    for path, column, threshold, code in history:
        current = {
            edited_path: question for edited_path, question in current.items() if edited_path[: len(path)] != path
        }
        current[path] = None
        if column is not None:
            feature = "".join(data_source.get_column_names([column]))
            values = data.categories.get(feature, ())
            value = numbers.format_label(values[code]) if code is not None and code < len(values) else None
            current[path] = dt.Question(feature, threshold, value)
    return current


def list_pruning_methods() -> list[str]:
    """Return the names of the pruning methods that suit the dataset."""
    return [name for name, candidate in METHODS.items() if candidate.supports_schema(data_source.load_dataset().value)]


@memoize_per_run
def resolve_pruning_method() -> PruningMethod:
    """Return the selected pruning method if it suits the dataset, and otherwise the algorithm's default."""
    selected = settings.METHOD.get()
    return METHODS[
        selected if selected in list_pruning_methods() else ALGORITHMS[resolve_algorithm()].pruning or DEFAULT_METHOD
    ]


def resolve_pruning_cost() -> str:
    """Return the name of the selected cost function if it suits the tree, and otherwise the first that does."""
    costs, selected = list_cost_criteria(grow_current_tree().value), settings.COST.get()
    return selected if selected and selected in costs else next(iter(costs))


def build_pruning_options() -> dict[str, Any]:
    """Return the keyword arguments of `dt.prune`, apart from the validation rows."""
    selected = resolve_pruning_method()
    if isinstance(selected, PathMethod):
        return {"alpha": settings.ALPHA.get(), "cost": resolve_pruning_cost()}
    return {parameter.name: settings.PRUNING_PARAMETERS[parameter.name].get() for parameter in selected.parameters}


def needs_validation() -> bool:
    """Return whether the pruning method needs validation rows."""
    selected = resolve_pruning_method()
    return isinstance(selected, ReviewMethod) and selected.needs_validation


def compute_pruning_path(name: str | None = None) -> Cached[dt.PruningPath]:
    """Return the current tree's pruning path under method `name`, by default the selected method."""
    return grow_current_tree().derive(dt.pruning_path, name or resolve_pruning_method().name, resolve_pruning_cost())


@memoize_per_run
def compute_pruning_review() -> Cached[dt.Review] | None:
    """Return the node-by-node pruning decisions, or None if the method needs validation rows and there are none."""
    rows = {"validation": data_source.split_rows()[1]} if needs_validation() else {}
    if rows and rows["validation"].value is None:
        return None
    return grow_current_tree().derive(
        dt.review_pruning, resolve_pruning_method().name, **rows, **build_pruning_options()
    )


def count_applied_decisions(pruning_review: dt.Review) -> int:
    """Return `APPLIED_DECISION_COUNT`, clamped to the length of `pruning_review`, or that length if it is None."""
    position = settings.APPLIED_DECISION_COUNT.get()
    return len(pruning_review) if position is None else min(position, len(pruning_review))


def is_pruned_on_held_out() -> bool:
    """Return whether the held-out rows influenced the pruning, and so cannot serve as a test set."""
    decisions = compute_pruning_review() if needs_validation() else None
    return decisions is not None and count_applied_decisions(decisions.value) > 0


@memoize_per_run
def compute_pruned_tree() -> Cached[dt.Tree]:
    """Return the current tree, pruned according to the Prune page's settings."""
    if isinstance(resolve_pruning_method(), PathMethod):
        subtrees = compute_pruning_path()
        return subtrees.derive(
            dt.PruningPath.build_subtree, int(subtrees.value.find_subtree_indices(settings.ALPHA.get()))
        )
    decisions = compute_pruning_review()
    return (
        decisions.derive(dt.Review.before, count_applied_decisions(decisions.value))
        if decisions
        else grow_current_tree()
    )


def _build_search_options() -> dict[str, object]:
    """Return the seed and the training options of every algorithm that suits the dataset."""
    names = list_applicable_algorithms(data_source.load_dataset().value)
    return {
        name: value for algorithm_name in names for name, value in build_training_options(algorithm_name).items()
    } | {"seed": settings.SEED.get()}


def compute_search_digest() -> str:
    """Return a digest of the search's training rows and options."""
    return compute_digest((data_source.split_rows()[0], _build_search_options()))


def run_tree_search() -> Cached[dt.GoodTree]:
    """Return the result of "Find a good tree" for the current training rows and options."""
    return data_source.split_rows()[0].derive(dt.find_good_tree, **_build_search_options())


def build_search_comparison() -> list[Block]:
    """Return the blocks that compare the search's candidate trees."""
    return run_tree_search().derive_localised(comparisons.build_algorithm_comparison, data_source.split_rows()[1])
