"""The block types from which explanations are built.

Parameters and cells hold unescaped text. Each renderer escapes them for its output format.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dtree_core.messages import format_message
from dtree_core.render.catalogue import get_entry, get_language, t


class Text:
    """One or more catalogue sentences with their parameters. Templates may use <b>, <i> and <sub>."""

    def __init__(self, key: str, /, **params: object) -> None:
        self.language = get_language()
        self.sentences = [(str(get_entry(key)), params)]

    def append_sentence(self, key: str, /, **params: object) -> Text:
        """Append the catalogue sentence `key` in place, and return `self`."""
        self.sentences.append((t("word.space") + get_entry(key), params))
        return self

    def render(self, escape: Callable[[str], str]) -> str:
        """Format the sentences, applying `escape` to each parameter value but not to the templates."""
        return "".join(
            format_message(template, {name: escape(str(value)) for name, value in params.items()}, self.language)
            for template, params in self.sentences
        )


@dataclass(frozen=True)
class Heading:
    text: Text
    level: int = 3


@dataclass(frozen=True)
class Formula:
    """An equation in LaTeX: `symbol` = general form = form with numbers substituted = `result`.

    The fields are not escaped, so they must never contain user text.
    """

    symbol: str
    general: str = ""
    substituted: str = ""
    result: str = ""

    @property
    def sides(self) -> list[str]:
        """The distinct non-empty sides of the equation, from left to right."""
        return list(dict.fromkeys(side for side in (self.symbol, self.general, self.substituted, self.result) if side))


@dataclass(frozen=True)
class Cell:
    text: str
    is_markup: bool = False  # whether `text` is trusted markup, rendered unescaped
    color: str = ""  # CSS colour of a swatch before the text
    bar_fraction: float | None = None  # fraction of the cell width that a bar fills
    note: str = ""


@dataclass(frozen=True)
class TableBlock:
    header: Sequence[str | Cell]
    rows: Sequence[Sequence[str | Cell]]
    highlighted_rows: Sequence[int] = ()  # indices of the highlighted rows
    click_values: Sequence[object] = ()  # the value reported when each row is clicked
    selected_row: int | None = None  # index of the selected row
    css_class: str = "figures"  # CSS classes of the table; "records", for example, aligns left


@dataclass(frozen=True)
class Picture:
    svg: str
    text: str  # text rendering of the tree, for formats without images


@dataclass(frozen=True)
class Code:
    text: str


Block = Text | Heading | Formula | TableBlock | Picture | Code


def build_markup_cell(markup: str) -> Cell:
    """Return a cell whose `markup` is rendered unescaped. It must not contain unescaped user text."""
    return Cell(markup, is_markup=True)
