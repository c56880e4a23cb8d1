"""Reads the columns of a decision table, once their roles are known.

`Input` works out a variable's type from all cells that test it, and turns each into a formula.
`read_outcomes` gives the values of an outcome column. A *word* is a value as a cell spells it, an
*option* is one item of a cell's list, and a *wildcard* is a cell such as `-`, which tests nothing.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from contrastive import Formula, InputError, all_of, any_of
from contrastive.rules import Rulebook
from contrastive.variables import (
    TESTS,
    Variable,
    declared,
    is_number,
    number_of,
    refuse_lookalikes,
    refuse_respellings,
    unquoted,
    word_value,
)
from contrastive_formats.sheets import Cell, Sheet
from contrastive_formats.table_cells import (
    CellTest,
    Comparison,
    comparisons_in_words,
    is_wildcard,
    parse_test,
    straight_quotes,
)
from contrastive_formats.table_layout import Column
from contrastive_formats.table_texts import DoubtfulTexts, ranges_overlap

_COMMA_IN_NUMBER = re.compile(r"[0-9],[0-9]")
_GROUPED_DIGITS = re.compile(r"[-+−]?[1-9][0-9]{0,2}\.[0-9]{3}")
_BOUND_IN_NAME = re.compile(
    r"(?<![a-z])(?:min|max|minimum|maximum|from|to|up to|at least|lower|upper)(?![a-z])|[<>≤≥]=?$"
)


@contextmanager
def _at_cell(sheet: Sheet, column: Column, cell: Cell) -> Iterator[None]:
    """Puts the cell's place before any InputError. A formula, date or the like raises at once."""
    try:
        if cell.defect:
            raise InputError(cell.defect)
        yield
    except InputError as error:
        raise sheet.error(cell, error, column.name) from None


def _distinct_cells(column: Column) -> Iterable[Cell]:
    """Returns a column's cells without repeats, so that each text is parsed only once."""
    first_cells: dict[tuple[str, str], Cell] = {}
    for cell in column.cells:
        first_cells.setdefault((cell.text, cell.defect), cell)
    return first_cells.values()


def _lower_if_boolean(word: str) -> str:
    """Returns TRUE or False in lower case, and any other word as it is."""
    return word.lower() if word.lower() in ("true", "false") else word


class _ThousandsCheck:
    """Refuses `5.000` where it could be five or five thousand.

    Semicolons come from countries that group digits by points, and commas from those that do not.
    Another number of the column, such as `0.5`, settles that a point is a decimal point.
    """

    def __init__(self, words: Iterable[str], delimiter: str | None) -> None:
        # After semicolons all such numbers are in doubt, after commas those that end in 000, and
        # otherwise those that end in 0.
        self._doubtful_ending = {";": "", ",": "000"}.get(delimiter or "", "0")
        self._has_decimals = any(
            "." in word and is_number(word) and not _GROUPED_DIGITS.fullmatch(word)
            for word in words
        )

    def check(self, word: str) -> None:
        """Raises InputError if the word is such a number."""
        if self._has_decimals or not word.endswith(self._doubtful_ending):
            return
        if _GROUPED_DIGITS.fullmatch(word):
            raise InputError(
                f"{word} could have a thousands sign or a decimal point; write "
                f"{word.replace('.', '')} for the one, and {word}0 for the other"
            )


def read_outcomes(sheet: Sheet, column: Column) -> list[Any]:
    """Returns the value of an outcome column in each rule. An empty cell gives None."""
    cells = list(_distinct_cells(column))
    words = {
        cell.text: _lower_if_boolean(straight_quotes(cell.text)) for cell in cells if cell.text
    }
    thousands = _ThousandsCheck(words, sheet.delimiter)
    values: dict[str, Any] = {}
    for cell in cells:
        with _at_cell(sheet, column, cell):
            if sheet.delimiter != ",":  # Programs write rates such as 5.000 to CSV.
                thousands.check(cell.text)
            if cell.text:
                values[cell.text] = word_value(words[cell.text])
    with _at_cell(sheet, column, column.header):
        refuse_lookalikes(column.name, words.values())
        refuse_respellings(column.name, values.values())
    return [values.get(cell.text) for cell in column.cells]


