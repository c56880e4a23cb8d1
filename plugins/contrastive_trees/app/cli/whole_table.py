"""`contrastive explain --rows`: records kept as rows finish, and a summary."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from contrastive import InputError
from contrastive.cli.common import Exit, warn
from contrastive.console import console, progress_bar
from contrastive.textfiles import file_errors, write_file
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.cli.fingerprint import fingerprint
from contrastive_trees.app.cli.inputs import row_numbers
from contrastive_trees.app.outputs import words
from contrastive_trees.app.outputs.columns import Columns
from contrastive_trees.app.outputs.files import writer_for
from contrastive_trees.app.outputs.journal import Journal
from contrastive_trees.app.reports.provenance import Arguments, TableExplainer
from contrastive_trees.app.reports.table import TableReport
from contrastive_trees.questions.request import Request
from contrastive_trees.questions.running import is_unchecked

_EXITS = {"failed": Exit.FAILED, "error": Exit.BAD_INPUT}
_EXITS |= {"feasible": Exit.TIME_RAN_OUT, "unknown": Exit.TIME_RAN_OUT}


def explain_table(explainer: TableExplainer, request: Request, arguments: Arguments) -> Exit:
    run, path, code = _Run(explainer, request, arguments), arguments["output"], None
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
        code = Exit.INTERRUPTED
    run.report.print(console(stderr=True))
    if run.unchecked:
        warn(f"The time ran out before {run.unchecked} of the answers could be cross-checked.")
    if arguments["report"] and not code:
        write_file(arguments["report"], run.report.page())
    statuses = run.report.summary.statuses
    otherwise = Exit.TIME_RAN_OUT if run.unchecked else Exit.OK
    return code or next((_EXITS[status] for status in _EXITS if statuses[status]), otherwise)


class _Run:
    def __init__(self, explainer: TableExplainer, request: Request, arguments: Arguments) -> None:
        self._explainer, self._request, self._arguments = explainer, request, arguments
        self._rows = row_numbers(arguments["rows"], explainer.schema.size)
        explainer.records(request, (), 1)  # A mistake in the question is refused at once.
        self.report = TableReport(explainer, request, arguments, explainer.groups)
        self.unchecked = 0

    def to_console(self) -> None:
        as_json, edges = self._arguments["as_json"], self.report.edges
        with progress_bar("Explaining", len(self._rows)) as step:
            for record in self._records(self._rows, step):
                print(json.dumps(record) if as_json else words.line(record, edges), flush=True)

    def to_device(self, path: Path) -> None:
        """A pipe or a device can be neither replaced nor resumed."""
        names = self._explainer.schema.names
        writer = writer_for(path, len(names), self.report.basis)
        records = self._records(self._rows, lambda: None)
        with file_errors("write", path), path.open("wb") as file:
            if writer:
                columns = Columns(every := list(records), names)
                writer(file, columns, every)
                return
            for record in records:
                file.write(json.dumps(record).encode() + b"\n")
                file.flush()

    def to_file(self, path: Path) -> None:
        names = self._explainer.schema.names
        writer, journal = writer_for(path, len(names), self.report.basis), Journal(path)
        run = fingerprint(self._explainer, self._arguments, self._rows)
        with journal.opened(run, self._arguments["resume"]):
            rows = journal.rewind(self._rows, self._request.alternatives or 1)
            if done := len(self._rows) - len(rows):
                warn(f"Resuming: {done:,} of {len(self._rows):,} rows are done.")
            try:
                for record in journal:
                    self._count(record)
                with progress_bar("Explaining", len(rows)) as step:
                    for record in self._records(rows, step):
                        journal.add(record)
                journal.finish(writer, names)
            except BaseException:
                warn(f"The rows so far are in {journal.path}. To go on, add --resume.")
                raise

    def _records(self, rows: Iterable[int], step: Callable[[], object]) -> Iterator[Record]:
        for record in self._explainer.records(self._request, rows, self._arguments["jobs"]):
            record |= {"outcome": words.outcome(record), "changes": words.changes(record)}
            yield record
            self._count(record)
            if record.get("alternative", 1) == 1:
                step()

    def _count(self, record: Record) -> None:
        self.report.add(record)
        self.unchecked += is_unchecked(record.get("notes", ()))
