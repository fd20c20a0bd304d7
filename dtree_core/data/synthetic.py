"""Points in a plane whose true classes are known, with some labels flipped: the clearest case of overfitting."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dtree_core.arrays import Bools, Floats
from dtree_core.errors import check_choice, check_number

SHAPES: dict[str, Callable[[Floats, Floats], Bools]] = {
    "wave": lambda x, y: y > 5 + 2.5 * np.sin(x * np.pi / 5),
    "circle": lambda x, y: np.hypot(x - 5, y - 5) < 3.6,
    "diagonal": lambda x, y: y > x,
    "xor": lambda x, y: (x > 5) != (y > 5),
}


def make_points(shape: str = "wave", size: int = 400, noise: float = 0.15, seed: int = 0) -> pd.DataFrame:
    """Make points of two classes on a plane.

    Parameters
    ----------
    shape : str
        The boundary between the classes.
    size : int
    noise : float
        The share of labels that are flipped.
    seed : int

    Returns
    -------
    DataFrame
        The columns x₁ and x₂, evenly spread from 0 to 10, and the class y.

    Examples
    --------
    >>> dt.make_points(size=50).shape
    (50, 3)
    """
    is_inside = SHAPES[check_choice("shape", shape, list(SHAPES))]
    size = int(check_number("size", size, minimum=4, maximum=1_000_000, is_integer=True))
    rng = np.random.default_rng(int(check_number("seed", seed, minimum=0, is_integer=True)))
    x, y = rng.uniform(0, 10, (2, size)).round(2)
    is_flipped = rng.permutation(size) < round(size * check_number("noise", noise, minimum=0, maximum=0.5))
    is_b = is_inside(x, y) != is_flipped
    return pd.DataFrame({"x₁": x, "x₂": y, "y": np.where(is_b != is_b[0], "B", "A")})
