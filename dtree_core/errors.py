"""Errors in a user's data or settings. Each has a code and parameters, so that a page can translate its message."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

from dtree_core.messages import format_message

_MAX_LISTED_CHOICES = 12
_TREE_EXAMPLE = (
    " One accepted form is: {{'outlook': {{'overcast': 'yes', 'sunny': "
    "{{'humidity': {{'<= 75': 'yes', '> 75': 'no'}}}}}}}}"
)

MESSAGES = {
    # Files
    "no_file": "The file {path} cannot be opened.",
    "empty_file": "The file is empty.",
    "unknown_format": "The file is not a table in a known format or encoding. "
    "Save it as CSV (UTF-8) or as an Excel workbook, or choose its encoding.",
    "wrong_encoding": "Line {line} is not {encoding} text. Choose another encoding.",
    "unclear_separator": "It is unclear what separates the columns. Choose the separator.",
    "ragged_row": "Line {line} has {count} {count:field|fields} where the table has {expected}. "
    "Mend that line, put quotes around a value that contains the separator, or choose another separator.",
    "open_quote": "A quotation mark on line {line} is not closed.",
    "long_line": "Line {line} has a cell of more than {limit} characters, which is the limit.",
    "bad_workbook": "The file is not an Excel workbook, or it is damaged. Save it again as .xlsx or CSV.",
    "other_archive": "The file is an archive or a spreadsheet such as .ods, which is not read. "
    "Save the table as .xlsx or CSV.",
    "locked_workbook": "The workbook has a password. Save a copy without one.",
    "bad_arff": "Line {line} is not valid ARFF. Check its number of values, and quote those that contain spaces.",
    "undeclared_value": "Line {line} has {value} in the column {column}, whose @attribute line does not list it.",
    "number_typo": "Line {line} has {value} in the column {column}, which must hold numbers.",
    "date_typo": "Line {line} has {value} in the column {column}, which must hold dates.",
    "file_too_large": "The file is larger than the limit of {limit} MB.",
    "workbook_too_large": "The workbook unpacks to more than the limit of {limit} MB. Save the sheet as CSV.",
    "sheet_too_large": "A sheet spans {rows} {rows:row|rows} and {columns} {columns:column|columns}, and the limit is "
    "{limit} cells. "
    "Delete any stray cell far from the table, or copy the table to a new workbook.",
    "too_many_rows": "The table has more than the limit of {limit} rows.",
    "too_many_columns": "The table has {count} {count:column|columns}, and the limit is {limit}.",
    "too_many_cells": "The table has more than the limit of {limit} cells, counting the empty ones.",
    # Tables
    "no_rows": "The table has no rows of data.",
    "duplicate_column": "Two columns are named {column}.",
    "unknown_column": "The table has no column named {column}.",
    "unequal_columns": "All columns must have the same length.",
    "not_numeric": "The column {column} must hold numbers.",
    "bad_value": "The column {column} has {value}, where the training table has numbers or dates.",
    "infinite": "Row {row} of the column {column} is infinite.",
    "cannot_bin": "The column {column} needs at least two different values to be binned.",
    "no_target": "Choose a column to predict.",
    "other_target": "This Dataset predicts {column}. To predict another column, give that target to load.",
    "empty_target": "No row has a value for the target {column}.",
    "date_target": "The target {column} holds dates. Choose another target, or bin this one.",
    "mixed_targets": "Several targets must be all classes or all numbers.",
    "too_many_classes": "The target {column} has {count} different {count:value|values}, and the limit is {limit} "
    "classes. "
    "Choose another target.",
    "no_features": "A tree needs at least one feature besides the target.",
    "one_column": "Only one column was found, and a tree needs a feature and a target. "
    "Separate the cells with commas or tabs, or choose the separator.",
    # Growing and pruning
    "needs_classes": "The target {column} holds numbers, and this needs classes. Bin the target, or use CART.",
    "needs_one_target": "This takes one target. Choose one, or use CART.",
    "regression_scores": "The target {column} holds numbers, so the scores are RMSE and R², and not those of classes.",
    "classification_scores": "The target {column} holds classes, so there is no RMSE or R². Use the accuracy.",
    "target_magnitude": "The numbers in the target {column} are too large or too small to square: their size must be "
    "between {least} and {most}. Multiply or divide the column by a power of ten.",
    "weight_magnitude": "The largest weight must be between {least} and {most}. Scale all the weights by one factor.",
    "unknown_option": "{algorithm} has no option {option}. Its options are: {choices}.",
    "bad_argument": "The argument {argument} must be of the type {expected}, not {given}.",
    "no_training_data": "This needs the tree's training data, which the tree does not have.",
    "missing_values": "The column {column} has missing values. Drop those rows first, or use dt.grow.",
    "needs_validation": "The pruning method {method} needs validation rows.",
    "bad_choice": "{option} cannot be {value}. It takes one of: {choices}.",
    "not_representable": "A scikit-learn tree with {what} cannot be represented here.",
    "other_rows": "X, y and sample_weight must be the rows that the model is fitted on, in the same order. "
    "A forest's member needs its bootstrap counts as sample_weight.",
    "needs_two_classes": "The ROC curve needs one target with two classes, and cases of both.",
    "bad_number": "{option} must be a number in {bounds}, not {value}.",
    "bad_whole_number": "{option} must be a whole number in {bounds}, not {value}.",
    "bad_sample_weight": "Sample weights must be one number for each row, none of them missing or negative.",
    "too_many_fractions": "Missing values divide the rows into more than {limit} parts at one level of the tree. "
    "Limit the depth, or leave out the columns with the most missing values.",
    "unknown_node": "The tree has no node {node}.",
    "root_condition": "Node 0 is the root. Every row reaches it, so it has no condition.",
    "bad_edit": "The feature {column} cannot split this node there.",
    "too_few_rows": "This needs at least {least} {least:row|rows}, and the table has {count}.",
    "forest_too_large": "{count} {count:tree|trees} on this table would take too much memory. Use at most {limit}.",
    # Server memory limit
    "memory_for_file": "Reading this file would take about {need} MB, and this server allows {limit} MB. "
    "Upload fewer rows or columns.",
    "memory_for_branches": "The column {column} has {count} {count:value|values} and is missing in {missing} "
    "{missing:row|rows}, each of which "
    "goes down every branch. That would take about {need} MB, and this server allows {limit} MB. "
    "Leave the column out, or use CART.",
    "memory_for_nodes": "A full tree on {rows} {rows:row|rows} with {classes} {classes:class|classes} may take {need} "
    "MB, and this server allows "
    "{limit} MB. Set a minimum number of samples per leaf, such as 20.",
    "memory_for_cells": "A tree on {rows} {rows:row|rows} and {features} {features:feature|features} would take about "
    "{need} MB, and this server "
    "allows {limit} MB. Use fewer features or rows.",
    "memory_for_trees": "A forest of {count} {count:tree|trees} on this table would take about {need} MB, and this "
    "server allows "
    "{limit} MB. Use at most {most} {most:tree|trees}.",
    "memory_in_use": "This needs about {need} MB, and other tables now fill the server's memory. "
    "Try again in a few minutes, or use a smaller table.",
    "worker_memory": "This computation needed more memory than the server allows, and was stopped. "
    "Use fewer rows or features, or limit the depth.",
    "worker_died": "The process that ran this computation ended unexpectedly. Your data and settings are kept. "
    "Try again, and if it happens again, use a smaller table.",
    # Worked solutions and exercises
    "too_large_to_write": "The worked solution would have {count} {count:node|nodes}, and the limit is {limit}. "
    "Limit the depth, or use a smaller table.",
    "no_exercise": "This table gives no exercise with one clear answer on this topic. Try another topic or table.",
    # Checking trees and marking homework
    "not_a_key": "This is not an answer key with a seed. Upload key.csv as it was downloaded.",
    "changed_key": "The key's seed and settings do not give its set code {value}. Excel may have rounded the seed.",
    "key_answer": "The answer or the tolerance in row {row} of the key is blank or is not a number.",
    "other_set": "The key is for set {key}, but the answers are for set {answers}. Upload that set's key.",
    "answers_column": "The answers have no column for {column}. Start from the blank answers table.",
    "unreadable_row": "Row {row} has a misplaced quotation mark, or a cell of more than {limit} characters.",
    "tree_text": "This text could not be read as a tree on this table, so it was not checked." + _TREE_EXAMPLE,
    "tree_shape": "This part could not be read as a node, so the tree was not checked: “{value}”." + _TREE_EXAMPLE,
    "tree_feature": "The node “{path}” names no feature of this table, so the tree was not checked. "
    "The features are: {choices}.",
    "tree_branch": "The branch “{value}” of the node “{path}” is not a value of that feature, so the tree was not "
    "checked. Its values are: {choices}.",
    "tree_threshold": "The branch “{value}” of the node “{path}” could not be read, so the tree was not checked. "
    "Write a threshold as the two branches '<= 2.5' and '> 2.5', or give each value in the table a branch.",
    "tree_leaf": "The leaf “{value}” is not a class of this table, so the tree was not checked. "
    "The classes are: {choices}.",
    "tree_merged_values": "The branches “{first}” and “{second}” of the node “{path}” are one value in the table as it "
    "was read, so the tree was not checked. Read the table with merge_spellings=False to keep spellings apart.",
    "tree_mixed_feature": "{column} has a threshold at one node and a branch for each value at another, "
    "so the tree was not checked.",
    "tree_grouping": "The tree divides the values of {column} into two groups other than the algorithm's. "
    "Such a split cannot be checked.",
    "several_trees": "The text has several different trees. Paste one of them.",
    "tree_too_large": "A tree to check may have {limit} nodes, {depth} levels and {length} characters.",
    "tree_label_too_long": "A name, a branch, a leaf or a line of a tree may have {limit} characters.",
    # Distributions
    "bad_weights": "Counts and probabilities must be finite numbers, and not negative.",
    "zero_weights": "At least one count, probability or weight must be above zero.",
    "not_a_table": "A joint table needs rows and columns of numbers.",
    "not_a_count": "{value} is not a count or a probability. Type numbers such as 9, 0.25 or 9/14.",
    "ambiguous_count": "{value} could be one number or several. Write a number as 1200 or 0.25, "
    "and put a comma and a space between two numbers.",
    "text_too_long": "The text is longer than the limit of {limit} characters.",
    "joint_too_large": "A typed joint table may have at most {limit} rows and {limit} columns.",
    "unequal_lengths": "The two distributions need the same number of outcomes.",
    "not_a_number": "{value} is not a number.",
}
SERVER_ERROR_CODES = frozenset({"memory_in_use", "worker_memory", "worker_died"})
"""The errors that depend on the server's state, and so do not show that the data or the settings are invalid."""


