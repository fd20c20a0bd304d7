"""Titled axes with round ticks, as HTML around a plot, so that their text keeps its size when the plot is scaled."""

import math
from dataclasses import dataclass
from html import escape
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dtree_core import numbers
from dtree_core.arrays import Floats

_SUFFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
_MAX_TICK_COUNT, _MARGIN = 6, 0.04


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    kind: str = "number"  # or "percent", "date", "count", or "log" for counts on a logarithmic scale

    @classmethod
    def from_values(cls, title: str, values: Floats, kind: str = "number") -> Self:
        """Return an axis that spans the non-NaN `values`, with a margin on both sides."""
        known = values[~np.isnan(values)]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
        margin = _MARGIN * (high - low) or max(abs(high), 1)
        return cls(title, low - margin, high + margin, kind)

    def normalize(self, values: ArrayLike) -> Floats:
        """Map `values` to fractions of the axis: `low` to 0 and `high` to 1."""
        scale = np.log if self.kind == "log" else np.asarray
        low, high = scale(self.low), scale(self.high)
        fractions: Floats = (scale(np.asarray(values, dtype=float)) - low) / (high - low or 1)
        return fractions

    def compute_ticks(self) -> list[tuple[float, str]]:
        """Return (fraction of the axis, label) for each tick."""
        if self.kind == "log":
            digits = (1, 2, 5) if self.high < 150 else (1, 3) if self.high < 2000 else (1,)
            values = [digit * 10.0**power for power in range(8) for digit in digits]
        else:
            min_step = 1 if self.kind in ("count", "date") else 0
            step = _round_step(max((self.high - self.low) / (3 if self.kind == "date" else _MAX_TICK_COUNT), min_step))
            values = [step * (math.ceil(self.low / step) + count) for count in range(_MAX_TICK_COUNT + 1)]
        fractions = self.normalize(values).tolist()
        return [
            (round(fraction, 4), self._format_tick(value))
            for fraction, value in zip(fractions, values, strict=True)
            if 0 <= fraction < 1.0001
        ]

    def _format_tick(self, value: float) -> str:
        if self.kind == "date":
            return numbers.format_date(value)
        if self.kind == "percent":
            return f"{100 * value:.4g}%"
        is_wide = self.high - self.low >= 10_000 and max(-self.low, self.high) < 1e12
        unit, suffix = next((pair for pair in _SUFFIXES if is_wide and abs(value) >= pair[0]), (1, ""))
        return f"{value / unit:.10g}{suffix}"


def _round_step(minimum: float) -> float:
    """Return the smallest 1, 2 or 5 times a power of ten that is at least `minimum`."""
    power = 10.0 ** math.floor(math.log10(minimum or 1))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= minimum)


def render_axes(plot: str, x: Axis, y: Axis | None = None) -> str:
    """Wrap `plot`, which is HTML that fills the plot area, in ticks and titles."""
    x_labels = "".join(f'<span style="left:{fraction:.2%}">{label}</span>' for fraction, label in x.compute_ticks())
    parts = f'<div class="x-ticks">{x_labels}</div><div class="x-title">{escape(x.title)}</div>'
    if y:
        ticks = y.compute_ticks()
        y_labels = "".join(f'<span style="bottom:{fraction:.2%}">{label}</span>' for fraction, label in ticks)
        width = max((len(label) for _, label in ticks), default=0) + 1.5
        parts += (
            f'<div class="y-ticks" style="width:{width}ch">{y_labels}</div><div class="y-title">{escape(y.title)}</div>'
        )
    return f'<div class="axes"><div class="area">{plot}</div>{parts}</div>'


def render_unit_svg(shapes: str) -> str:
    """Return an SVG that fills its container. In `shapes`, both coordinates run from 0 to 1, with y upwards."""
    size = 'viewBox="0 -1 1 1" preserveAspectRatio="none"'
    return f'<svg aria-hidden="true" {size}><g transform="scale(1 -1)">{shapes}</g></svg>'


def format_path(xs: Floats, ys: Floats) -> str:
    """Return SVG path data for the polyline through the points."""
    return "M" + " ".join(f"{x:.4f},{y:.4f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True))


def format_stroke(color: str, dashes: str = "none") -> str:
    """Return the SVG attributes of a chart's line. `dashes` is a stroke-dasharray value."""
    return f'fill="none" stroke="{color}" stroke-width="2.5" stroke-dasharray="{dashes}"'
