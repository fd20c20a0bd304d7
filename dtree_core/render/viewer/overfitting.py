"""The errors of the pruned trees against their size, with a marker that follows α."""

from collections.abc import Mapping

import numpy as np

from dtree_core.arrays import Floats, Ints
from dtree_core.data.schema import Schema
from dtree_core.pruning.model_selection import AlphaChoice
from dtree_core.render.catalogue import t
from dtree_core.render.charts import axes, errors
from dtree_core.render.charts.axes import Axis
from dtree_core.render.charts.figures import GREEN

from .alpha import AlphaScale
from .track import to_json


def chart(marks: AlphaScale, choice: AlphaChoice | None) -> str:
    path = marks.path
    curves = dict(marks.curves) | ({"cross_validated": choice.error} if choice else {})
    chosen = {"best": choice.best, "one_se": choice.one_standard_error} if choice else {}
    steps: Ints = np.union1d(marks.steps, np.array(list(chosen.values()), dtype=np.int64))
    return error_chart(
        path.tree.schema,
        errors.build_leaf_count_axis(path),
        path.n_leaves[steps],
        {rows: curve[steps] for rows, curve in curves.items()},
        path.n_leaves[path.find_subtree_indices(marks.alphas)],
        choice.standard_error[steps] if choice else None,
        {name: int(steps.searchsorted(step)) for name, step in chosen.items()},
    )


def error_chart(
    data: Schema,
    x: Axis,
    sizes: Ints,
    curves: Mapping[str, Floats],
    stops: Ints,
    band: Floats | None = None,
    chosen: Mapping[str, int] | None = None,
) -> str:
    """The curves have an error for each of `sizes`. `stops` is the size at each stop of the linked slider.

    The `band` and the `chosen` points are on the cross-validated curve.
    """
    y = errors.build_error_axis(data, curves)
    xs, shapes = x.normalize(sizes), "".join(f'<path class="rule" d="M0 {at}H1"/>' for at, _ in y.compute_ticks())
    strokes = {rows: axes.format_stroke(*errors.LINE_STYLES[rows]) for rows in curves}
    if band is not None:
        upper, lower = (y.normalize(curves["cross_validated"] + side * band) for side in (1, -1))
        outline = axes.format_path(np.append(xs, xs[::-1]), np.append(upper, lower[::-1]))
        shapes += f'<path d="{outline}Z" fill="{GREEN}" opacity=".18"/>'
    for rows, curve in curves.items():
        shapes += f'<path d="{axes.format_path(xs, y.normalize(np.nan_to_num(curve)))}" {strokes[rows]}/>'
    points = "".join(
        f'<b class="choice {name}" style="--x:{xs[place]:.2%};'
        f'bottom:{y.normalize(curves["cross_validated"][place]).clip(0, 1):.2%}"><span>{t(f"prune.{name}")}</span></b>'
        for name, place in (chosen or {}).items()
    )
    key = "".join(
        f'<span><svg viewBox="0 0 22 8"><path d="M0 4H22" {strokes[rows]}/></svg>'
        f"{errors.get_error_name(data, rows)}</span>"
        for rows in curves
    )
    plot = axes.render_axes(f'{axes.render_unit_svg(shapes)}<i class="marker"></i>{points}', x, y)
    return to_json({"html": f'<div class="key">{key}</div>{plot}', "places": x.normalize(stops).round(5).tolist()})
