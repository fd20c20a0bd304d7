"""The stops of the α slider."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from dtree_core.pruning.path import PruningPath
from dtree_core.render.catalogue import t
from dtree_core.render.charts import errors
from dtree_core.render.documents.pruning_decisions import get_threshold_symbol
from dtree_core.render.drawing.animation import build_animation
from dtree_core.render.latex import format_compact, format_result

from .plane import plane
from .scenes import around, scene
from .track import Stop, Track, to_json

MOST_TREES = 800
_SPARE_STOPS = 220
_PAST_THE_END = 1.25


@dataclass(frozen=True, eq=False)
class AlphaScale:
    """Values of α for the slider: each breakpoint, and round values in the gaps."""

    path: PruningPath
    rival: PruningPath | None  # the other method's path
    curves: dict[str, np.ndarray]
    steps: np.ndarray  # the subtrees that can be shown
    alphas: np.ndarray
    with_ccp_alpha: bool

    def position(self, alpha: float) -> int:
        return int(self.alphas.searchsorted(alpha * (1 + 1e-9), side="right")) - 1

    def stop(self, alpha: float) -> Stop:
        path, data = self.path, self.path.tree.schema
        step = int(path.find_subtree_indices(alpha))
        leaves, cost = int(path.n_leaves[step]), float(path.costs[step])
        costs = [cost + alpha * leaves, cost, alpha * leaves] if path.method.is_penalty else [cost]
        figures = [
            str(leaves),
            *map(format_result, costs),
            *(errors.format_error(data, c[step]) for c in self.curves.values()),
        ]
        if self.with_ccp_alpha:
            figures.append(format_compact(alpha / path.tree.root.weight, 3))
        theirs = self.rival and int(self.rival.n_leaves[self.rival.find_subtree_indices(alpha)])
        note = t(f"disagree.{path.method.name}", leaves=theirs) if self.rival and theirs != leaves else ""
        return Stop(int(self.steps.searchsorted(step)), label(path, alpha), figures, note=note, value=alpha)


def label(path: PruningPath, alpha: float) -> str:
    return format_result(alpha) if alpha in path.alphas else format_compact(alpha, 8)


def ruler(
    path: PruningPath, rival: PruningPath | None, held_out: pd.DataFrame | None, needed: int, in_detail: bool = False
) -> AlphaScale:
    """Of a very long path, all the small trees, a share of the large ones, and the `needed` one."""
    steps = np.arange(len(path))
    if len(path) > MOST_TREES:
        spread = len(path) - np.geomspace(MOST_TREES / 2, len(path), MOST_TREES // 2).round().astype(int)
        steps = np.unique(np.concatenate([steps[-MOST_TREES // 2 :], spread, [needed]]))
    end = _PAST_THE_END * max(path.alphas[-1], rival.alphas[-1] if rival else 0) or 1.0
    starts, ends = path.alphas[steps], np.append(path.alphas[1:], end)[steps]
    # Spare room goes by length, by the ratio of sizes and, while there is enough, evenly.
    shrinkage = -np.diff(np.log(path.n_leaves[steps]), append=-0.3)
    shares = [np.sqrt(ends - starts), shrinkage, *[np.ones(len(steps))] * (len(steps) < _SPARE_STOPS)]
    room = np.mean([part / part.sum() for part in shares], axis=0)
    counts = 1 + (room * max(_SPARE_STOPS, 1.5 * len(steps))).astype(int)
    alphas = [0.0]
    for start, stop, count in zip(starts.tolist(), ends.tolist(), counts.tolist(), strict=True):
        between = _round_values(start, stop, count + 1)
        # Merging needs a threshold above the breakpoint.
        alphas += between if not path.method.is_penalty else [start, *between[: count - 1]]
    return AlphaScale(
        path,
        rival,
        errors.compute_error_curves(path, held_out),
        steps,
        np.unique(alphas),
        in_detail and path.method.is_optimal,
    )


def _round_values(low: float, high: float, parts: int) -> list[float]:
    if high <= low:
        return []
    digits = math.ceil(-math.log10((high - low) / parts))
    return [round(low + (high - low) * part / parts, digits) for part in range(1, parts)]


def track(marks: AlphaScale) -> str:
    path, data = marks.path, marks.path.tree.schema
    stops = [marks.stop(alpha) for alpha in marks.alphas.tolist()]
    ticks = [0, *(place for place, (last, stop) in enumerate(pairwise(stops), 1) if stop.state != last.state)]
    names = [t("figure.leaves"), *(["C<sub>α</sub>(T)", "C(T)", "α|T|"] if path.method.is_penalty else ["C(T)"])]
    names += [errors.get_error_name(data, rows) for rows in marks.curves] + ["ccp_alpha"] * marks.with_ccp_alpha
    name = get_threshold_symbol(path)
    return to_json(
        Track(name, stops, len(stops), 0, names, ticks, True, t("player.type_value"), path.method.is_penalty)
    )


def picture(
    marks: AlphaScale,
    anchor: int,
    held_out: pd.DataFrame | None = None,
    shape: str | None = None,
    with_plane: bool = True,
) -> str:
    """The nodes that are pruned last get cards first, after those around an `anchor` other than 0."""
    path, tree = marks.path, marks.path.tree
    animation = build_animation(path, marks.steps, around(tree, path.collapse_step, anchor), [anchor, 0])
    return scene(tree, animation, plane(path, marks.steps, held_out, shape) if with_plane else None)
