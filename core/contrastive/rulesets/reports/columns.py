"""Lays out a decision in columns, if its reader gave it none.

A row such as `age < 18 & region = EU` is split at its `&`s, and each part goes under the variable
that it tests. A part that tests several variables, or a row that cannot be split, goes under a
column of its own.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from contrastive.errors import InputError
from contrastive.logic.formula import Formula, all_of, atom
from contrastive.rules import ColumnRole, Decision, Entry, Heading, Row, Rulebook
from contrastive.rulesets.outcomes import value_for_answer
from contrastive.rulesets.words import outcome_text
from contrastive.variables import QUOTED, Comparisons, Test, Variable

_MOST_VARIABLES = 24
"""With more variables than this, nearly all cells would be empty, so the rows are not split."""
_NO_VARIABLE = ""
"""The key of the tests that belong to no single variable."""
_TOKEN = re.compile(rf"{QUOTED}|[(\[{{]|[)\]}}]|(?P<conjunction>&&?|∧|\b(?i:and)\b)")


def with_columns(book: Rulebook, decision: Decision) -> Decision:
    """Returns the decision with `headings`, and with `entries` in each row."""
    if decision.headings:
        return decision
    rows = decision.rows_with_default()
    splitter = _Splitter(book)
    tests_by_row = [splitter.tests_of(row) for row in rows]
    names = list(dict.fromkeys(name for tests in tests_by_row for name in tests))
    if len(names) > _MOST_VARIABLES:
        tests_by_row = [_unsplit(book, row) for row in rows]
        names = [_NO_VARIABLE]
    names.sort(key=lambda name: name == _NO_VARIABLE)

    has_names = any(row.rule.given_name for row in rows)
    headings = [Heading("rule", ColumnRole.NOTE)] if has_names else []
    headings += [_input_heading(book, name, is_alone=len(names) == 1) for name in names]
    headings += [Heading(output, ColumnRole.OUTPUT, output) for output in decision.outputs]
    laid_out = []
    for row, tests in zip(rows, tests_by_row, strict=True):
        entries = [Entry(row.rule.given_name)] if has_names else []
        entries += [tests.get(name, Entry("-")) for name in names]
        entries += [Entry(outcome_text(value_for_answer(value))) for value in row.outcome]
        laid_out.append(row._replace(entries=tuple(entries)))
    default = laid_out.pop() if decision.default else None
    return replace(decision, rows=laid_out, default=default, headings=tuple(headings))


def _input_heading(book: Rulebook, name: str, is_alone: bool) -> Heading:
    """Returns the heading over the tests of a variable, or of an earlier decision's output."""
    if name == _NO_VARIABLE:
        return Heading("condition" if is_alone else "other conditions", ColumnRole.INPUT)
    if name in book.outputs:
        source, place = book.outputs[name]
        return Heading(name, ColumnRole.INPUT, name, ((source.name, place),))
    return Heading(name, ColumnRole.INPUT, name)


def _unsplit(book: Rulebook, row: Row) -> dict[str, Entry]:
    """Returns a row's whole condition as its only test."""
    if row.rule.is_catch_all:
        return {}
    return {_NO_VARIABLE: Entry(book.shown(row.rule).text, row.condition)}


def _conjunct_texts(text: str) -> Iterator[str]:
    """Yields the parts of a text between the `&`s that are outside brackets and quotes."""
    depth = 0
    start = 0
    for token in _TOKEN.finditer(text):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        elif token["conjunction"] and depth == 0:
            yield text[start : token.start()].strip()
            start = token.end()
    yield text[start:].strip()


class _Splitter(Comparisons):
    """Splits rows into tests. Its `parse` has an atom for each variable that a text names."""

    def __init__(self, book: Rulebook) -> None:
        super().__init__([*book.names, *book.outputs])
        self._book = book.apart()
        self._parts: dict[str, tuple[str, Formula]] = {}

    def tests_of(self, row: Row) -> dict[str, Entry]:
        """Returns a row's test of each variable. Together they are the row's condition."""
        try:
            parts = [(text, *self._part(text)) for text in _conjunct_texts(row.rule.text)]
        except InputError:  # The text of a catch-all, or another reader's notation.
            return _unsplit(self._book, row)
        # In `a & b | c` the `&` is not outermost, so its two sides do not make up the condition.
        if all_of(test for _, _, test in parts).conjuncts() != row.condition.conjuncts():
            return _unsplit(self._book, row)
        entries: dict[str, Entry] = {}
        for text, name, test in parts:
            if name and text.count(name) == 1:
                text = text.removeprefix(f"{name} ")
            earlier = entries.get(name)
            if earlier and earlier.test:
                text, test = f"{earlier.text} & {text}", earlier.test & test
            entries[name] = Entry(text, test)
        return entries

    def _part(self, text: str) -> tuple[str, Formula]:
        """Returns the variable that a part of a condition tests, and the part's formula."""
        if text not in self._parts:
            test = self._book.parse(text, adds_flags=False)
            names = self.parse(text).atoms()
            self._parts[text] = names[0] if len(names) == 1 else _NO_VARIABLE, test
        return self._parts[text]

    def subject(self, name: str) -> Variable:
        """Returns the variable that a comparison names."""
        return self._book.variable(name)

    def is_flag(self, subject: Variable) -> bool:
        """Lets any name stand alone, since the rulebook has accepted the text."""
        return True

    def compared(self, subject: Variable, test: Test, value: Any) -> Formula:
        """Returns an atom that is named after the compared variable."""
        return atom(subject.name)

    def meet(self, name: str, is_compared: bool) -> None:
        """Refuses no name, since the rulebook has accepted the text."""
