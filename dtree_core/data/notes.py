"""Notes on automatic decisions about a table. Each has a code and parameters, so that it can be translated."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from dtree_core.messages import format_message

NOTE_TEMPLATES = {
    # The file
    "encoding": "The text is read as {encoding}, which gives “{text}”.",
    "doubtful_encoding": "The text is read as {encoding}, which gives “{text}”. "
    "If that is not your text, choose the encoding: cp949 for Korean, or cp1251 for Russian.",
    "sheet": "The sheet “{sheet}” is read. Sheets in the workbook: {count}.",
    "title": "“{text}” on line {line} is taken for a title. Rows skipped above the table: {count}.",
    "no_header": "The first row looks like data, so it is kept, and the columns are named X1, X2 and so on.",
    "doubtful_data": "Line {line} (“{text}”) is kept as data, though it could be the header.",
    "doubtful_header": "Line {line} (“{text}”) is taken for the header, though it could be data.",
    "second_header": "Line {line} (“{text}”) looks like part of the header, such as units, and is not used as data.",
    "repeated_header": "The header appears again on line {line}. Repeats skipped: {count}.",
    "footer": "Line {line} (“{text}”) looks like a total or a remark, and is not used as data.",
    "side_remark": "“{value}” on line {line} is to the right of the table, under no name. "
    "Cells left out there: {count}.",
    "unnamed": "Column {position} has no name, and is called {column}.",
    "renamed": "The name {name} is used more than once, so a later column is called {column}.",
    # Cells
    "decimal_comma": "The comma is read as the decimal mark: 1,5 is one and a half.",
    "ambiguous_number": "In {column}, {value} can be read in two ways, and is taken as {number}.",
    "percent": "The percentages in {column} are read as fractions: 25% is 0.25.",
    "clock": "The times in {column} are read as hours: 7:30 is 7.5.",
    "unit": "The column {column} is read as numbers, without the unit {unit}.",
    "codes": "The column {column} has values such as {value}. They are read as categories, but could be numbers.",
    "missing_marks": "In {column}, marks such as “{value}” (line {line}) are read as missing. Cells: {count}.",
    "mark_kept": "“{value}” is read as a category, though it could mean a missing value. It occurs in: {columns}.",
    "mark_missing": "“{value}” is read as a missing value, though it could be a category. It occurs in: {columns}.",
    "number_typo": "The column {column} holds numbers, but line {line} has “{value}”. "
    "Such cells are read as missing: {count} in all.",
    "date_typo": "The column {column} holds dates, but line {line} has “{value}”. "
    "Such cells are read as missing: {count} in all.",
    "mixed_column": "The column {column} mixes numbers or dates with text such as “{value}” (line {line}), "
    "so it is read as categories. Cells with text: {count}.",
    "day_first": "The dates in {column} are read with the day before the month.",
    "month_first": "The dates in {column} are read with the month before the day.",
    "ambiguous_day_first": "In {column}, {value} can be read in two ways, and the day is taken to come first.",
    "ambiguous_month_first": "In {column}, {value} can be read in two ways, and the month is taken to come first.",
    "spellings_merged": "In {column}, “{value}” and “{kept}” are read as one value. Cells changed: {count}.",
    "case_kept": "In {column}, letter case is what tells the values apart, so it is kept.",
    # Columns that are left out
    "empty_column": "The column {column} is left out: it has no values.",
    "id_column": "The column {column} is left out: it only names or numbers the rows.",
    "counting_column": "The column {column} is left out: it goes up by 1 in each row, like a row number.",
    "many_categories": "The column {column} is left out: it has {count} different {count:value|values} in {rows} "
    "{rows:row|rows}.",
    "meta_column": "The column {column} is left out: the file says that it is not a feature.",
    "form_column": "The column {column} is left out: it records how a form was submitted, and is not an answer.",
    "text_column": "The column {column} is left out: it holds free text.",
    "only_feature": "The column {column} nearly identifies each row, so it may predict new cases badly. "
    "It is used because no other feature is left.",
    # The target
    "target": "The last column, {column}, is the target.",
    "declared_target": "The file says that {column} is the target.",
    "doubtful_target": "The target is taken to be {column}, but it could be another column, such as {other}.",
    "whole_classes": "The target {column} has only a few whole numbers, so they are taken as classes.",
    "regression": "The target {column} holds numbers, so this is regression.",
    "binned": "The column {column} is divided into ranges with about equally many rows. Ranges: {count}.",
    "unlabelled": "Rows with no target are left out of training, and can be predicted: {count} in all.",
    # New cases
    "by_position": "The file has no header, so its columns are matched to the training table by position.",
    "unknown_values": "In {column}, {count} of {rows} {rows:value|values} {count:does|do} not occur in the training "
    "table. One is “{value}”, where that table has values such as “{known}”.",
    "unscaled_percentage": "The column {column} holds percentages, so the value {value} is read as {percent}%. "
    "If you mean {value}%, add the percent sign or divide the value by 100.",
    "lost_category": "The column {column} has missing values, and the training table has the category “{value}”. "
    "pandas reads that as missing, unless it is given keep_default_na=False.",
}


@dataclass(frozen=True)
class Note:
    """One automatic decision. `str()` gives an English sentence.

    `facts` holds the parameters of the message `code`. `warning` marks a decision that may be wrong or loses a value.
    """

    code: str
    facts: Mapping[str, object] = field(default_factory=dict)
    warning: bool = False

    def __str__(self) -> str:
        return format_message(NOTE_TEMPLATES[self.code], self.facts)


class DataWarning(UserWarning):
    """A doubtful decision about a table. Its one argument is the `Note`."""


def emit_warnings(notes: Iterable[Note]) -> None:
    """Issue a `DataWarning` for each note that is a warning, attributed to the first caller outside `dtree_core`."""
    stack_level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("dtree_core."):
        stack_level, frame = stack_level + 1, frame.f_back
    for note in notes:
        if note.warning:
            warnings.warn(DataWarning(note), stacklevel=stack_level)
