"""Derive the `Note`s that report each decision from the typed results of the reading stages."""

from dtree_core.data.cells import CLOCK_UNIT, normalize_whitespace
from dtree_core.data.notes import Note

from .decoding import EncodingDetection
from .roles import Exclusion, ExclusionReason, TargetRanking
from .table_detection import RowGroup, TableLayout
from .type_inference import AmbiguousMark, CellGroup, ColumnInference, TableInference

_MIN_ENCODING_CONFIDENCE = 0.1
"""Below this confidence of chardet's, the note on the encoding is a warning."""
_ENCODING_EXCERPT_LENGTH, _ROW_EXCERPT_LENGTH, _MAX_BYTES_PER_CHARACTER = 40, 60, 4
_MIN_IDENTIFIER_TEXT_COUNT = 100
"""With this many distinct texts among its numbers, as for tickets, a column holds identifiers and needs no warning."""
_UNIT_CODES = {"%": "percent", CLOCK_UNIT: "clock"}
_EXCLUSION_CODES = {
    ExclusionReason.EMPTY: "empty_column",
    ExclusionReason.ID: "id_column",
    ExclusionReason.ROW_NUMBER: "counting_column",
    ExclusionReason.FORM_METADATA: "form_column",
    ExclusionReason.FREE_TEXT: "text_column",
    ExclusionReason.DECLARED: "meta_column",
}


def describe_encoding(detection: EncodingDetection | None) -> list[Note]:
    """Return a note with an excerpt of the decoded text, if an encoding other than UTF-8 was detected."""
    if detection is None or detection.encoding == "utf-8":
        return []
    text = detection.sample[: _MAX_BYTES_PER_CHARACTER * _ENCODING_EXCERPT_LENGTH].decode(detection.encoding, "ignore")
    facts = {"encoding": detection.encoding, "text": " ".join(text.split())[:_ENCODING_EXCERPT_LENGTH]}
    is_uncertain = detection.confidence < _MIN_ENCODING_CONFIDENCE
    return [Note("doubtful_encoding" if is_uncertain else "encoding", facts, warning=is_uncertain)]


def describe_layout(layout: TableLayout, report_missing_header: bool) -> list[Note]:
    """Return the notes on the header and the skipped rows, and then those on columns from left to right."""
    notes = []
    if titles := layout.titles:
        notes.append(Note("title", _build_row_facts(titles) | {"count": titles.row_count}))
    if first_row := layout.ambiguous_first_row:
        code = "doubtful_header" if layout.has_header else "doubtful_data"
        notes.append(Note(code, _build_row_facts(first_row), warning=True))
    if report_missing_header and not layout.has_header:
        notes.append(Note("no_header"))
    if layout.second_header:
        notes.append(Note("second_header", _build_row_facts(layout.second_header), warning=True))
    if repeats := layout.repeated_headers:
        notes.append(Note("repeated_header", {"line": repeats.line_number, "count": repeats.row_count}))
    notes += [Note("footer", _build_row_facts(footer), warning=True) for footer in layout.footers]

    notes_by_index = {}
    for remark in layout.side_remarks:
        facts = {"line": remark.line_number, "value": remark.text, "count": remark.cell_count}
        notes_by_index[remark.column_index] = Note("side_remark", facts, warning=True)
    for column in layout.columns:
        if column.header_text and column.name != column.header_text:
            notes_by_index[column.index] = Note("renamed", {"name": column.header_text, "column": column.name})
        elif layout.has_header and not column.header_text:
            notes_by_index[column.index] = Note("unnamed", {"position": column.index + 1, "column": column.name})
    return notes + [notes_by_index[index] for index in sorted(notes_by_index)]


def _build_row_facts(rows: RowGroup) -> dict[str, object]:
    """Return the line number and an excerpt of the first of `rows`."""
    text = normalize_whitespace(" ".join(rows.cells))
    excerpt = text if len(text) <= _ROW_EXCERPT_LENGTH else text[:_ROW_EXCERPT_LENGTH] + "…"
    return {"line": rows.line_number, "text": excerpt}


