"""The trees as scikit-learn estimators. This module needs scikit-learn, and nothing else in the library does."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from .data.dataset import build_xy_dataset, to_feature_frame
from .errors import check_number
from .evaluation.scores import importance
from .growth.builder import grow
from .model.prediction import predict, predict_proba
from .pruning.methods import prune


class _BaseTreeEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Omit the training rows from a pickle, which is often shared."""
        state = dict(super().__getstate__())
        if "tree_" in state:
            state["tree_"] = self.tree_.without_training_data()
        return state

    def _validate_features(self, X: Any, reset: bool) -> pd.DataFrame:
        """Return `X` as a DataFrame, keeping text and missing values. `reset` records its feature names and count."""
        is_frame = isinstance(X, pd.DataFrame)
        if isinstance(X, list | tuple):
            X = np.array(X, dtype=object)  # NumPy would otherwise turn numbers into text in rows that have text.
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite="allow-nan")
        return to_feature_frame(X, None if reset else self.tree_.schema.features)

    def _fit(self, X: Any, y: Any, sample_weight: Any, algorithm: str) -> Self:
        """Grow `tree_` by `algorithm`, then prune it by `confidence` and by `ccp_alpha`, in that order."""
        frame = self._validate_features(X, reset=True)
        targets = check_X_y(np.zeros((len(frame), 1)), y, estimator=self)[1]
        if isinstance(self, ClassifierMixin):
            check_classification_targets(targets)
            self.classes_ = np.unique(targets)
        classes = self.classes_.tolist() if isinstance(self, ClassifierMixin) else None
        data = build_xy_dataset(frame, pd.Series(targets, name=getattr(y, "name", None)), classes)
        options = {name: value for name, value in self.get_params().items() if name != "algorithm"}
        ccp_alpha, confidence = options.pop("ccp_alpha"), options.pop("confidence", None)
        tree = grow(
            data, algorithm, sample_weight=None if sample_weight is None else np.asarray(sample_weight), **options
        )
        if confidence is not None:
            tree = prune(tree, "error_based", confidence=confidence)
        alpha = check_number("ccp_alpha", ccp_alpha, minimum=0) * tree.root.weight
        self.tree_ = prune(tree, alpha=alpha) if alpha else tree
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        predicted = predict(self.tree_, self._validate_features(X, reset=False))
        return np.asarray(predicted, dtype=self.classes_.dtype if isinstance(self, ClassifierMixin) else float)

    @property
    def feature_importances_(self) -> NDArray[Any]:
        check_is_fitted(self)
        return importance(self.tree_).to_numpy()


class TreeClassifier(ClassifierMixin, _BaseTreeEstimator):  # type: ignore[misc]
    """A classification tree by ID3, C4.5 or CART.

    Parameters
    ----------
    algorithm : {"id3", "c45", "j48", "cart"}
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
    max_leaf_nodes, min_impurity_decrease, class_weight
        As for `grow`. `criterion` is for CART.
    ccp_alpha : float
        Cost-complexity pruning, in scikit-learn's units.
    confidence : float, optional
        Error-based pruning. With "j48", 0.25 gives Weka's default tree.

    Attributes
    ----------
    tree_ : Tree
        For `explain`, `to_html` and the rest of the library. After pickling, it has no training data.
    """

    def __init__(
        self,
        algorithm: str = "cart",
        *,
        criterion: str | None = None,
        max_depth: int | None = None,
        min_samples_split: float | None = None,
        min_samples_leaf: float | None = None,
        min_weight_fraction_leaf: float | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float | None = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        confidence: float | None = None,
    ) -> None:
        self.algorithm, self.criterion, self.class_weight = algorithm, criterion, class_weight
        self.max_depth, self.max_leaf_nodes = max_depth, max_leaf_nodes
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_impurity_decrease, self.ccp_alpha, self.confidence = min_impurity_decrease, ccp_alpha, confidence

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, self.algorithm)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return predict_proba(self.tree_, self._validate_features(X, reset=False)).to_numpy(copy=True)


class TreeRegressor(RegressorMixin, _BaseTreeEstimator):  # type: ignore[misc]
    """A regression tree by CART. The parameters and `tree_` are those of `TreeClassifier`."""

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_split: float | None = None,
        min_samples_leaf: float | None = None,
        min_weight_fraction_leaf: float | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float | None = None,
        ccp_alpha: float = 0.0,
    ) -> None:
        self.max_depth, self.max_leaf_nodes = max_depth, max_leaf_nodes
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_impurity_decrease, self.ccp_alpha = min_impurity_decrease, ccp_alpha

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, "cart")
