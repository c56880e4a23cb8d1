"""Reads the texts of assertions.

An assertion often says that something never happens, so it may name a value that no rule does. A
misspelt value would make such a claim true, so an unknown text counts only if it is in quotes.
"""

from collections.abc import Sequence
from typing import Any

from contrastive.errors import InputError
from contrastive.logic.formula import TRUE, Formula
from contrastive.rules import Rule, Rulebook
from contrastive.rules.syntax import RulesSyntax
from contrastive.variables import Variable
from contrastive.variables.axis import Categories
from contrastive.variables.comparisons import number_of, unquoted


def with_assertions(book: Rulebook, texts: Sequence[str] = ()) -> Rulebook:
    """Returns a copy of the book in which the file's assertions, and then these, are parsed.

    Raises InputError, with the cause and the place, for one that cannot be read.
    """
    if not all(text.strip() for text in texts):
        raise InputError("an assertion is empty; give a formula, such as 'age < 18 -> loan = no'")
    book = book.apart()
    given = [Rule(TRUE, book.file, None, text, text.strip()) for text in texts]
    book.assertions = [parsed(book, assertion) for assertion in (*book.assertions, *given)]
    return book


def parsed(book: Rulebook, assertion: Rule) -> Rule:
    """Returns an assertion with the formula of its text. The book gains the atoms that it needs."""
    try:
        body = _formula_of(book, assertion.text)
    except InputError as error:
        is_in_file = assertion.line is not None
        place = assertion.place if is_in_file else f"in the assertion {assertion.name!r}"
        raise InputError(f"{place}: {error}") from None
    return assertion._replace(body=body, text=assertion.text.strip())


def _formula_of(book: Rulebook, text: str) -> Formula:
    """Returns the formula of an assertion's text. Raises InputError for an unknown name."""
    if type(book).parse is not Rulebook.parse:  # The format has a syntax of its own.
        return book.parse(text, adds_flags=False)
    syntax = _AssertionSyntax(book)
    formula = syntax.parse(text)
    for name in syntax.take_atoms(formula):
        book.variable(name)  # Refuses an unknown flag.
    return formula


def is_asserted(book: Rulebook, assertion: Rule) -> bool:
    """Returns whether a book has an assertion with this one's text, apart from spaces."""
    text = "".join(assertion.text.split())
    return any("".join(rule.text.split()) == text for rule in book.assertions)


class _AssertionSyntax(RulesSyntax):
    """The syntax of rules, in which an output or an open text may be compared with a new value."""

    def __init__(self, book: Rulebook) -> None:
        super().__init__(book)
        self.is_in_file = False

    def category(self, subject: Variable, written: str) -> Any:
        """Returns the value that a word stands for, also if no rule names it."""
        try:
            return super().category(subject, written)
        except InputError as error:
            is_output = subject.name in self._book.outputs
            if not is_output and not subject.is_open:
                raise
            value = self._unused_outcome(subject, written) if is_output else None
            if value is not None:
                return value
            text = unquoted(written)
            if text == written:
                hint = f'for a value that no rule names, write "{text}" in quotes'
                raise InputError(f"{error} ({hint})") from None
        if not is_output:
            self._add_category(subject.name, subject.read(text))
        return text

    def _unused_outcome(self, output: Variable, written: str) -> Any:
        """Returns the declared value, truth value or number that a word spells, or else None."""
        decision, place = self._book.outputs[output.name]
        if unquoted(written) in decision.declared_texts.get(place, ()):
            return unquoted(written)
        given = [value for value in output.categories or () if value is not None]
        if any(isinstance(value, bool) for value in given):
            return {"true": True, "1": True, "false": False, "0": False}.get(written.lower())
        is_numeric = any(isinstance(value, int | float) for value in given)
        return number_of(unquoted(written)) if is_numeric else None

    def _add_category(self, name: str, value: str) -> None:
        """Gives a value of an open text its own atom, apart from all other unnamed values."""
        self._book.axes[name] = Categories(self._book.variable(name).naming([value]))
