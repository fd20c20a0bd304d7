"""Decision trees whose every step can be explained. docs/api.md describes each of these names."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import information, practice, textbook
from .checkpoints import at_checkpoints
from .data.dataset import Dataset
from .data.notes import DataWarning
from .data.sampling import hold_out
from .data.synthetic import make_points
from .errors import DataError
from .evaluation.losses import error_curve, forest_curve
from .evaluation.scores import Scores, baseline, cross_validate, evaluate, importance
from .explanation.comparison import first_difference
from .explanation.node import NodeExplanation, explain
from .export.code import to_python
from .export.rules import to_rules
from .export.spreadsheet import to_csv
from .export.text import to_text
from .growth.builder import grow
from .growth.forests import grow_forest
from .growth.sklearn_import import from_sklearn
from .information import conditional_entropy, entropy, gain_ratio, information_gain
from .io.loading import load, read_cases, read_cells, read_table
from .io.table import Table
from .model.node import Node
from .model.prediction import predict, predict_proba, trace, used_features
from .model.splits import Question
from .model.tree import Forest, Tree, condition
from .parallel import use_cores
from .practice.checking import TreeCheck, check_tree
from .pruning.error_based import collapse, prune_error_based, review_error_based
from .pruning.methods import prune, pruning_path, review_pruning
from .pruning.model_selection import GoodTree, cross_validate_alpha, find_good_tree
from .pruning.path import PruningPath
from .pruning.review import Review
from .pruning.validation import prune_by_validation, review_by_validation

if TYPE_CHECKING:
    from .render.drawing.export import to_dot, to_svg
    from .render.standalone import to_html

_RENDERING_MODULES = {
    "to_dot": ".render.drawing.export",
    "to_svg": ".render.drawing.export",
    "to_html": ".render.standalone",
}
"""The functions that are imported on first use, so that `import dtree_core` loads neither `render` nor Graphviz."""

__all__ = [
    "DataError",
    "DataWarning",
    "Dataset",
    "Forest",
    "GoodTree",
    "Node",
    "NodeExplanation",
    "PruningPath",
    "Question",
    "Review",
    "Scores",
    "Table",
    "Tree",
    "TreeCheck",
    "at_checkpoints",
    "baseline",
    "check_tree",
    "collapse",
    "condition",
    "conditional_entropy",
    "cross_validate",
    "cross_validate_alpha",
    "entropy",
    "error_curve",
    "evaluate",
    "explain",
    "find_good_tree",
    "first_difference",
    "forest_curve",
    "from_sklearn",
    "gain_ratio",
    "grow",
    "grow_forest",
    "hold_out",
    "importance",
    "information",
    "information_gain",
    "load",
    "make_points",
    "practice",
    "predict",
    "predict_proba",
    "prune",
    "prune_by_validation",
    "prune_error_based",
    "pruning_path",
    "read_cases",
    "read_cells",
    "read_table",
    "review_by_validation",
    "review_error_based",
    "review_pruning",
    "textbook",
    "to_csv",
    "to_dot",
    "to_html",
    "to_python",
    "to_rules",
    "to_svg",
    "to_text",
    "trace",
    "use_cores",
    "used_features",
]


if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute of this module.

    def __getattr__(name: str) -> object:
        if name not in _RENDERING_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_RENDERING_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
