"""Keeps each record on disk as it comes, and makes the output from them when the run is whole."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from contrastive import InputError
from contrastive.textfiles import check_writable, file_errors, replacing, write_file
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.columns import Columns
from contrastive_trees.app.outputs.files import Writer

Run = Mapping[str, str]
"""All that decides the records, each part under the words for it."""


class Journal:
    def __init__(self, output: Path) -> None:
        self._output = output.resolve() if output.is_symlink() else output
        self.path, self._about = (
            self._output.with_name(f"{self._output.name}.{end}") for end in ("partial", "resume")
        )
        self._file: BinaryIO
        for path in (self.path, self._about):
            check_writable(path, "--output")

    @contextmanager
    def opened(self, run: Run, resume: bool) -> Iterator[None]:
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
                write_file(self._about, json.dumps(run, indent=1))
            elif resume:
                self._check_same(run)
            else:
                raise InputError(
                    f"{self.path} holds an interrupted run; "
                    "pass --resume to go on with it, or delete it to start again"
                )
            yield

    def rewind(self, rows: range, per_row: int) -> range:
        """Cut off what follows the last whole row, and return the rows that remain."""
        done = end = size = 0
        with self.path.open("rb") as file:
            for line in file:
                try:
                    record = json.loads(line)
                    row, rank = record["row"], record.get("alternative", per_row)
                except (ValueError, KeyError, TypeError):
                    break
                if size > end and row == rows.start + done + 1:  # There was no more alternative.
                    done, end = done + 1, size
                if not line.endswith(b"\n") or row != rows.start + done:
                    break
                size += len(line)
                if rank == per_row:
                    done, end = done + 1, size
        self._file.truncate(end)
        return rows[done:]

    def add(self, record: Record) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()

    def __iter__(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            yield from map(json.loads, file)

    def finish(self, writer: Writer | None, features: Iterable[Any]) -> None:
        """Replace the output in one step."""
        with replacing(self._output) as file:
            if writer:
                columns = Columns(self, features)
                writer(file, columns, self)
            else:
                with self.path.open("rb") as lines:
                    file.writelines(lines)
        with file_errors("write", self.path):
            self._file.close()
            self.path.unlink()
            self._about.unlink(missing_ok=True)

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is writing {self._output}") from None

    def _check_same(self, run: Run) -> None:
        fix = f"delete {self.path} to start again"
        try:
            earlier = dict(json.loads(self._about.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(f"cannot resume: {self._about} is missing or damaged; {fix}") from None
        if differing := [part for part in run if earlier.get(part) != run[part]]:
            raise InputError(
                f"cannot resume: the interrupted run differs in {' and '.join(differing)}; "
                f"repeat its command, or {fix}"
            )
