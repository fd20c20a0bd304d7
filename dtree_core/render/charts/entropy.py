"""Charts of entropy, impurity and mutual information."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape

import numpy as np

from dtree_core import information
from dtree_core.criteria import ENTROPY, ERROR_RATE, GINI, Criterion
from dtree_core.information import conditional_entropy, entropy, information_gain
from dtree_core.render.catalogue import t
from dtree_core.render.latex import InformationUnit

from .figures import BLUE, GREEN, GREY, RED, Figure, build_figure, build_line_trace, build_scatter_trace, format_rgba

_EDGE_FRACTION = 0.15


def build_entropy_area_chart(weights: np.ndarray, unit: InformationUnit, names: Sequence[str]) -> Figure:
    """Plot each outcome as a bar p wide and log(1/p) high, so that the total area is the entropy.

    Reference lines mark the entropy and its maximum, log n. Outcomes of weight 0 are omitted.
    """
    probabilities, present = weights / weights.sum(), weights > 0
    heights = information.compute_surprisals(weights)[present] * unit.per_bit
    mean_height, max_entropy = entropy(weights) * unit.per_bit, math.log2(len(weights)) * unit.per_bit
    bars = {
        "type": "bar",
        "x": (probabilities.cumsum() - probabilities / 2)[present],
        "y": heights,
        "width": probabilities[present],
        "text": [
            f"{escape(names[index], quote=False)}<br>{area:.3f}"
            for index, area in zip(np.flatnonzero(present).tolist(), probabilities[present] * heights, strict=True)
        ],
        "textposition": "inside",
        "textfont": {"color": BLUE, "size": 16, "weight": 700},
        "insidetextanchor": "middle",
        "marker": {"color": format_rgba(BLUE, 0.3), "line": {"color": BLUE, "width": 1.5}},
        "showlegend": False,
        "hoverinfo": "skip",
    }
    reference_lines = [
        build_line_trace(f"H = {mean_height:.3f}", [0, 1], [mean_height] * 2, RED),
        build_line_trace(f"log n = {max_entropy:.3f}", [0, 1], [max_entropy] * 2, GREY, "dot"),
    ]
    return build_figure(
        [bars, *reference_lines],
        440,
        t("entropy.widths"),
        f"log(1/p), {unit.name}",
        xaxis={"range": [0, 1]},
        yaxis={"rangemode": "tozero"},
    )


def build_impurity_chart(weights: np.ndarray, unit: InformationUnit) -> Figure:
    """Plot each criterion's two-class impurity against p, and mark `weights` if it has two classes."""
    p = np.linspace(0, 1, 201)
    measures: dict[Criterion, tuple[Callable[[np.ndarray], np.ndarray], str, str]] = {
        ENTROPY: (lambda pairs: information.compute_entropies(pairs) * unit.per_bit, RED, "solid"),
        GINI: (information.compute_gini_indices, BLUE, "dash"),
        ERROR_RATE: (information.compute_error_rates, GREEN, "dot"),
    }
    traces = []
    for criterion, (measure, color, dash) in measures.items():
        traces.append(
            build_line_trace(t(f"cost.{criterion.name}"), p, measure(np.column_stack([p, 1 - p])), color, dash)
        )
        if len(weights) == 2:
            traces.append(
                build_scatter_trace("", weights[:1] / weights.sum(), measure(weights[None]), color, 10)
                | {"showlegend": False}
            )
    return build_figure(traces, 280, t("entropy.two_classes"), hovermode="x")


def render_information_diagram(weights: np.ndarray, unit: InformationUnit) -> str:
    """Return HTML bars as long as the entropies of the joint `weights`, so that H(X) and H(Y) overlap by I(X;Y)."""
    x_only, mutual_information, y_only = (
        conditional_entropy(weights.T),
        information_gain(weights),
        conditional_entropy(weights),
    )
    joint_entropy = entropy(weights)
    rows = [
        [("H(X,Y)", joint_entropy, GREY)],
        [("H(X)", x_only + mutual_information, BLUE)],
        [("", x_only, ""), ("H(Y)", mutual_information + y_only, RED)],
        [("H(X|Y)", x_only, BLUE), ("", mutual_information, GREEN), ("H(Y|X)", y_only, RED)],
        [("", x_only, ""), ("I(X;Y)", mutual_information, GREEN)],
    ]

    def render_bars(row: list[tuple[str, float, str]]) -> Iterator[str]:
        """Yield a span for each (name, bits, colour) in `row`, with its width relative to the joint entropy."""
        start = 0.0
        for name, bits, color in row:
            label = f"{name} = {unit.format_text(bits)}" if name and (bits or name == "I(X;Y)") else ""
            width, fill = bits / (joint_entropy or 1), f";background:{color}66" if color else ""
            # A label that is longer than its bar is aligned inwards, so that it stays on the page.
            middle, start = start + width / 2, start + width
            alignment = "start" if middle < _EDGE_FRACTION else "end" if middle > 1 - _EDGE_FRACTION else "center"
            yield f'<span style="width:{width:.2%};justify-content:{alignment}{fill}">{label}</span>'

    lines = "".join(f"<div>{''.join(render_bars(row))}</div>" for row in rows)
    return f'<div class="dt-scale">{lines}</div>'


def build_distribution_chart(p: np.ndarray, q: np.ndarray) -> Figure:
    """Plot the normalized weights `p` and `q` as grouped bars."""
    outcomes = list(range(1, len(p) + 1))
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": outcomes,
            "y": weights / weights.sum(),
            "marker": {"color": color, "pattern": {"shape": shape}},
        }
        for name, weights, color, shape in (("P", p, BLUE, ""), ("Q", q, RED, "/"))
    ]
    return build_figure(bars, 280, t("entropy.outcome"), t("entropy.probability"), xaxis={"type": "category"})