class Condition(NamedTuple):
    """A cell's test on its column's variable, as a formula and in words."""

    formula: Formula
    text: str


class Input:
    """The columns that test one variable. There may be several, as for a lower and upper bound."""

    def __init__(self, sheet: Sheet, columns: list[Column], input_names: Collection[str]) -> None:
        """`input_names` are those of all the table's inputs, which no cell may compare with."""
        self._sheet = sheet
        self._column = columns[0]
        self.name = columns[0].name
        declaration = self._declaration(columns)
        declared_values = set(map(str, declaration.categories or ())) if declaration else set()
        self._tests: dict[str, tuple[Cell, CellTest]] = {}
        """For each text but the wildcards, the first cell with it and its test."""
        for column in columns:
            for cell in _distinct_cells(column):
                with self._at(cell):
                    if cell.text in declared_values or not is_wildcard(cell.text):
                        test = self._parsed(cell.text, declared_values, input_names)
                        self._tests.setdefault(cell.text, (cell, test))
        self.variable = declaration or self._inferred_variable()
        """The variable that the headers declare, or else the one that the cells imply."""
        self._thousands = _ThousandsCheck(self._words(), sheet.delimiter)
        self._categories = {str(value): value for value in self.variable.categories or ()}

    def _at(self, cell: Cell) -> AbstractContextManager[None]:
        return _at_cell(self._sheet, self._column, cell)

    def _declaration(self, columns: list[Column]) -> Variable | None:
        """Returns the variable that the headers declare, or None if they only name it."""
        declaration = None
        for column in columns:
            if column.declared_type:
                with self._at(column.header):
                    variable = declared(self.name, straight_quotes(column.declared_type))
                    if declaration and variable != declaration:
                        raise InputError(f"{self.name!r} is declared twice")
                declaration = variable
        return declaration

    def _parsed(self, text: str, declared_values: set[str], names: Collection[str]) -> CellTest:
        """Returns a cell's test. `names` are the table's inputs, which it must not compare with."""
        if text not in declared_values and _COMMA_IN_NUMBER.search(text) and '"' not in text:
            raise InputError(
                f"{text!r} could be one number or a list; write a number with a point and no "
                "thousands sign, and a list with a space after each comma"
            )
        test = parse_test(text, self.name, declared_values)
        for comparison in test.comparisons:
            has_sign = comparison.sign != "=" or text.startswith("=")
            if has_sign and comparison.word in names and comparison.word not in declared_values:
                raise InputError(
                    f"{text!r} compares with the variable {comparison.word!r}, and not with a value"
                )
        return test

    def _words(self) -> dict[str, Cell]:
        """Returns each word that is compared with, and the first cell that has it."""
        words: dict[str, Cell] = {}
        for cell, test in self._tests.values():
            for comparison in test.comparisons:
                words.setdefault(comparison.word, cell)
        return words

    def _inferred_variable(self) -> Variable:
        """Returns the variable that the cells imply: a Boolean, a number or else categories.

        The categories are *open*: a case may also have a value that no rule names.
        """
        words = self._words()
        tests = [test for _, test in self._tests.values()]
        if any(comparison.is_order for test in tests for comparison in test.comparisons):
            return Variable(self.name)
        if words and all(word.lower() in ("true", "false") for word in words):
            return Variable.flag(self.name)
        if words and all(map(is_number, words)):
            with self._at(self._column.header):
                refuse_lookalikes(self.name, words)
            return Variable(self.name)
        if ranges_overlap(words):
            return Variable(self.name)
        with self._at(self._column.header):
            variable = Variable.open(self.name, tuple(dict.fromkeys(map(unquoted, words))))
        doubts = DoubtfulTexts(self._sheet, self.name, words)
        for cell, test in self._tests.values():
            if len(test.options) > 1:
                doubts.add_list(cell)
        return replace(variable, check_unnamed=doubts)

    def conditions(self, book: Rulebook) -> dict[str, Condition]:
        """Declares the variable, and returns the condition for each text that is no wildcard."""
        with self._at(self._column.header):
            book.declare(self.variable)
        conditions = {}
        for text, (cell, test) in self._tests.items():
            with self._at(cell):
                if self.variable.categories is None:
                    test = test._replace(options=list(map(_as_numbers, test.options)))
                formula = any_of(self._option_formula(book, option) for option in test.options)
            conditions[text] = Condition(
                ~formula if test.is_negated else formula, test.text(self.name)
            )
        return conditions

    def _option_formula(self, book: Rulebook, option: list[Comparison]) -> Formula:
        """Returns the formula of one comparison, or of the two ends of a range."""
        values = [self._value(comparison) for comparison in option]
        if len(values) == 2 and values[0] > values[1]:
            raise InputError(f"the range from {option[0].word} to {option[1].word} is empty")
        return all_of(
            book.compared(self.name, TESTS[comparison.sign], value)
            for comparison, value in zip(option, values, strict=True)
        )

    def _value(self, comparison: Comparison) -> Any:
        """Returns the number or the category that a comparison's word stands for."""
        word = comparison.word
        categories = self.variable.categories
        if categories is not None and not comparison.is_order:
            if unquoted(word) in self._categories:
                return self._categories[unquoted(word)]
            return self.variable.read(word_value(word) if is_number(word) else unquoted(word))
        if categories is not None and isinstance(categories[0], str | bool):
            raise InputError(f"{self.name!r} has categories, not an order")
        number = number_of(word)
        # A code such as 007 counts as a number only after a sign like <, or in a declared column.
        is_code = not (comparison.is_order or self._column.declared_type or is_number(word))
        if number is None or is_code:
            raise InputError(
                f"the column compares numbers, but {word!r} is no plain number; units, "
                "arithmetic, dates and functions are not supported"
            )
        self._thousands.check(word)
        return number

    def refuse_two_values_in_a_rule(self, columns: list[Column]) -> None:
        """Raises InputError if a rule asks for different values in two of the input's `columns`."""
        for cells in zip(*(column.cells for column in columns), strict=True):
            wanted: dict[str, Cell] = {}
            for cell in cells:
                if cell.text in self._tests:
                    _, test = self._tests[cell.text]
                    signs = [comparison.sign for comparison in test.comparisons]
                    if signs == ["="] and not test.is_negated:
                        wanted[cell.text] = cell
            if len(wanted) > 1 and not any(map(comparisons_in_words, wanted)):
                raise self._sheet.error(
                    list(wanted.values())[1],
                    f"two columns are called {self.name!r}, and it cannot be both "
                    f"{' and '.join(wanted)}; rename one, or write a range as [18..65]",
                    self.name,
                )

    @property
    def lists_only_numbers(self) -> bool:
        """Whether the header declares no type, and each cell is a bare number or a wildcard."""
        if self._column.declared_type or self.variable.categories is not None:
            return False
        return all(is_number(text) for text in self._tests)


