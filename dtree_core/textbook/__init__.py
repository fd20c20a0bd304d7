"""The algorithms of chapter 5 of Li Hang's *Statistical Learning Methods*, step by step. Start reading here.

Each takes a DataFrame with no missing values. A tree is a nested dict, `{feature: {branch: subtree}}`, and a leaf is
its prediction. `dtree_core.grow` gives the same trees far faster, and also handles missing values, weights and limits.
One difference: `id3` here gives each number its own branch, as the book does, where `grow` finds a threshold.
"""

from .generation import c45, cart, id3
from .pruning import prune

__all__ = ["c45", "cart", "id3", "prune"]
