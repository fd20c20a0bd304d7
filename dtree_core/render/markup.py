"""Render blocks other than formulas as HTML."""

from html import escape

from .blocks import Cell, Code, Heading, Picture, TableBlock, Text


def to_html(block: Text | Heading | TableBlock | Picture | Code) -> str:
    if isinstance(block, Text):
        return f"<p>{block.render(escape)}</p>"
    if isinstance(block, Heading):
        return f"<h{block.level}>{block.text.render(escape)}</h{block.level}>"
    if isinstance(block, Picture):
        return f'<figure class="dt-picture">{block.svg}</figure>'
    if isinstance(block, Code):
        return f"<pre>{escape(block.text)}</pre>"
    header = "".join(
        f'<th scope="col">{_render_cell(cell)}</th>' if cell else '<th role="none"></th>' for cell in block.header
    )
    # Focusable, so that the keyboard can scroll it.
    tabindex_attribute = ' tabindex="0"' * (block.css_class == "records")
    body = "".join(_render_row(block, row_index) for row_index in range(len(block.rows)))
    table = f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="dt-grid {block.css_class}"{tabindex_attribute}>{table}</div>'


def render_swatch(color: str) -> str:
    return f'<span class="dt-swatch" style="background:{color}"></span>'


def _render_row(table: TableBlock, row_index: int) -> str:
    classes = " ".join(
        ["marked"] * (row_index in table.highlighted_rows) + ["picked"] * (row_index == table.selected_row)
    )
    click_attributes = (
        f' data-pick="{escape(str(table.click_values[row_index]))}" tabindex="0"' if table.click_values else ""
    )
    cells = "".join(f"<td>{_render_cell(cell)}</td>" for cell in table.rows[row_index])
    return f'<tr class="{classes}"{click_attributes}>{cells}</tr>'


def _render_cell(cell: str | Cell) -> str:
    """Return a cell's inner HTML with its swatch, bar and note. The text is escaped unless `is_markup`."""
    if isinstance(cell, str):
        return escape(cell)
    text = (render_swatch(cell.color) if cell.color else "") + (cell.text if cell.is_markup else escape(cell.text))
    if cell.bar_fraction is not None:
        text = f'<span class="dt-bar" style="--share:{max(cell.bar_fraction, 0):.1%}">{text}</span>'
    return f"{text}<small>{escape(cell.note)}</small>" if cell.note else text