def _as_numbers(option: list[Comparison]) -> list[Comparison]:
    """Returns an option in a column of numbers, where `under 18` is read as `< 18`."""
    sign, word = option[0]
    comparisons = comparisons_in_words(word) if sign == "=" else []
    if len(comparisons) == 2:
        low, high = comparisons
        raise InputError(
            f"{word!r} does not say which ends it includes; write [{low.word}..{high.word}]"
        )
    return comparisons or option


def refuse_bounds_as_values(sheet: Sheet, columns: list[Column], inputs: dict[str, Input]) -> None:
    """Raises for `min age` over bare numbers, which would be tested for equality.

    A name such as `max_seats` may be a variable's, unless a `min_seats` stands beside it.
    """
    stems = set()
    for column in columns:
        if column.is_marked or not inputs[column.name].lists_only_numbers:
            continue
        name = re.sub("(?<=[a-z])(?=[A-Z])", "_", column.name).lower()
        stem = _BOUND_IN_NAME.sub("", name)
        if stem == name or re.search(r"\w to \w", name):
            continue
        if " " in name or name[-1] in "<>=≤≥" or stem in stems:
            raise sheet.error(
                column.header,
                f"the numbers under {column.name!r} look like bounds, but a bare number tests for "
                "equality; write >= 18 or [18..65] under the variable's name, or head the column "
                f"'in: {column.name}'",
            )
        stems.add(stem)