def describe_inference(inference: TableInference, is_decimal_detected: bool) -> list[Note]:
    """Return the notes on a detected decimal comma, on each column, and on marks such as `NA` among categories."""
    notes = [Note("decimal_comma")] if is_decimal_detected and inference.parse_options.decimal == "," else []
    notes += [note for column in inference.columns for note in describe_column(column)]
    return notes + list(map(_describe_ambiguous_mark, inference.ambiguous_marks))


def _describe_ambiguous_mark(mark: AmbiguousMark) -> Note:
    facts = {"value": mark.text, "columns": ", ".join(mark.column_names)}
    return Note("mark_missing" if mark.is_missing else "mark_kept", facts, warning=True)


def describe_column(inference: ColumnInference) -> list[Note]:
    """Return the notes on how the cells of one column were parsed."""
    name, notes = inference.name, describe_rejected_kinds(inference)
    facts: dict[str, object]
    if inference.unit:
        notes.append(Note(_UNIT_CODES.get(inference.unit, "unit"), {"column": name, "unit": inference.unit}))
    if number := inference.ambiguous_number:
        facts = {"column": name, "value": number.text, "number": f"{number.value:.12g}"}
        facts |= {"other_mark": number.alternative_mark, "other": f"{number.alternative_value:.12g}"}
        notes.append(Note("ambiguous_number", facts, warning=True))
    if order := inference.date_order:
        if order.ambiguous_text is None:
            notes.append(Note("day_first" if order.is_day_first else "month_first", {"column": name}))
        else:
            code = "ambiguous_day_first" if order.is_day_first else "ambiguous_month_first"
            notes.append(Note(code, {"column": name, "value": order.ambiguous_text}, warning=True))
    if inference.missing_marks:
        notes.append(Note("missing_marks", _build_cell_facts(name, inference.missing_marks)))
    if inference.typos:
        notes.append(Note(f"{inference.kind}_typo", build_typo_facts(name, inference.typos), warning=True))
    if inference.is_case_sensitive:
        notes.append(Note("case_kept", {"column": name}))
    if merge := inference.spelling_merge:
        facts = {"column": name, "value": merge.original, "kept": merge.replacement, "count": merge.cell_count}
        notes.append(Note("spellings_merged", facts, warning=merge.may_change_meaning))
    return notes


def describe_rejected_kinds(inference: ColumnInference) -> list[Note]:
    """Return the notes which say that a categorical column could instead be numbers or dates."""
    notes = []
    if inference.numeric_code:
        notes.append(Note("codes", {"column": inference.name, "value": inference.numeric_code}, warning=True))
    for kind, unparsed_cells in inference.rejected_kinds:
        facts = _build_cell_facts(inference.name, unparsed_cells) | {"kind": kind}
        notes.append(Note("mixed_column", facts, warning=len(unparsed_cells.texts) < _MIN_IDENTIFIER_TEXT_COUNT))
    return notes


def build_typo_facts(column_name: str, typos: CellGroup) -> dict[str, object]:
    """Return the facts of a `number_typo` or `date_typo` note or error."""
    return _build_cell_facts(column_name, typos) | {"values": typos.texts}


def _build_cell_facts(column_name: str, cells: CellGroup) -> dict[str, object]:
    return {"column": column_name, "line": cells.line_number, "value": cells.texts[0], "count": cells.cell_count}


def describe_exclusion(column_name: str, exclusion: Exclusion) -> Note:
    """Return the note on why a column is not a feature by default."""
    if exclusion.reason is ExclusionReason.HIGH_CARDINALITY:
        facts = {"column": column_name, "count": exclusion.distinct_count, "rows": exclusion.row_count}
        return Note("many_categories", facts, warning=not exclusion.is_all_distinct)
    is_warning = exclusion.reason in (ExclusionReason.EMPTY, ExclusionReason.ROW_NUMBER)
    return Note(_EXCLUSION_CODES[exclusion.reason], {"column": column_name}, warning=is_warning)


def describe_target(ranking: TargetRanking) -> Note:
    """Return the note on the choice of the default target."""
    target, *alternatives = ranking.names
    if ranking.is_ambiguous:
        return Note("doubtful_target", {"column": target, "other": alternatives[0]}, warning=True)
    return Note("declared_target" if ranking.is_declared else "target", {"column": target})
