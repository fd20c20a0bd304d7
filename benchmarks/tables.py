"""Seeded tables for benchmarks. The target is the last column, `y`."""

import numpy as np
import pandas as pd

_INFORMATIVE, _CLUSTERS_PER_CLASS, _LABEL_NOISE = 10, 2, 0.05


def make_classification(rows: int, n_classes: int = 2, columns: int = 20) -> pd.DataFrame:
    """Overlapping normal clusters in the first ten columns, noise in the rest, and 5% of the labels drawn at random."""
    rng = np.random.default_rng(0)
    centres = rng.choice([-0.6, 0.6], (n_classes * _CLUSTERS_PER_CLASS, _INFORMATIVE))
    cluster = rng.integers(len(centres), size=rows)
    values = rng.normal(size=(columns, rows))
    values[:_INFORMATIVE] += centres[cluster].T
    label = np.where(rng.random(rows) < _LABEL_NOISE, rng.integers(n_classes, size=rows), cluster % n_classes)
    return pd.DataFrame(values.T, copy=False).add_prefix("x").assign(y=pd.Categorical(label))


def make_regression(rows: int) -> pd.DataFrame:
    """A numeric target: a smooth function of four of the 20 columns, and noise."""
    frame = make_classification(rows)
    signal = frame["x0"] * frame["x1"] + 2 * np.sin(frame["x2"]) + frame["x3"]
    return frame.assign(y=signal + np.random.default_rng(1).normal(size=rows))


def make_categorical(rows: int, n_values: int) -> pd.DataFrame:
    """Each of the 20 columns cut into equally frequent categories."""
    frame = make_classification(rows)
    return frame.assign(
        **{name: pd.qcut(frame[name], n_values, labels=False).astype("category") for name in frame.columns[:-1]}
    )


def with_missing_values(frame: pd.DataFrame, fraction: float) -> pd.DataFrame:
    is_missing = np.random.default_rng(2).random(frame.shape) < fraction
    is_missing[:, -1] = False
    return frame.mask(is_missing)


def with_id(frame: pd.DataFrame) -> pd.DataFrame:
    """Prepend a column with a different string in every row."""
    return frame.assign(id=[f"r{row}" for row in range(len(frame))])[["id", *frame.columns]]


def make_chain(depth: int) -> pd.DataFrame:
    """Return classes that alternate along one column, so that each split separates one row."""
    position = np.arange(depth + 1)
    return pd.DataFrame({"x": position, "y": pd.Categorical(position % 2)})


def with_typical_missing_values(frame: pd.DataFrame) -> pd.DataFrame:
    """Four columns are 40% missing, and the others up to 10%."""
    rng = np.random.default_rng(2)
    fractions = np.append(rng.uniform(0, 0.1, frame.shape[1] - 1), 0)
    fractions[[1, 6, 11, 16]] = 0.4
    return frame.mask(rng.random(frame.shape) < fractions)


def make_weather(rows: int = 145_000) -> pd.DataFrame:
    """23 columns: a date, 49 places, wind directions, and measurements with many missing values."""
    rng, frame = np.random.default_rng(3), with_typical_missing_values(make_classification(rows)).round(1)
    winds = {f"x{column}": _sample_categories(rng, "wind", 16, rows) for column in (17, 18, 19)}
    dates = pd.Timestamp("2008-01-01") + pd.to_timedelta(rng.integers(3400, size=rows), "D")
    return frame.assign(**winds, date=dates, place=_sample_categories(rng, "place", 49, rows), y=frame.pop("y"))


def make_houses(rows: int = 1_460) -> pd.DataFrame:
    """81 columns, half of them categorical and some mostly missing, and a price."""
    rng, frame = np.random.default_rng(4), make_classification(rows, columns=38).drop(columns="y").round(2)
    categorical = {f"kind{column}": _sample_categories(rng, "k", 2 + column % 12, rows) for column in range(42)}
    features = frame.assign(**categorical)
    features = features.mask(rng.random(features.shape) < np.where(np.arange(80) % 8, 0.002, 0.5))
    return features.assign(y=(180_000 * np.exp(0.2 * frame.iloc[:, :4].sum(axis=1) + rng.normal(0, 0.1, rows))).round())


def make_customers(rows: int = 10_000) -> pd.DataFrame:
    """Names and postcodes beside eight numbers."""
    rng, frame = np.random.default_rng(5), make_classification(rows, columns=10).round(2).drop(columns=["x8", "x9"])
    names, postcodes = (
        _sample_categories(rng, "Name ", rows // 3, rows),
        _sample_categories(rng, "AB", rows // 12, rows),
    )
    return frame.assign(name=names, postcode=postcodes, y=frame.pop("y"))


def _sample_categories(rng: np.random.Generator, prefix: str, count: int, rows: int) -> pd.Categorical[str]:
    return pd.Categorical(rng.choice([f"{prefix}{number}" for number in range(count)], rows))


REALISTIC_TABLES = ((make_weather, 14_500), (make_houses, 1_460), (make_customers, 10_000))
"""Pairs of a table generator and its typical row count."""
