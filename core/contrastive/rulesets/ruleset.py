"""The Python API for rule sets: a file in, answers out."""

import functools
import inspect
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from contrastive.errors import InputError
from contrastive.formats.problem_files import read_formula, reader_for
from contrastive.ir.objective import Objective
from contrastive.ir.result import Status
from contrastive.ledger import ledger
from contrastive.result import Result
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets import checking, deciding
from contrastive.rulesets.answers import Check, Why
from contrastive.rulesets.cases import Given, read_case
from contrastive.rulesets.changes import Aim
from contrastive.rulesets.comparing import compare
from contrastive.rulesets.differences import Diff
from contrastive.rulesets.solving import Backends, Solving
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT
from contrastive.runtime.solve import Options
from contrastive.textfiles import text_encoding
from contrastive.variables import Costs, Limits


def read_rules(path: str | PathLike[str], /, **keys: Any) -> "RuleSet":
    """The rules of a file. The keys are those of `read_formula`."""
    path = Path(path)
    reader = reader_for(path)
    if reader.read_rules is None:
        return RuleSet(Rulebook.of_formula(path, read_formula(path, **keys)))
    if "encoding" in keys:
        with text_encoding(keys.pop("encoding")):
            return read_rules(path, **keys)
    accepted_keys = list(inspect.signature(reader.read_rules).parameters)[1:]
    for key in keys:
        if key not in accepted_keys:
            raise InputError(f"the rules of {path} are read whole, so leave out {key!r}")
    ledger().add_input(path)
    return RuleSet(reader.read_rules(path, **keys))


class RuleSet:
    """Answers questions about the cases of one file of rules."""

    def __init__(self, book: Rulebook) -> None:
        self.book = book

    def __repr__(self) -> str:
        counts = len(self.book.names), len(self.book.rules), len(self.book.decisions)
        return "<RuleSet of {}: {} variables, {} rules, {} decisions>".format(
            self.book.file, *counts
        )

    @property
    def rules(self) -> list[Rule]:
        book = self.book.part(None)
        return [book.shown(rule) for rule in book.rules]

    def check(
        self,
        case: Given = None,
        *,
        values: Given = None,
        partial: bool = False,
        decision: str | None = None,
        n: int = 1,
        limits: Limits | None = None,
        costs: Costs | None = None,
        objective: Objective | str = Objective.SIZE,
        backend: Backends = "auto",
        crosscheck: bool = False,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        options: Options | None = None,
        on_progress: Callable[[Result], None] | None = None,
    ) -> Check:
        """Which rules does the case break, and what is its least repair?

        `values` replace those of the case. If it is `partial`, what it leaves out is open. The case
        must get an outcome from the `decision`, or by default from each that feeds no other.
        """
        book = self.book.part(decision)
        given = read_case(book, case, values, is_partial=partial)
        solving = Solving(backend, time_limit, crosscheck, options, on_progress)
        return checking.check(book, given, partial, Aim(limits, costs, objective, n), solving)

    def diff(
        self,
        new: "RuleSet | str | PathLike[str]",
        *,
        decision: str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
    ) -> Diff:
        """What changed in meaning from these rules to the new ones?

        With a `decision`, only that one and those that feed it are compared, beside the rules.
        """
        new_rules = new if isinstance(new, RuleSet) else read_rules(new)
        old_book = self.book.part(decision)
        new_book = new_rules.book.part(decision)
        files: dict[str, Any] = {
            "old_file": old_book.file,
            "file": new_book.file,
            "old_layout": old_book.layout,
            "layout": new_book.layout,
        }
        comparison = functools.partial(compare, old_book, new_book)
        try:
            differences = Solving(time_limit=time_limit).call(comparison)
        except TimeoutError:
            return Diff(**files, status=Status.UNKNOWN)
        return Diff(**files, **differences, status=Status.OPTIMAL)

    def why(
        self,
        case: Given = None,
        foil: Any = None,
        *,
        values: Given = None,
        decision: str | None = None,
        n: int = 1,
        limits: Limits | None = None,
        costs: Costs | None = None,
        objective: Objective | str = Objective.SIZE,
        backend: Backends = "auto",
        crosscheck: bool = False,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        options: Options | None = None,
        on_progress: Callable[[Result], None] | None = None,
    ) -> Why:
        """Why does the case get its outcome, and not the foil, which by default is any other?"""
        book, chosen = self.book.asked(decision)
        given = read_case(book, case, values)
        solving = Solving(backend, time_limit, crosscheck, options, on_progress)
        aim = Aim(limits, costs, objective, n)
        return deciding.why(book, chosen, given, foil, aim, solving)
