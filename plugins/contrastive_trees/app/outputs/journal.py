"""Lets `explain --rows`, which answers many rows of a table, resume after an interruption.

Each *record*, the JSON form of a row's answer, goes to disk as it comes. The output is made from
them once all rows are done.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from contrastive import InputError
from contrastive.textfiles import check_writable, file_errors, replacing, write_file
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.files import Writer

Fingerprint = Mapping[str, str]
"""All that decides a run's records, such as `{"the model": its hash}`. Messages quote the keys."""


class Journal:
    """The records of a run so far, from which an interrupted run resumes.

    They are JSON Lines in `OUTPUT.partial`, and `OUTPUT.resume` says which run they belong to.
    """

    def __init__(self, output: Path) -> None:
        self._output = output.resolve() if output.is_symlink() else output
        self.path = self._output.with_name(f"{self._output.name}.partial")
        self._run_path = self._output.with_name(f"{self._output.name}.resume")
        self._file: BinaryIO
        for path in (self.path, self._run_path):
            check_writable(path, "--output")

    @contextmanager
    def opened(self, run: Fingerprint, resume: bool) -> Iterator[None]:
        """Opens and locks the journal. Raises InputError rather than mix or lose a run's rows.

        With `resume`, it continues the journal of an interrupted run.
        """
        if resume and self._output.exists() and not self.path.exists():
            raise InputError(
                f"there is no interrupted run of {self._output} to resume; "
                "leave out --resume to replace the file"
            )
        with file_errors("write", self.path), self.path.open("ab") as self._file:
            self._lock()
            if not self._file.tell():
                if self._output.exists():  # The rows of a private file stay private.
                    self.path.chmod(self._output.stat().st_mode | 0o600)
                write_file(self._run_path, json.dumps(run, indent=1))
            elif resume:
                self._check_same(run)
            else:
                raise InputError(
                    f"{self.path} holds an interrupted run; "
                    "pass --resume to go on with it, or delete it to start again"
                )
            yield

    def rewind(self, rows: range, per_row: int) -> range:
        """Cuts off what follows the last complete row, and returns the rows that remain.

        A row has up to `per_row` records, one for each alternative answer. It is complete when it
        has them all, or when the next row has begun.
        """
        rows_done = bytes_kept = bytes_read = 0
        with self.path.open("rb") as file:
            for line in file:
                try:
                    record = json.loads(line)
                    row, rank = record["row"], record.get("alternative", per_row)
                except (ValueError, KeyError, TypeError):
                    break
                # The next row has begun, so the one before it has no more alternatives.
                if bytes_read > bytes_kept and row == rows.start + rows_done + 1:
                    rows_done, bytes_kept = rows_done + 1, bytes_read
                if not line.endswith(b"\n") or row != rows.start + rows_done:
                    break
                bytes_read += len(line)
                if rank == per_row:
                    rows_done, bytes_kept = rows_done + 1, bytes_read
        self._file.truncate(bytes_kept)
        return rows[rows_done:]

    def add(self, record: Record) -> None:
        """Appends a record, and flushes it so that it outlives the process."""
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()

    def __iter__(self) -> Iterator[Record]:
        """Yields the records so far."""
        with self.path.open("rb") as file:
            yield from map(json.loads, file)

    def finish(self, writer: Writer | None) -> None:
        """Replaces the output in one step, and deletes the journal. No writer means JSON Lines."""
        with replacing(self._output) as file:
            if writer:
                writer(file, self)
            else:
                with self.path.open("rb") as lines:
                    file.writelines(lines)
        with file_errors("write", self.path):
            self._file.close()
            self.path.unlink()
            self._run_path.unlink(missing_ok=True)

    def _lock(self) -> None:
        """Raises InputError if another process has the journal open."""
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is writing {self._output}") from None

    def _check_same(self, run: Fingerprint) -> None:
        """Raises InputError unless the journal's records are those of this run."""
        fix = f"delete {self.path} to start again"
        try:
            earlier = dict(json.loads(self._run_path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"cannot resume: {self._run_path} is missing or damaged; {fix}"
            ) from None
        if differing := [part for part in run if earlier.get(part) != run[part]]:
            raise InputError(
                f"cannot resume: the interrupted run differs in {' and '.join(differing)}; "
                f"repeat its command, or {fix}"
            )
