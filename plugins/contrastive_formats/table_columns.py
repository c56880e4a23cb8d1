"""Reads the columns of a decision table, once their roles are known.

`Input` works out a variable's type from all cells that test it, and turns each into a formula.
`read_outcomes` gives the values of an outcome column. A *word* is a value as a cell spells it, an
*option* is one item of a cell's list, and a *wildcard* is a cell such as `-`, which tests nothing.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from contrastive import Formula, InputError, all_of, any_of
from contrastive.expressions import Expression, constant, named
from contrastive.rules import Rulebook
from contrastive.variables import (
    DATE,
    TESTS,
    Variable,
    declared,
    is_number,
    number_of,
    read_day,
    refuse_lookalikes,
    refuse_respellings,
    unquoted,
    word_value,
)
from contrastive_formats.sheets import DATE_DEFECT, Cell, Sheet
from contrastive_formats.table_arithmetic import TableArithmetic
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
_DATE = re.compile(DATE)
_DATE_BOUND = re.compile(rf"(?:[<>≤≥]=?|\.\.) ?{DATE}")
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


def read_outcomes(sheet: Sheet, column: Column, book: Rulebook) -> list[Any]:
    """Returns an outcome column's value or expression in each rule. An empty cell gives None."""
    cells = list(_distinct_cells(column))
    words = {
        cell.text: _lower_if_boolean(straight_quotes(cell.text)) for cell in cells if cell.text
    }
    thousands = _ThousandsCheck(words, sheet.delimiter)
    computed_words = book.syntax.computed_words(words.values())
    values: dict[str, Any] = {}
    for cell in cells:
        with _at_cell(sheet, column, cell):
            if sheet.delimiter != ",":  # Programs write rates such as 5.000 to CSV.
                thousands.check(cell.text)
            if words.get(cell.text) in computed_words:
                values[cell.text] = book.syntax.arithmetic.parse(words[cell.text])
            elif cell.text:
                values[cell.text] = word_value(words[cell.text])
    with _at_cell(sheet, column, column.header):
        refuse_lookalikes(column.name, words.values())
        plain_values = [value for value in values.values() if not isinstance(value, Expression)]
        refuse_respellings(column.name, plain_values)
    return [values.get(cell.text) for cell in column.cells]


class Condition(NamedTuple):
    """A cell's test on its column's variable, as a formula and in words."""

    formula: Formula
    text: str


