"""The same tasks in scikit-learn, YDF and Weka, with fully grown trees, and on one core unless stated."""

import shutil
import subprocess
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from .measurement import Timer, make_timer


class MissingDependencyError(Exception):
    """A package, program or file that a measurement needs is not available."""


def prepare_sklearn_tree(frame: pd.DataFrame, **options: Any) -> Timer:
    return _make_fit_timer(_build_estimator(frame, "tree", "DecisionTree", **options).fit, frame)


def measure_sklearn_tree(training: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float]:
    """Return the seconds to fit a tree on `training`, and its accuracy on `test`."""
    tree = _import_optional("sklearn.tree").DecisionTreeClassifier(random_state=0)
    return _make_fit_timer(tree.fit, training)(), tree.score(test.drop(columns="y"), test["y"])


def prepare_sklearn_path(frame: pd.DataFrame) -> Timer:
    tree = _import_optional("sklearn.tree").DecisionTreeClassifier(criterion="entropy", random_state=0)
    return _make_fit_timer(tree.cost_complexity_pruning_path, frame)


def prepare_sklearn_forest(frame: pd.DataFrame, size: int = 100) -> Timer:
    return make_timer(lambda: fit_sklearn_forest(frame, size))


def fit_sklearn_forest(frame: pd.DataFrame, size: int = 100) -> Any:
    forest = _import_optional("sklearn.ensemble").RandomForestClassifier(size, random_state=0)
    return forest.fit(frame.drop(columns="y"), frame["y"])


def prepare_one_hot_tree(frame: pd.DataFrame) -> Timer:
    return _make_one_hot_timer(_build_estimator(frame, "tree", "DecisionTree"), frame, uses_all_cores=False)


def prepare_one_hot_forest(frame: pd.DataFrame, size: int) -> Timer:
    """Return a timer for a forest on all cores."""
    forest = _build_estimator(frame, "ensemble", "RandomForest", n_estimators=size, n_jobs=-1)
    return _make_one_hot_timer(forest, frame, uses_all_cores=True)


def prepare_one_hot_grid_search(frame: pd.DataFrame) -> Timer:
    """Return a timer for a 5-fold search over 10 values of `ccp_alpha`, on all cores. Choosing them is not timed."""
    tree = _build_estimator(frame, "tree", "DecisionTree")
    path = tree.cost_complexity_pruning_path(pd.get_dummies(frame.drop(columns="y")), frame["y"])
    grid = {"ccp_alpha": np.quantile(path.ccp_alphas.clip(0), np.linspace(0.5, 0.995, 10))}
    search = _import_optional("sklearn.model_selection").GridSearchCV(tree, grid, cv=5, n_jobs=-1)
    return _make_one_hot_timer(search, frame, uses_all_cores=True)


def _build_estimator(frame: pd.DataFrame, module: str, class_prefix: str, **options: Any) -> Any:
    """Build the classifier of `sklearn.MODULE` whose name starts with `class_prefix`, or the regressor for floats."""
    kind = "Regressor" if frame["y"].dtype == float else "Classifier"
    return getattr(_import_optional(f"sklearn.{module}"), class_prefix + kind)(random_state=0, **options)


def _make_one_hot_timer(estimator: Any, frame: pd.DataFrame, uses_all_cores: bool) -> Timer:
    """Return a timer for one-hot encoding the categories of `frame` and fitting `estimator`."""
    return make_timer(lambda: estimator.fit(pd.get_dummies(frame.drop(columns="y")), frame["y"]), uses_all_cores)


def make_sklearn_classification(rows: int) -> pd.DataFrame:
    values, label = _import_optional("sklearn.datasets").make_classification(rows, 20, random_state=0)
    return pd.DataFrame(values).add_prefix("x").assign(y=pd.Categorical(label))


def prepare_ydf_tree(frame: pd.DataFrame) -> Timer:
    """Return a timer for YDF's CART, which scores by entropy and, without validation rows, does not prune."""
    learner = _import_optional("ydf").CartLearner(
        "y", max_depth=-1, min_examples=1, validation_ratio=0.0, num_threads=1
    )
    frame = frame.astype({"y": int})
    return make_timer(lambda: learner.train(frame, verbose=0))


def prepare_weka_tree(frame: pd.DataFrame, jar: Path, builds: int) -> Timer:
    """Return a timer for default J48: the fastest of `builds` builds in one JVM, excluding startup and reading."""
    if not (jar.is_file() and shutil.which("javac")):
        raise MissingDependencyError(f"it needs {jar} and a Java development kit")
    text = _to_arff(frame)

    def measure() -> float:
        with TemporaryDirectory() as directory:
            table = Path(directory) / "table.arff"
            table.write_text(text)
            command = ["java", "-cp", str(jar), str(Path(__file__).with_name("TimeJ48.java")), str(table), str(builds)]
            return min(map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()))

    return measure


def _make_fit_timer(fit: Callable[..., object], frame: pd.DataFrame) -> Timer:
    features = frame.drop(columns="y")
    return make_timer(lambda: fit(features, frame["y"]))


def _import_optional(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise MissingDependencyError("it is not installed (see docs/performance.md)") from None


def _to_arff(frame: pd.DataFrame) -> str:
    """Format `frame` as ARFF. Names and categories are replaced by numbers, which need no quoting."""
    header, columns = ["@relation table"], {}
    for position, (_, column) in enumerate(frame.items()):
        kind = "numeric"
        if column.dtype.kind not in "iuf":
            codes, values = pd.factorize(column)
            column, kind = (
                pd.Series(codes, dtype="Int64").mask(codes < 0),
                f"{{{','.join(map(str, range(len(values))))}}}",
            )
        header.append(f"@attribute a{position} {kind}")
        columns[position] = column
    return "\n".join([*header, "@data", pd.DataFrame(columns).to_csv(header=False, index=False, na_rep="?")])
