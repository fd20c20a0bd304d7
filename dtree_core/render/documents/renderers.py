"""Render blocks as printable HTML with MathML, as Markdown, or as LaTeX.

The HTML needs neither a network nor scripts.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from html import escape
from itertools import pairwise, starmap

from latex2mathml.converter import convert

from dtree_core.render import assets
from dtree_core.render.blocks import Block, Cell, Code, Formula, Heading, Picture, Text
from dtree_core.render.catalogue import get_language
from dtree_core.render.markup import to_html

_HTML_LANGUAGE_TAGS = {"zh": "zh-CN"}
"""The tags that differ from the language code. The region selects simplified Chinese glyphs."""


def render_document(title: str, sheets: Iterable[Sequence[Block]], footers: Sequence[str] = ()) -> str:
    """Render `sheets` as one HTML document.

    Each sheet starts on a new page. Its pages show its entry of `footers` and are numbered from 1.
    """
    body = "".join(f"<section>{''.join(_render_sections(blocks))}</section>\n" for blocks in sheets)
    style = assets.read_asset("documents/print.css") + assets.read_asset("documents/mathml_fallback.css")
    style += "".join(starmap(_build_footer_css, enumerate(footers, 1)))
    return render_html_page(title, style, body)


def render_html_page(title: str, style: str, body: str) -> str:
    """Wrap `style` and `body` in an HTML document in the current language. Only `title` is escaped."""
    language_tag = _HTML_LANGUAGE_TAGS.get(get_language(), get_language())
    return (
        f'<!doctype html>\n<html lang="{language_tag}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{style}</style></head>\n<body>{body}</body></html>\n"
    )


def _build_footer_css(sheet_number: int, footer: str) -> str:
    """Return the CSS that prints `footer` and page numbers on sheet `sheet_number`, counted from 1.

    Not every browser prints margin boxes, so `footer` is also shown beside each exercise's heading.
    """
    name, section = f"sheet{sheet_number}", f"section:nth-of-type({sheet_number})"
    text = "".join(character if character.isalnum() else f"\\{ord(character):06x}" for character in footer)
    return (
        f'{section} {{ page: {name}; }} {section} h2::after {{ content: "{text}"; }}\n'
        f'@page {name} {{ counter-increment: {name}; @bottom-left {{ content: "{text}"; }} '
        f"@bottom-right {{ content: counter({name}); }} }}\n"
    )


def _render_sections(blocks: Sequence[Block]) -> Iterator[str]:
    """Yield the HTML of each level-2 section. A section without formulas is kept on one page."""
    starts = [
        index for index, block in enumerate(blocks) if not index or (isinstance(block, Heading) and block.level == 2)
    ]
    for start, stop in pairwise([*starts, len(blocks)]):
        markup = "".join(map(render_block, blocks[start:stop]))
        yield markup if "<math" in markup else f'<div class="together">{markup}</div>'


def render_block(block: Block) -> str:
    """Render any block as HTML, with formulas in MathML."""
    if not isinstance(block, Formula):
        return to_html(block)
    return f'<p class="formula">{"".join(map(_convert_to_mathml, _split_terms(" = ".join(block.sides))))}</p>'


@lru_cache(maxsize=4096)
def _convert_to_mathml(latex: str) -> str:
    """Convert one term from `_split_terms` to display-style MathML, correcting the spacing of operators."""
    # Without an empty group before it, a leading operator would be spaced as a unary sign.
    latex = "{}" + latex if latex.startswith(("= ", "+ ", "- ")) else latex
    # Browsers put no space around the name of a function, and do put it around the bars of |T|.
    mathml = str(convert(re.sub(r"\\(log_2|ln)", r"\\,\g<0>\\,", latex)))
    return mathml.replace(">&#x0007C;", ' lspace="0" rspace="0">&#x0007C;').replace(
        ' display="inline"', ' displaystyle="true"'
    )


def _split_terms(latex: str) -> Iterator[str]:
    """Split `latex` before each top-level operator, because browsers do not wrap lines within a MathML element."""
    depth = start = 0
    for index, character in enumerate(latex):
        depth += (character in "{(") - (character in "})")
        if not depth and latex[index : index + 3] in (" = ", " + ", " - "):
            yield latex[start:index]
            start = index + 1
    yield latex[start:]


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_render_markdown_block, blocks)) + "\n"


def to_latex(blocks: Iterable[Block]) -> str:
    """Render the formulas among `blocks` as one `aligned` environment. Other blocks are skipped."""
    lines = [
        f"{block.symbol} &= " + " \\\\\n  &= ".join(block.sides[1:]) for block in blocks if isinstance(block, Formula)
    ]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def _render_markdown_block(block: Block) -> str:
    if isinstance(block, Text):
        return block.render(_escape_markdown)
    if isinstance(block, Heading):
        return f"{'#' * block.level} {block.text.render(_escape_markdown)}"
    if isinstance(block, Formula):
        return f"$$\n{' = '.join(block.sides)}\n$$"
    if isinstance(block, Picture | Code):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}text\n{block.text}{fence}"
    header, *rows = (f"| {' | '.join(map(_render_markdown_cell, row))} |" for row in (block.header, *block.rows))
    return "\n".join([header, "|---" * len(block.header) + "|", *rows])


def _render_markdown_cell(cell: str | Cell) -> str:
    if isinstance(cell, str):
        return _escape_markdown(cell)
    text = cell.text.replace("|", "&#124;") if cell.is_markup else _escape_markdown(cell.text)
    return f"{text} ({_escape_markdown(cell.note)})" if cell.note else text


def _escape_markdown(text: str) -> str:
    """Escape Markdown syntax in `text` and collapse its whitespace. A number is returned unchanged."""
    if re.fullmatch(r"-?[\d.]+%?", text):
        return text
    return re.sub(r"[\\`*_\[\]()<>#+\-!|~$&:@]", r"\\\g<0>", " ".join(text.split()))
