"""The Python API for rule sets: a file in, answers out.

A *case* gives each variable a value. A *decision* is a table that gives an outcome, and the *foil*
is the outcome that is wanted instead. The `**keywords` of a question are the fields of
`ChangeRequest`, such as `limits`, `costs` and `time_limit`.
"""

import functools
import inspect
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contrastive.errors import InputError
from contrastive.formats.problem_files import read_formula, reader_for
from contrastive.ir.result import Status
from contrastive.ledger import ledger
from contrastive.request import ChangeRequest, stated_keywords, takes_keywords
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets import checking, deciding
from contrastive.rulesets.answers import Check, Why
from contrastive.rulesets.cases import CaseSource, read_case
from contrastive.rulesets.configurator import Configurator
from contrastive.rulesets.differences import Diff
from contrastive.runtime.driver import Driver
from contrastive.runtime.kept import Kept
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT
from contrastive.textfiles import text_encoding

if TYPE_CHECKING:
    from contrastive.rulesets.batch.records import Records
    from contrastive.rulesets.lint.answer import Lint

_ROWS_FOR_BOXES = range(100, 2000)
"""The sizes of a table on which the direct search is quicker for one case.

On fewer rows it gains less than importing NumPy takes, and its set-up is quadratic in the rows.
"""
_SECONDS_FOR_BOXES = 10
"""Writing a table as boxes cannot be stopped, so a shorter time limit goes to the backends."""


def read_rules(path: str | PathLike[str], /, **keys: Any) -> "RuleSet":
    """Returns the rule set in a file. The `keys`, such as `encoding`, say how to read it."""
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
    rules = reader.read_rules(path, **keys)
    return rules if isinstance(rules, RuleSet) else RuleSet(rules)


