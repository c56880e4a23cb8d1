"""Runs `explain --rows` and `advise --rows`, which answer one question for many rows of a table.

Each answer comes as a *record*, which is its JSON form. Records are printed or stored as their rows
finish, and a summary is printed at the end.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from contrastive import InputError, is_unchecked
from contrastive.cli.common import Exit, warn
from contrastive.console import console, progress_bar
from contrastive.textfiles import file_errors, write_file
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs import words
from contrastive_trees.app.outputs.files import writer_for
from contrastive_trees.app.outputs.journal import Journal
from contrastive_trees.app.reports.provenance import Arguments, TableExplainer, digest_of
from contrastive_trees.app.reports.table import TableReport
from contrastive_trees.questions.request import Request

_EXIT_BY_STATUS = {
    "failed": Exit.FAILED,
    "error": Exit.BAD_INPUT,
    "feasible": Exit.TIME_RAN_OUT,
    "unknown": Exit.TIME_RAN_OUT,
}
"""The first of these that any row has decides the exit code."""
_MAY_DIFFER = {
    "output", "report", "certificate", "jobs", "resume", "group_by", "as_json", "details", "trust",
}  # fmt: skip
"""The options that change no record. To resume a run, all others must stay as they were."""
_FLAGS = {"id_column": "--id", "alternatives": "-n", "options": "--option"}
"""The options that are not spelt like their keys."""
_SUBJECTS = {
    **dict.fromkeys(("target", "depth"), "model"),
    **dict.fromkeys(
        ("encoding", "sheet", "id_column", "drop", "categorical", "missing", "decimal"), "data"
    ),
}
"""For the message that a run differs from the interrupted one: what each option is about.

All others are about the question.
"""


def explain_table(explainer: TableExplainer, request: Request, arguments: Arguments) -> Exit:
    """Answers the request for the rows of `--rows`, and returns the exit code."""
    run = _TableRun(explainer, request, arguments)
    path = arguments["output"]
    is_file = path is not None and (path.is_file() or not path.exists())
    if arguments["resume"] and not is_file:
        raise InputError("--resume needs the file that the interrupted run had as its --output")
    try:
        if is_file:
            run.to_file(path)
        elif path:
            run.to_device(path)
        else:
            run.to_console()
    except KeyboardInterrupt:
        run.print_summary()
        return Exit.INTERRUPTED
    run.print_summary()
    if arguments["report"]:
        write_file(arguments["report"], run.report.page())
    for status, code in _EXIT_BY_STATUS.items():
        if run.report.summary.statuses[status]:
            return code
    return Exit.TIME_RAN_OUT if run.unchecked else Exit.OK


class _TableRun:
    """One run over many rows, which adds each record to a report as it passes."""

    def __init__(self, explainer: TableExplainer, request: Request, arguments: Arguments) -> None:
        self._explainer, self._request, self._arguments = explainer, request, arguments
        self._rows = _row_numbers(arguments["rows"], explainer.schema.size)
        explainer.records(request, (), 1)  # A mistake in the question is refused at once.
        self.report = TableReport(explainer, request, arguments)
        self.unchecked = 0
        """How many answers had no time left for their cross-check."""

    def to_console(self) -> None:
        """Prints a line for each record."""
        as_json = self._arguments["as_json"]
        with progress_bar("Explaining", len(self._rows)) as step:
            for record in self._records(self._rows, step):
                line = (
                    json.dumps(record)
                    if as_json
                    else words.line(record, self.report.outcome_boundaries)
                )
                print(line, flush=True)

    def to_device(self, path: Path) -> None:
        """Writes the records to a pipe or a device, which can be neither replaced nor resumed."""
        writer = writer_for(path, self._explainer.schema.names, self.report.basis)
        records = self._records(self._rows, lambda: None)
        with file_errors("write", path), path.open("wb") as file:
            if writer:
                writer(file, list(records))
                return
            for record in records:
                file.write(json.dumps(record).encode() + b"\n")
                file.flush()

    def to_file(self, path: Path) -> None:
        """Writes the records to a file, by way of a journal from which a run can be resumed."""
        writer = writer_for(path, self._explainer.schema.names, self.report.basis)
        journal = Journal(path)
        with journal.opened(self._fingerprint(), self._arguments["resume"]):
            rows_left = journal.rewind(self._rows, self._request.alternatives or 1)
            done = len(self._rows) - len(rows_left)
            if done:
                warn(f"Resuming: {done:,} of {len(self._rows):,} rows are done.")
            try:
                for record in journal:
                    self._count(record)
                with progress_bar("Explaining", len(rows_left)) as step:
                    for record in self._records(rows_left, step):
                        journal.add(record)
                journal.finish(writer)
            except BaseException:
                warn(f"The rows so far are in {journal.path}. To go on, add --resume.")
                raise

    def print_summary(self) -> None:
        """Prints how the rows so far came out."""
        self.report.print(console(stderr=True))
        if self.unchecked:
            warn(f"The time ran out before {self.unchecked} of the answers could be cross-checked.")

    def _records(self, rows: Iterable[int], step: Callable[[], object]) -> Iterator[Record]:
        """Yields the records of these rows, and calls `step` once for each row."""
        for record in self._explainer.records(self._request, rows, self._arguments["jobs"]):
            record |= {"outcome": words.outcome(record), "changes_text": words.changes(record)}
            yield record
            self._count(record)
            if record.get("alternative", 1) == 1:
                step()

    def _count(self, record: Record) -> None:
        """Adds a record to the figures of the summary."""
        self.report.add(record)
        self.unchecked += is_unchecked(record.get("notes", ()))

    def _fingerprint(self) -> dict[str, str]:
        """Returns all that must stay the same to resume this run. Messages quote the keys."""
        arguments = self._arguments
        policy_files = [arguments["policy"], *self._explainer.policy.model_files]
        fingerprint = {
            "the version of contrastive": version("contrastive-explain"),
            "the model": digest_of(arguments["model"]),
            "the policy": "".join(map(digest_of, policy_files)),
            "the command": "advise" if arguments["advises"] else "explain",
            "the data": self._explainer.digest,
            "the version of scikit-learn": "" if arguments["model"] else version("scikit-learn"),
        }
        for key, value in sorted({**arguments, "rows": self._rows}.items()):
            if key not in {*_MAY_DIFFER, "model", "data", "policy", "advises"}:
                flag = _FLAGS.get(key, f"--{key.replace('_', '-')}")
                fingerprint[f"the {_SUBJECTS.get(key, 'question')} ({flag})"] = repr(value)
        return fingerprint


def _row_numbers(text: str, count: int) -> range:
    """Returns the positions that `--rows` asks for, in a table of `count` rows."""
    try:
        start, stop = ("", "") if text == "all" else text.split(":")
        rows = range(int(start or 0), int(stop or count))
    except ValueError:
        raise InputError(f"--rows takes 'all' or a range such as 0:100, not {text!r}") from None
    if not 0 <= rows.start < rows.stop <= count:
        raise InputError(f"--rows {text} is out of range: the rows are 0:{count}")
    return rows
