"""One colour for each class, the same in every tree, table and chart."""

import colorsys

import numpy as np

from dtree_core.data.schema import Schema

_OKABE_ITO = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442")
_GOLDEN_ANGLE_TURNS = 0.381966
_VIRIDIS = np.array([(65, 68, 135), (42, 120, 142), (34, 168, 132), (122, 209, 81), (253, 231, 37)])
"""RGB stops of viridis without its darkest fifth, which is invisible on a dark page."""

# The viewer replaces these with the theme's colours.
BACKGROUND_COLOR, TEXT_COLOR, MUTED_TEXT_COLOR, LINE_COLOR = "#ffffff", "#1f2933", "#52606d", "#9aa5b1"
CASE_COLOR = "#1f86c4"
"""The colour of a case that has no class yet. It is visible on light and dark pages."""


def assign_class_styles(schema: Schema) -> list[int]:
    """Return each class's colour and dot shape index. A positive class, such as "yes", always has index 1."""
    styles = list(range(len(schema.classes)))
    if (positive := schema.positive_class) is not None:
        styles[1:2] = [positive] * (len(styles) > 1)
        styles[positive] = 1
    return styles


def assign_class_colors(schema: Schema) -> list[str]:
    """Return a "#rrggbb" colour for each of `schema.classes`."""
    return [get_palette_color(style) for style in assign_class_styles(schema)]


def get_palette_color(index: int) -> str:
    """Return colour `index` of Okabe and Ito's colour-blind-safe palette, extended by golden-angle hues."""
    if index < len(_OKABE_ITO):
        return _OKABE_ITO[index]
    return _format_hex_color(
        *(255 * channel for channel in colorsys.hls_to_rgb(index * _GOLDEN_ANGLE_TURNS % 1, 0.55, 0.45))
    )


def interpolate_color(value: float, minimum: float, maximum: float) -> str:
    """Return the viridis colour of `value`, from blue at `minimum` to yellow at `maximum`."""
    fraction = min(max((value - minimum) / (maximum - minimum), 0), 1) if maximum > minimum else 0.5
    lower_index = min(int(position := fraction * (len(_VIRIDIS) - 1)), len(_VIRIDIS) - 2)
    return _format_hex_color(
        *(
            _VIRIDIS[lower_index] + (position - lower_index) * (_VIRIDIS[lower_index + 1] - _VIRIDIS[lower_index])
        ).tolist()
    )


def build_color_scale(color_count: int = 5) -> list[str]:
    """Return `color_count` evenly spaced viridis colours."""
    return [interpolate_color(index, 0, color_count - 1) for index in range(color_count)]


def _format_hex_color(*channels: float) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in channels)
