"""Answers a question for each row of a table, a batch at a time.

A *record* is the JSON form of a row's answer, with the keys that name the row. A row that cannot be
answered gets a record with a `cause`, and the run goes on.
"""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from contrastive.errors import BackendError, InputError
from contrastive.ir.result import FORMAT
from contrastive.rulesets.batch.files import file_table
from contrastive.rulesets.batch.questions import DirectAnswer, Record, RowQuestion
from contrastive.rulesets.batch.rows import CaseRow, CaseTable, Reading, frame_table, iterable_table
from contrastive.rulesets.batch.summary import ERROR, FAILED, Summary
from contrastive.rulesets.cases import Case, CaseSource, read_case

_Attempt = DirectAnswer | InputError | BackendError | None
"""What the direct searches make of a case. None leaves it to the backends."""
_LEAST_ROWS = 16
_MOST_ROWS = 1024
_MOST_VALUES = 2**19
"""How many values the cases of one batch may have in all."""
_BATCH_SECONDS = 0.5
"""How long a batch should take, so that records arrive steadily."""


class Records(Iterator[Record]):
    """The records of a table's rows, in order. Rows are read and answered as it is iterated."""

    def __init__(self, question: RowQuestion, table: CaseTable) -> None:
        self.question = question
        self.count = table.row_count
        """How many rows there are, if that is known."""
        self.summary = Summary(question, table.notes)
        """The counts of the records so far."""
        self._records = self._all_records(table.rows)

    def __next__(self) -> Record:
        record = next(self._records)
        self.summary.add(record)
        return record

    def _all_records(self, rows: Iterator[CaseRow]) -> Iterator[Record]:
        """Yields the records, from batches that grow while they are quick."""
        size = _LEAST_ROWS
        most_rows = min(_MOST_VALUES // (len(self.question.book.names) + 1) + 1, _MOST_ROWS)
        while batch := list(islice(rows, size)):
            started = time.monotonic()
            direct_answers = self._direct_answers(
                [case for _, case in batch if isinstance(case, Case)]
            )
            is_quick = time.monotonic() - started < _BATCH_SECONDS
            size = min(2 * size, most_rows) if is_quick else max(size // 2, _LEAST_ROWS)
            for head, case in batch:
                if isinstance(case, InputError):
                    yield head | _fault_record(case)
                else:
                    yield head | self._record(case, next(direct_answers))

    def _direct_answers(self, cases: list[Case]) -> Iterator[_Attempt]:
        """Returns for each case its direct answer, the error of that search, or None."""
        try:
            answers = self.question.direct_answers(cases)
        except (InputError, BackendError) as error:
            if len(cases) == 1:
                return iter([error])
            # One case must not fail the others, so each is tried alone.
            return (next(self._direct_answers([case])) for case in cases)
        return map(answers.get, range(len(cases)))

    def _record(self, case: Case, direct_answer: _Attempt) -> Record:
        """Returns the record of a case."""
        if isinstance(direct_answer, InputError | BackendError):
            return _fault_record(direct_answer)
        try:
            return self.question.record(case, direct_answer)
        except (InputError, BackendError) as error:
            return _fault_record(error)


def _fault_record(error: InputError | BackendError) -> Record:
    """Returns the record of a row that has no answer."""
    return {
        "format": FORMAT,
        "status": ERROR if isinstance(error, InputError) else FAILED,
        "assumptions": [],
        "checked_by": [],
        "changes": None,
        "cause": str(error),
    }


def records_of(
    question: RowQuestion,
    rows: Any,
    values: CaseSource,
    id_column: str | None,
    sheet: str | None,
    decimal: str | None,
) -> Records:
    """Returns the records for a file, a DataFrame or some cases. `values` replace their own."""
    common_values = read_case(question.book, values, is_partial=True).values
    reading = Reading(question.book, common_values, question.is_partial, id_column)
    if isinstance(rows, str | PathLike):
        return Records(question, file_table(reading, Path(rows), sheet, decimal))
    if sheet is not None or decimal is not None:
        raise InputError("'sheet' and 'decimal' say how to read a file, and these rows are none")
    if hasattr(rows, "itertuples"):
        return Records(question, frame_table(reading, rows))
    if not isinstance(rows, Iterable) or hasattr(rows, "items"):
        raise InputError(f"the rows are a file, a DataFrame or a list of cases, not {rows!r:.60}")
    return Records(question, iterable_table(reading, rows))