class RuleSet:
    """Answers questions about the cases of one file of rules."""

    needs_case = True
    """Whether `check` and `why` need a case. A file that can hold its own case does not."""

    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self._configurators: dict[str | None, Kept[Configurator]] = {}
        """The solvers that workers keep for partial cases, by the decision that was asked about."""

    def __repr__(self) -> str:
        book = self.book
        return (
            f"<RuleSet of {book.file}: {len(book.names)} variables, {len(book.rules)} rules, "
            f"{len(book.decisions)} decisions>"
        )

    def book_for(self, case: CaseSource) -> Rulebook:
        """Returns the rulebook with this case's variables. A format may let a case add some."""
        return self.book

    @property
    def rules(self) -> list[Rule]:
        """The rules that a valid case must satisfy, as answers show them."""
        book = self.book.part(None)
        return [book.shown(rule) for rule in book.rules]

    @takes_keywords(ChangeRequest, without=["alternatives"])
    def check(
        self,
        case: CaseSource = None,
        *,
        values: CaseSource = None,
        partial: bool = False,
        decision: str | None = None,
        n: int = 1,
        **keywords: Any,
    ) -> Check:
        """Returns the rules that the case breaks, and its `n` least repairs.

        `values` replace those of the case. If it is `partial`, what it leaves out is open. The case
        must get an outcome from the `decision`, or by default from each that feeds no other.
        """
        request = ChangeRequest(alternatives=n, **stated_keywords(keywords))
        book = self.book.part(decision)
        merged_case = read_case(book, case, values, is_partial=partial)
        kept = self._configurators.setdefault(decision, Kept())
        return checking.check(book, merged_case, partial, request, request.driver(), kept)

    def lint(
        self,
        assertions: str | Sequence[str] = (),
        *,
        since: "RuleSet | str | PathLike[str] | None" = None,
        details: bool = False,
        decision: str | None = None,
        crosscheck: bool = False,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
    ) -> "Lint":
        """Returns what is wrong with the rules, and whether these and their own assertions hold.

        With `since`, what that old version had too is left out. With `details`, warnings get their
        causes. With a `decision`, only that one and those that feed it are reviewed.
        """
        from contrastive.rulesets.lint import reviewing  # Other commands start sooner without it.

        old = since if since is None or isinstance(since, RuleSet) else read_rules(since)
        return reviewing.lint(
            self.book,
            [assertions] if isinstance(assertions, str) else assertions,
            None if old is None else old.book,
            decision=decision,
            details=details,
            crosscheck=crosscheck,
            time_limit=time_limit,
        )

    def diff(
        self,
        new: "RuleSet | str | PathLike[str]",
        *,
        decision: str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
    ) -> Diff:
        """Returns what changed in meaning from these rules to the new ones.

        With a `decision`, only that one and those that feed it are compared, beside the rules.
        """
        # The other commands start sooner without these.
        from contrastive.rulesets.comparing import compare
        from contrastive.rulesets.evidence.versions import diff_certificate

        new_rules = new if isinstance(new, RuleSet) else read_rules(new)
        old_book = self.book.part(decision)
        new_book = new_rules.book.part(decision)
        subject: dict[str, Any] = {
            "old_file": old_book.file,
            "file": new_book.file,
            "old_book": old_book,
            "book": new_book,
            "old_layout": old_book.layout,
            "layout": new_book.layout,
            "decision": decision,
            "has_several_decisions": len(new_book.decisions) > 1,
            "certifier": functools.partial(diff_certificate, old_book, new_book),
        }
        comparison = functools.partial(compare, old_book, new_book)
        try:
            differences = Driver(time_limit=time_limit).call(comparison)
        except TimeoutError:
            return Diff(**subject, status=Status.UNKNOWN)
        return Diff(**subject, **differences, status=Status.OPTIMAL)

    @takes_keywords(ChangeRequest, without=["alternatives"])
    def why(
        self,
        case: CaseSource = None,
        foil: Any = None,
        *,
        values: CaseSource = None,
        decision: str | None = None,
        n: int = 1,
        **keywords: Any,
    ) -> Why:
        """Returns why the case gets its outcome, and the `n` least changes that give the foil.

        The foil is by default any other outcome. `values` replace those of the case. The `decision`
        is by default the one that feeds no other.
        """
        request = ChangeRequest(alternatives=n, **stated_keywords(keywords))
        book, asked_decision = self.book.asked(decision)
        merged_case = read_case(book, case, values)
        has_time = request.time_limit is None or request.time_limit >= _SECONDS_FOR_BOXES
        is_long = len(asked_decision.rows) in _ROWS_FOR_BOXES and not book.sums
        # Limits may name a Kconfig case's options, which the direct search does not know.
        if is_long and has_time and not request.named_backends and merged_case.options is None:
            from contrastive.rulesets.batch.why_question import WhyQuestion

            return WhyQuestion(book, asked_decision, foil, request).answer(merged_case)
        return deciding.why(book, asked_decision, merged_case, foil, request, request.driver())

    @takes_keywords(ChangeRequest, without=["alternatives", "on_progress"])
    def why_rows(
        self,
        rows: Any,
        foil: Any = None,
        *,
        id: str | None = None,
        values: CaseSource = None,
        decision: str | None = None,
        n: int = 1,
        sheet: str | None = None,
        decimal: str | None = None,
        **keywords: Any,
    ) -> "Records":
        """Yields the JSON of `why` for each row of a DataFrame, a CSV or Excel file, or a list.

        `id` is the column that names the rows. `sheet` and `decimal` say how to read a file. The
        time limit is for each row. A bad row gets an error record, but a mistake that would fail
        every row raises at once. The iterator's `summary` counts the records so far.
        """
        # A single case is answered sooner without these, which import NumPy.
        from contrastive.rulesets.batch.records import records_of
        from contrastive.rulesets.batch.why_question import WhyQuestion

        request = ChangeRequest(alternatives=n, **stated_keywords(keywords))
        question = WhyQuestion(*self.book.asked(decision), foil, request)
        return records_of(question, rows, values, id, sheet, decimal)

    @takes_keywords(ChangeRequest, without=["alternatives", "on_progress"])
    def check_rows(
        self,
        rows: Any,
        *,
        id: str | None = None,
        values: CaseSource = None,
        partial: bool = False,
        decision: str | None = None,
        n: int = 1,
        sheet: str | None = None,
        decimal: str | None = None,
        **keywords: Any,
    ) -> "Records":
        """Yields the JSON of `check` for each row, as `why_rows` does that of `why`."""
        from contrastive.rulesets.batch.check_question import CheckQuestion
        from contrastive.rulesets.batch.records import records_of

        request = ChangeRequest(alternatives=n, **stated_keywords(keywords))
        question = CheckQuestion(self.book.part(decision), partial, request)
        return records_of(question, rows, values, id, sheet, decimal)
