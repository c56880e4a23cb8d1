"""Gives the comparisons in a problem the meaning that they have in its files of rules.

To a solver, `age <= 17` and `age <= 20` are unrelated atoms, and a typed `"age < 21"` is a third.
So each typed comparison is restated in the file's own atoms, and what holds between those joins the
background. That is the formula which holds in every case, so it also applies where the file is
negated.

A `Rulebook` has the variables, rules and decision tables of a file.
"""

import re
from collections.abc import Collection, Mapping

from contrastive.errors import BadValueError, InputError, listed
from contrastive.ir.shorthands import Only, substituted
from contrastive.logic.formula import Formula, all_of, walk
from contrastive.logic.notation import Op
from contrastive.logic.sources import Loaded
from contrastive.rules import Rulebook, RulesSource
from contrastive.variables.axis import Axis, Numbers

_COMPARISON_SIGN = re.compile(r"[<>=≠≤≥]|!=|\s(?:not\s+)?in\b")


class RuleVariables:
    """The numbers, enumerations and decisions of the files that a problem's formulas include."""

    def __init__(self, files: Collection[Loaded]) -> None:
        sources = [file.source for file in files]
        self._file_atoms = [source.names for source in sources]
        books = [source.book for source in sources if isinstance(source, RulesSource)]
        self._books = [book.apart() for book in dict.fromkeys(books)]
        self._axes: dict[str, tuple[Axis, Rulebook]] = {}
        for book in self._books:
            for name in book.axes:
                book.axes[name] = self._shared_axis(book, name)

    def _shared_axis(self, book: Rulebook, name: str) -> Axis:
        """Returns the axis that all files share for a variable, after adding this file's cuts.

        An axis is a variable with its atoms: one for each cut, or bound, that it is compared with.
        """
        axis = book.axes[name]
        shared, first_book = self._axes.setdefault(name, (axis, book))
        if _domain(axis) != _domain(shared):
            raise InputError(
                f"{name!r} has other values in {book.file} than in {first_book.file}; "
                "declare it alike in both, or compare the files with `diff`"
            )
        if isinstance(axis, Numbers) and isinstance(shared, Numbers) and axis is not shared:
            for cut in axis.cuts:
                shared.below(cut)
        return shared

    def restated(
        self, formulas: Mapping[str, Formula], vocabulary: Collection[str]
    ) -> dict[str, Formula]:
        """Returns the formulas, with each typed comparison in the atoms of its file."""
        meanings: dict[int, Formula] = {}
        for key, formula in formulas.items():
            for node in walk(formula, enter=lambda node: not isinstance(node, Loaded | Only)):
                if isinstance(node, Only):
                    self._require_atoms(node.true, key)
                elif node.op is Op.ATOM and not isinstance(node, Loaded):
                    book = self._book_compared_by(node.name)
                    if book is not None:
                        meanings[id(node)] = _meaning(book, node.name, key)
        self._require_atoms(vocabulary, "vocabulary")
        return substituted(formulas, meanings)

    def _book_compared_by(self, name: str) -> Rulebook | None:
        """Returns the rulebook whose variable this name compares, or None if it is a plain atom."""
        if any(name in atoms for atoms in self._file_atoms):
            return None
        subjects = [part.strip(" \"'") for part in _COMPARISON_SIGN.split(name)]
        # The variable comes first, or after a lower bound as in `18 <= age < 65`.
        subjects = [subject for subject in subjects if subject][:2]
        if subjects and not re.fullmatch(r"[-+.0-9eE]+", subjects[0]):
            subjects = subjects[:1]
        return next((book for book in self._books if any(map(book.knows, subjects))), None)

    def _require_atoms(self, names: Collection[str], key: str) -> None:
        """Refuses a comparison in a list of atoms, where it cannot be restated."""
        for name in names:
            book = self._book_compared_by(name)
            if book is not None:
                cause = f"{name!r} is no atom of {book.file}, which has {listed(book.atoms())}"
                raise BadValueError(f"{key}: {cause}", key)

    def with_laws(self, background: Formula) -> Formula:
        """Returns the background, joined with what holds between the atoms of each variable."""
        stated = set(background.conjuncts())
        laws = [law for axis, _ in self._axes.values() for law in axis.laws()]
        missing = [law for law in laws if law not in stated]
        return all_of([background, *missing]) if missing else background


def _domain(axis: Axis) -> tuple[object, ...]:
    """Returns what two declarations of a variable must agree on."""
    variable = axis.variable
    kind = variable.is_integer, variable.is_date, variable.is_nullable
    return frozenset(variable.categories or ()), kind, variable.low, variable.high


def _meaning(book: Rulebook, comparison: str, key: str) -> Formula:
    """Returns a typed comparison as a formula over the rulebook's atoms."""
    try:
        formula = book.parse(comparison, adds_flags=False)
        book.require_boolean()
    except InputError as error:
        raise BadValueError(f"{key}: {comparison!r} in {book.file}: {error}", key) from None
    return Loaded(formula, RulesSource(book.path, frozenset(formula.atoms()), book=book))
