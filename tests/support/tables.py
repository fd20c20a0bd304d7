"""Test data: the sample datasets, and seeded random tables with many ties, duplicates and missing values."""

from pathlib import Path

import numpy as np
import pandas as pd

import dtree_core as dt

ROOT = Path(__file__).resolve().parents[2]


def read_sample_frame(name):
    """Read the English sample `name` as a DataFrame."""
    path = next(path for file in (f"{name}.csv", f"{name}-en.csv") if (path := ROOT / "datasets" / file).exists())
    return pd.read_csv(path, keep_default_na=False, na_values=[""], encoding="utf-8", dtype={"windy": str})


def load_sample(name):
    """Load the English sample `name` as a Dataset."""
    return dt.Dataset.from_frame(read_sample_frame(name))


def make_dataset(**columns):
    """Build a Dataset from `columns`. A string is a column of its characters, in which "." is a missing value."""
    cells = {name: [None if c == "." else c for c in v] if isinstance(v, str) else v for name, v in columns.items()}
    return dt.Dataset.from_frame(pd.DataFrame(cells))


def make_random_frame(seed, rows=None, gaps=None, regression=False, targets=1):
    """Generate two numeric and two categorical features, followed by noisy targets that depend on them."""
    generator = np.random.default_rng(seed)
    rows = rows or int(generator.integers(6, 36))
    gaps = generator.choice([0, 0.15]) if gaps is None else gaps
    frame = pd.DataFrame(
        {
            "few": generator.integers(0, 4, rows).astype(float),
            "word": generator.choice(list("abcd"), rows),
            "real": generator.normal(size=rows).round(2),
            "flag": generator.choice(["on", "off"], rows),
        }
    )
    signal = frame["few"] + frame["real"] + 2 * (frame["word"] < "c")
    frame = frame.mask(generator.random(frame.shape) < gaps)
    for target in range(targets):
        noisy = signal + generator.normal(0, 1.5, rows)
        classes = np.array(list("pqr"))[np.digitize(noisy, [1.5, 3.5][: 1 + seed % 2])]
        frame[f"y{target or ''}"] = noisy.round(1) if regression else classes
    return frame


def make_random_dataset(seed, targets=1, **frame_options):
    """Generate a Dataset from `make_random_frame`."""
    frame = make_random_frame(seed, targets=targets, **frame_options)
    return dt.Dataset.from_frame(frame, target=list(frame)[-targets:])


def grow_random_tree(seed, **frame_options):
    """Grow a tree on random data. `seed` modulo 7 selects the algorithm and options; 6 is regression."""
    algorithm, options = [
        ("id3", {}),
        ("c45", {"empty_branches": True}),
        ("j48", {}),
        ("cart", {}),
        ("cart", {"categories": "subset", "criterion": "entropy", "class_weight": "balanced"}),
        ("cart", {"splitter": "random", "max_features": 2, "seed": seed}),
        ("cart", None),
    ][seed % 7]
    return dt.grow(make_random_dataset(seed, regression=options is None, **frame_options), algorithm, **(options or {}))


def list_leaf_ids(tree):
    return np.flatnonzero(tree.is_leaf).tolist()


def load_exported_predict(tree):
    """Execute the module that `to_python` exports for `tree`, and return its `predict` function."""
    module = {}
    exec(dt.to_python(tree), module)
    return module["predict"]
