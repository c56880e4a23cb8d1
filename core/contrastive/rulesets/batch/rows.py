"""Turns the rows of a table into cases: those of a DataFrame, or of any iterable of single cases.

`files.py` does that for CSV and Excel, with the same matching of columns to variables.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple
from unicodedata import normalize

from contrastive.errors import InputError, listed, nearest, unknown
from contrastive.logic.configuration import with_and_without_prefix
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import (
    Case,
    Values,
    is_missing,
    notes_on_unnamed,
    read_case,
    read_value,
)

_REMEMBERED_CELLS = 2**16
"""How many distinct cells are kept with their values, in all columns together."""
_MISSPELLING = 0.8
"""How like a flag's name an unread column must be, to be taken for a misspelling of it."""


class CaseRow(NamedTuple):
    """One row of a table: its case, or else why it cannot be read."""

    head: dict[str, Any]
    """The keys that name the row in its record: `row`, and maybe `id` and `line`."""
    case: Case | InputError


class CaseTable(NamedTuple):
    """The rows of a table, which are read as they are iterated."""

    rows: Iterator[CaseRow]
    row_count: int | None = None
    notes: Sequence[str] = ()
    """What the user should know about how the columns were read."""


class Reading(NamedTuple):
    """What is asked of every row of a table."""

    book: Rulebook
    values: Values
    """The values that replace those of each row."""
    is_partial: bool
    id_column: str | None


def folded_name(name: object) -> str:
    """Returns a column's name in a form that ignores case, spaces, `_` and `-`."""
    text = normalize("NFKC", str(name)).casefold()
    return "".join(sign for sign in text if sign.isprintable() and sign not in " _-")


