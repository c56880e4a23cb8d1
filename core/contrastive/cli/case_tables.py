"""Runs `why` and `check` on a table of cases: prints or writes each row's answer, then a summary.

A *record* is the JSON form of a row's answer. `arguments` has the command's options, by name.
"""

import json
from collections.abc import Callable, Iterator
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

from contrastive.cli.common import Exit, warn
from contrastive.console import progress_bar
from contrastive.extension.registry import DISTRIBUTION
from contrastive.grids.output import Basis, OutputTable, table_writer
from contrastive.ir.result import Status
from contrastive.rulesets.batch import cells, lines
from contrastive.rulesets.batch.questions import Record
from contrastive.rulesets.batch.records import Records
from contrastive.rulesets.batch.summary import ERROR, FAILED, Summary
from contrastive.textfiles import replacing, write_file


def show_records(records: Records, arguments: dict[str, Any]) -> Exit:
    """Puts out the records and their summary, and returns the exit code."""
    summary = records.summary
    try:
        with progress_bar("Answering", records.count or 0) as step:
            counted_records = _with_progress(records, step)
            if arguments["output"]:
                _write(arguments["output"], records, counted_records, arguments)
            else:
                as_line = json.dumps if arguments["as_json"] else lines.line
                for record in counted_records:
                    print(as_line(record), flush=True)
    except KeyboardInterrupt:
        warn(f"Interrupted, so no file is written. So far:\n{summary}")
        return Exit.INTERRUPTED
    warn(str(summary))
    if arguments["report"]:
        from contrastive.report import page  # Only a report needs Jinja.

        card = summary.card({"Cases": str(arguments["case"])})
        write_file(arguments["report"], page(summary.title, [card]))
    return _exit_code(summary)


def _with_progress(records: Records, step: Callable[[], None]) -> Iterator[Record]:
    """Yields the records, and calls `step` after each."""
    for record in records:
        yield record
        step()


def _write(
    path: Path, records: Records, counted_records: Iterator[Record], arguments: dict[str, Any]
) -> None:
    """Writes the records in the format of the file's suffix. It replaces the file at the end."""
    types = cells.column_types(records.question, has_id=arguments["id_column"] is not None)
    write_table = table_writer(path, len(types))
    with replacing(path) as file:
        if write_table is None:
            _write_json_lines(file, counted_records)
            return
        table = OutputTable(
            types,
            rows=(cells.cells(record, types) for record in counted_records),
            main=types.keys() - cells.FOLDED,
            widths=cells.WIDTHS,
            basis=lambda: _basis(records.summary, arguments),
        )
        write_table(file, table)


def _write_json_lines(file: BinaryIO, records: Iterator[Record]) -> None:
    """Writes a line of JSON for each record."""
    for record in records:
        file.write(json.dumps(record).encode() + b"\n")


def _basis(summary: Summary, arguments: dict[str, Any]) -> Basis:
    """Returns what a workbook's answers rest on: the files, the question and the summary."""
    question = [
        ("Rules", arguments["rules"]),
        ("Cases", str(arguments["case"])),
        ("Foil", ", ".join(arguments.get("foil", ()))),
        *(("Set for all rows", f"{name} = {value}") for name, value in arguments["values"].items()),
        *(("Note", note) for note in summary.notes),
        ("Made", f"{date.today().isoformat()}, by contrastive {version(DISTRIBUTION)}"),
    ]
    counts = [(section.heading, line) for section in summary.sections() for line in section.lines]
    return {"Question": question, "Summary": counts}


def _exit_code(summary: Summary) -> Exit:
    """Returns the exit code for the worst that happened to any row."""
    statuses = summary.statuses
    if statuses[FAILED]:
        return Exit.FAILED
    if statuses[ERROR]:
        return Exit.BAD_INPUT
    if statuses[Status.FEASIBLE] or statuses[Status.UNKNOWN] or summary.unchecked:
        return Exit.TIME_RAN_OUT
    return Exit.UNSOLVABLE if summary.invalid or summary.no_outcome else Exit.OK