class DataError(ValueError):
    """An error in a user's data or settings. `str()` formats the English message for `code` with `facts`."""

    def __init__(self, code: str, **facts: object) -> None:
        super().__init__(code)
        self.code = code
        self.facts = facts

    def __str__(self) -> str:
        return format_message(MESSAGES[self.code], self.facts)


def check_choice[Choice](option: str, value: Any, choices: Sequence[Choice]) -> Choice:
    """Return the item of `choices` that equals `value`, or raise `DataError` for the argument named `option`."""
    if not isinstance(value, Hashable):
        raise DataError("bad_argument", argument=option, expected=type(choices[0]).__name__, given=type(value).__name__)
    if value not in choices:
        suffix = ", …" if len(choices) > _MAX_LISTED_CHOICES else ""
        listed_choices = ", ".join(map(str, choices[:_MAX_LISTED_CHOICES])) + suffix
        raise DataError("bad_choice", option=option, value=value, choices=listed_choices)
    return choices[choices.index(value)]


def check_options(caller_name: str, option_names: Iterable[str], valid_names: Collection[str]) -> None:
    """Raise `DataError` if `option_names` has a name outside `valid_names`. The message names `caller_name`."""
    for option in option_names:
        if option not in valid_names:
            raise DataError(
                "unknown_option", option=option, algorithm=caller_name, choices=", ".join(valid_names) or "–"
            )


def check_type(argument: str, value: object, *types: type) -> None:
    """Raise `DataError` for the argument named `argument` unless `value` is an instance of one of `types`."""
    if not isinstance(value, types):
        expected = " | ".join(allowed_type.__name__ for allowed_type in types)
        raise DataError("bad_argument", argument=argument, expected=expected, given=type(value).__name__)


def check_number(option: str, value: Any, minimum: float, maximum: float = math.inf, is_integer: bool = False) -> float:
    """Return `value` as a float, or as an int if `is_integer`.

    Raise `DataError` for the argument named `option` unless `value` is finite and in [`minimum`, `maximum`].
    """
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and minimum <= value <= maximum and (not is_integer or value == int(value))):
        bounds = f"[{minimum}, {maximum}]" if maximum < math.inf else f"[{minimum}, ∞)"
        displayed_value = repr(value) if isinstance(value, str) else value
        raise DataError(
            "bad_whole_number" if is_integer else "bad_number", option=option, bounds=bounds, value=displayed_value
        )
    return int(value) if is_integer else float(value)