class Columns:
    """The columns of a table, matched with the variables of a rulebook.

    Making one raises InputError if a variable has no column, or two.
    """

    def __init__(self, reading: Reading, header: Sequence[object]) -> None:
        self._reading = reading
        book = reading.book
        names = [str(name).strip() for name in header]
        self.positions = _positions(book.input_names, names)
        """The position of each variable's column, unless all rows are given one value for it."""
        self.id_position = None
        if reading.id_column is not None:
            self.id_position = _positions([reading.id_column], names).get(reading.id_column)
            if self.id_position is None:
                raise unknown("column", reading.id_column, filter(None, names))
        read = {*self.positions.values(), self.id_position}
        unread = [name for position, name in enumerate(names) if name and position not in read]
        self.notes = self._check_absent(unread)
        if unread:
            self.notes.append(f"no rule reads these columns: {listed(unread)}")
        for name in reading.values:
            self.positions.pop(name, None)
        self._defaults: Values = {}
        if not reading.is_partial:
            self._defaults = {name: name in book.on_by_default for name in book.names}

    def _check_absent(self, unread: list[str]) -> list[str]:
        """Returns a note on the variables that have no column, or raises InputError for them."""
        book, values, is_partial, _ = self._reading
        given = self.positions.keys() | values.keys()
        absent = [name for name in book.input_names if name not in given]
        if not self.positions:
            raise InputError(
                f"no column is named after a variable, such as {listed(absent or book.names)}"
            )
        for column in unread:
            meant = nearest(column, absent, _MISSPELLING)
            if meant is not None and not book.knows(column) and not book.is_unused(column):
                raise InputError(f"there is no column {meant!r}; if {column!r} is meant, rename it")
        if not absent:
            return []
        if is_partial:
            return [f"these have no column, and are open: {listed(absent)}"]
        needed = [name for name in absent if name in book.axes]
        if needed:
            raise InputError(
                f"there is no column for {listed(needed)}; add it, or give all rows one value "
                "with --set"
            )
        return [f"these flags have no column, and keep their default: {listed(absent)}"]

    def reader(
        self, read_cell: Callable[[str, Any], Any]
    ) -> Callable[[Sequence[Any]], Case | InputError]:
        """Returns a function from a row's cells to its case, or to the error that is in the way.

        `read_cell` gives the value of a variable's cell, or None if that is empty.
        """
        book, common_values, is_partial, _ = self._reading
        remembered = lru_cache(maxsize=_REMEMBERED_CELLS // (len(self.positions) + 1), typed=True)
        readers = [
            (name, position, remembered(partial(read_cell, name)))
            for name, position in self.positions.items()
        ]
        has_open_lists = any(axis.variable.is_open for axis in book.axes.values())
        nullable = {name for name, axis in book.axes.items() if axis.variable.is_nullable}

        def case_of(cells: Sequence[Any]) -> Case | InputError:
            try:
                values = {name: read(cells[position]) for name, position, read in readers}
            except InputError as error:
                return error
            except TypeError:  # The cache cannot hash a list.
                return InputError("a cell holds several values")
            if None in values.values():
                empty = [name for name in values if values[name] is None and name not in nullable]
                if empty and not is_partial:
                    return InputError(f"the case has no value for {listed(empty)}")
                for name in empty:
                    del values[name]
            values = self._defaults | values | common_values
            if book.computed or book.divisions:
                try:
                    return read_case(book, values, is_partial=is_partial)
                except InputError as error:
                    return error
            return Case(values, notes_on_unnamed(book, values) if has_open_lists else [])

        return case_of


def _positions(wanted: Sequence[str], header: Sequence[str]) -> dict[str, int]:
    """Returns the position of each wanted name's column. An exact spelling goes first."""
    exact_names = set(wanted)
    namesakes = defaultdict(list)
    for name in wanted:
        namesakes[folded_name(name)].append(name)
    positions: dict[str, int] = {}
    for position, column in enumerate(header):
        spellings = filter(
            namesakes.__contains__, map(folded_name, with_and_without_prefix(column))
        )
        meant = [column] if column in exact_names else namesakes.get(next(spellings, ""), [])
        if len(meant) > 1:
            raise InputError(f"the column {column!r} could be any of {listed(meant)}; rename it")
        if meant and positions.setdefault(meant[0], position) != position:
            first = header[positions[meant[0]]]
            raise InputError(f"there are two columns for {meant[0]!r}: {first!r} and {column!r}")
    return positions


def frame_table(reading: Reading, frame: Any) -> CaseTable:
    """Returns the rows of a DataFrame. Without an id column, their ids are its index."""
    columns = Columns(reading, list(frame.columns))

    def read_cell(name: str, cell: Any) -> Any:
        return None if is_missing(cell) else read_value(reading.book.variable(name), _native(cell))

    def rows() -> Iterator[CaseRow]:
        case_of = columns.reader(read_cell)
        for number, (label, *cells) in enumerate(frame.itertuples(name=None)):
            row_id = label if columns.id_position is None else cells[columns.id_position]
            yield CaseRow({"id": _for_json(row_id), "row": number}, case_of(cells))

    return CaseTable(rows(), len(frame), columns.notes)


def iterable_table(reading: Reading, cases: Iterable[Any]) -> CaseTable:
    """Returns a row for each of some cases, in any form that a single question takes."""
    book, values, is_partial, id_column = reading

    def rows() -> Iterator[CaseRow]:
        for number, source in enumerate(cases):
            head: dict[str, Any] = {"row": number}
            if id_column is not None and isinstance(source, Mapping):
                head = {"id": _for_json(source.get(id_column))} | head
                if not book.knows(id_column):
                    source = {name: value for name, value in source.items() if name != id_column}
            case: Case | InputError
            try:
                case = read_case(book, source, values, is_partial=is_partial)
            except InputError as error:
                case = error
            yield CaseRow(head, case)

    return CaseTable(rows())


def _native(value: Any) -> Any:
    """Returns a scalar of NumPy as Python's own, and any other value as it is."""
    return value.item() if hasattr(value, "dtype") else value


def _for_json(label: Any) -> Any:
    """Returns a row's id as JSON can hold it."""
    if isinstance(label, tuple):
        return list(map(_for_json, label))
    if is_missing(label):
        return None
    label = _native(label)
    return label if isinstance(label, int | float | str) else str(label)
