"""`contrastive explain --rows`: records written as rows finish, and a summary."""

import csv
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from contrastive import report
from contrastive.cli.common import Exit, warn
from contrastive.console import console, plain, progress_bar, table
from contrastive.textfiles import file_errors, printable, write_file
from contrastive_trees.answers.narration import score_text
from contrastive_trees.batch import Record
from contrastive_trees.cells.bounds import value_text
from contrastive_trees.cli.inputs import row_numbers
from contrastive_trees.cli.settings import Arguments
from contrastive_trees.explainer import Explainer
from contrastive_trees.questions.request import Request
from contrastive_trees.questions.running import is_unchecked
from contrastive_trees.reports.summary import Summary

_REPORTED_ROWS = 200
_CSV_KEYS = ("row", "status", "predicted", "foil", "size", "shared_size", "lower_bound", "seconds")
_CSV_TEXTS = ("changed", "because", "instead", "shared", "cause")
_CSV_MORE = ("alternative", "score", "example_score", "cost")
_EXITS = {"failed": Exit.FAILED, "error": Exit.BAD_INPUT}
_EXITS |= {"feasible": Exit.TIME_RAN_OUT, "unknown": Exit.TIME_RAN_OUT}


def explain_table(explainer: Explainer, request: Request, arguments: Arguments) -> Exit:
    rows = row_numbers(arguments["rows"], explainer.schema.size)
    records = explainer.records(request, rows, arguments["jobs"])
    summary, path, code = Summary(), arguments["output"], None
    lines: list[str] = []
    unchecked = 0
    try:
        with progress_bar("Explaining", len(rows)) as step, _opened(path) as file:
            if path and path.suffix.lower() == ".csv":
                write = _csv_writer(file, explainer.schema.names)
            else:
                form = json.dumps if path or arguments["as_json"] else _line
                write = lambda record: print(form(record), file=file)  # noqa: E731
            for record in records:
                write(record)
                file.flush()
                summary.add(record)
                unchecked += is_unchecked(record.get("notes", ()))
                if len(lines) < _REPORTED_ROWS:
                    lines.append(_line(record))
                if record.get("alternative", 1) == 1:
                    step()
    except KeyboardInterrupt:
        code = Exit.INTERRUPTED
    out = console(stderr=True)
    out.print(plain(summary.sentence(), "bold"))
    if unchecked:
        warn(f"The time ran out before {unchecked} of the answers could be cross-checked.")
    if summary.changes:
        out.print(table(("feature", "changes in", "of the best answers"), summary.ranking()))
    if arguments["report"] and not code:
        title = "What would change the model's predictions?"
        card = report.render(
            "table.html",
            "contrastive_trees",
            title=title,
            summary=summary,
            ranking=summary.ranking(),
            lines=lines,
        )
        write_file(arguments["report"], report.page(title, [card]))
    otherwise = Exit.TIME_RAN_OUT if unchecked else Exit.OK
    return code or next(
        (_EXITS[status] for status in _EXITS if summary.statuses[status]), otherwise
    )


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    """An existing file is replaced only when the run is whole."""
    if path is None:
        yield sys.stdout
        return
    target = path.resolve() if path.is_file() else path
    draft = target.with_name(f"{target.name}.{os.getpid()}.partial") if path.is_file() else path
    with file_errors("write", draft):
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
        except BaseException:
            if draft.is_file():
                warn(f"The rows so far are in {draft}.")
            raise
        if draft != target:
            draft.chmod(target.stat().st_mode)
            draft.replace(target)


def _conditions(record: Record, part: str) -> str:
    return "; ".join(
        each["text"] for each in record.get("conditions") or () if each["part"] == part
    )


def _line(record: Record) -> str:
    if not record.get("conditions"):
        return printable(
            f"row {record['row']}: {record['status']}: {record.get('cause', 'no conditions')}"
        )
    if record["kind"] == "separator":
        return printable(
            f"row {record['row']}: {_conditions(record, 'theta')} ({record['status']})"
        )
    foil = "the score's range" if record["score_range"] else record["foil"]
    edges = [end for end in record["score_range"] or [record["threshold"]] if end is not None]
    own, other = (score_text(record[key], edges) for key in ("score", "example_score"))
    scores, predicted = f"score {own} → {other}", record["predicted"]
    is_number = isinstance(predicted, float) and predicted == record["score"]
    return printable(
        f"row {record['row']}: {own if is_number else predicted} → {foil} "
        f"if {_conditions(record, 'theta_prime')} ({scores}, {record['status']})"
    )


def _csv_writer(file: TextIO, names: list[Any]) -> Callable[[Record], object]:
    writer = csv.writer(file)
    writer.writerow(
        map(_inert, [*_CSV_KEYS, *_CSV_TEXTS, *_CSV_MORE, *(f"example: {name}" for name in names)])
    )

    def write(record: Record) -> None:
        example = record.get("example") or {}
        changed = "; ".join(map(value_text, record.get("changed_features") or ()))
        texts = (_conditions(record, part) for part in ("theta", "theta_prime", "chi"))
        cells = [
            *map(record.get, _CSV_KEYS),
            changed,
            *texts,
            record.get("cause"),
            *map(record.get, _CSV_MORE),
        ]
        writer.writerow(map(_inert, [*cells, *map(example.get, names)]))

    return write


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