class Input:
    """The columns that test one variable. There may be several, as for a lower and upper bound."""

    def __init__(self, sheet: Sheet, columns: list[Column], arithmetic: TableArithmetic) -> None:
        self._sheet = sheet
        self._column = columns[0]
        self.name = columns[0].name
        self._arithmetic = arithmetic
        self.definition: Expression | None = None
        """What the columns test, if that is an expression and no input of its own."""
        if self._column.definition:
            with self._at(self._column.header):
                self.definition = arithmetic.parse(self._column.definition)
        self._expressions: dict[str, Expression] = {}
        """The words of the cells that are expressions."""
        declaration = self._declaration(columns)
        declared_values = set(map(str, declaration.categories or ())) if declaration else set()
        self._tests: dict[str, tuple[Cell, CellTest]] = {}
        """For each text but the wildcards, the first cell with it and its test."""
        for column in columns:
            has_dates = declaration.is_date if declaration else _compares_dates(column)
            for cell in _distinct_cells(column):
                if has_dates and cell.defect == DATE_DEFECT:
                    cell = cell._replace(defect="")
                with self._at(cell):
                    if cell.text in declared_values or not is_wildcard(cell.text):
                        test = self._parsed(cell.text, declared_values)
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

    def _parsed(self, text: str, declared_values: set[str]) -> CellTest:
        """Returns a cell's test, and notes the expressions in it."""
        if text not in declared_values and _COMMA_IN_NUMBER.search(text) and '"' not in text:
            raise InputError(
                f"{text!r} could be one number or a list; write a number with a point and no "
                "thousands sign, and a list with a space after each comma"
            )
        test = parse_test(text, self.name, declared_values, self._arithmetic.is_value)
        for comparison in test.comparisons:
            word = comparison.word
            has_sign = comparison.sign != "=" or text.startswith("=")
            is_column = has_sign and word in self._arithmetic.names
            may_be_expression = comparison.is_order or is_column or self._arithmetic.is_value(word)
            if may_be_expression and word not in declared_values:
                expression = self._arithmetic.bound(word)
                if expression is not None:
                    self._expressions[word] = expression
        return test

    def _words(self) -> dict[str, Cell]:
        """Returns each word that is compared with, and the first cell that has it."""
        words: dict[str, Cell] = {}
        for cell, test in self._tests.values():
            for comparison in test.comparisons:
                words.setdefault(comparison.word, cell)
        return words

    def _inferred_variable(self) -> Variable:
        """Returns the variable that the cells imply: a Boolean, a number, a date or categories.

        The categories are *open*: a case may also have a value that no rule names.
        """
        words = self._words()
        tests = [test for _, test in self._tests.values()]
        is_ordered = any(comparison.is_order for test in tests for comparison in test.comparisons)
        if is_ordered or self._expressions:
            has_dates = any(_DATE.match(word) for word in words)
            variable = Variable.date(self.name) if has_dates else Variable(self.name)
            return variable.or_null() if "null" in words else variable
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

    @property
    def names_read(self) -> list[str]:
        """The names in the expressions of its header and its cells."""
        expressions = filter(None, [self.definition, *self._expressions.values()])
        return [name for expression in expressions for name in expression.names]

    @property
    def is_untyped(self) -> bool:
        """Whether neither its header nor any cell says what its values are."""
        return not self._tests and self.variable.is_open

    def declare(self, book: Rulebook) -> None:
        """Adds the variable to the book, or the name that a `let` gives its expression."""
        with self._at(self._column.header):
            if self.definition is None:
                book.declare(self.variable)
            elif self._column.definition:
                missing = [
                    name
                    for name in self.definition.names
                    if name not in book.syntax.arithmetic.names.all
                ]
                if self.name in missing:
                    raise InputError(f"`let {self.name}` uses itself")
                if missing:
                    raise InputError(f"the column of `let {missing[0]}` must come before this one")
                book.let(self.name, self.definition)

    def conditions(self, book: Rulebook) -> dict[str, Condition]:
        """Returns the condition for each text that is no wildcard, once all inputs are declared."""
        if self.definition is not None:
            book.line = self._column.header.row
            with self._at(self._column.header):  # So that its errors name the header's cell.
                book.syntax.arithmetic.term(self.definition)
        conditions = {}
        for text, (cell, test) in self._tests.items():
            book.line = cell.row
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
        values: list[Any] = [
            self._expressions.get(part.word) or self._value(part) for part in option
        ]
        is_fixed_range = len(values) == 2 and not any(
            part.word in self._expressions for part in option
        )
        if is_fixed_range and None not in values and values[0] > values[1]:
            raise InputError(f"the range from {option[0].word} to {option[1].word} is empty")
        return all_of(
            self._compared(book, comparison.sign, value)
            for comparison, value in zip(option, values, strict=True)
        )

    def _compared(self, book: Rulebook, sign: str, value: Any) -> Formula:
        """Returns the formula of a comparison with a value or an expression."""
        if self.definition is None and not isinstance(value, Expression):
            return book.compared(self.name, TESTS[sign], value)
        right = value if isinstance(value, Expression) else constant(value)
        try:
            return book.syntax.arithmetic.formula(
                Expression(sign, (self.definition or named(self.name), right))
            )
        except InputError as error:
            hint = "a header declares a column's kind, as in 'start: date' or 'region: EU | US'"
            raise InputError(f"{error} ({hint})" if "fit" in str(error) else error) from None

    def _value(self, comparison: Comparison) -> Any:
        """Returns the number or the category that a comparison's word stands for."""
        word = comparison.word
        categories = self.variable.categories
        if word == "null" and self.variable.is_nullable and not comparison.is_order:
            return None
        if self.variable.is_date:
            if not _DATE.fullmatch(word):
                raise InputError(
                    f"the column compares dates, but {word!r} is none; write 2026-01-31"
                )
            return read_day(word).date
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
                f"the column compares numbers, but {word!r} is no plain number or column; "
                "write a number without a unit, and a date as 2026-01-31"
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


def _compares_dates(column: Column) -> bool:
    """Returns whether some cell has a date as a bound, such as `>= 2026-01-01`."""
    return any(map(_DATE_BOUND.search, set(column.texts)))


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
