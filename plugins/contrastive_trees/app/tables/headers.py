"""Finds the header of a table of data below any title, and checks the rows against it.

Rows are lists of texts as in the file, and none is empty. `needed` has the names of the columns
that a model uses, or is None if there is no model or it has no names.
"""

from collections import Counter
from pathlib import Path

from contrastive import InputError
from contrastive.grids.numerals import NUMBER
from contrastive_trees.spelling import folded_name, tidy

_MOST_TITLE_ROWS = 50


def title_length(rows: list[list[str]], needed: set[str] | None) -> int:
    """Returns how many rows stand above the header. That is 0 unless the header is unmistakable."""
    candidates = [list(map(tidy, row)) for row in rows[:_MOST_TITLE_ROWS]]
    for index, row in enumerate(candidates):
        if _names_all(row, needed):
            return index
    width = _usual_width(rows)
    filled_columns = sum(_is_filled(rows, position) for position in range(width))
    # A row of a title may fill half of the columns, or two of them if that is not all.
    widest_title = max(filled_columns / 2, min(filled_columns - 1, 2))
    for index, row in enumerate(candidates):
        if len(row) == width and not _leaves_column_unnamed(row, rows[index:]):
            is_header_below_title = index > 0 and not _could_be_data(row, rows[index + 1 :])
            return index if is_header_below_title else 0
        if sum(map(bool, row)) > widest_title:
            break
    return 0


def column_names(
    path: Path, lines: list[int], rows: list[list[str]], needed: set[str] | None
) -> list[str]:
    """Returns the names in the first row. Raises InputError if it is no header of the others."""
    header = list(map(tidy, rows[0]))
    place = f"{path}:{lines[0]}"
    width = _usual_width(rows)
    fits_model = _names_all(header, needed)
    if len(header) != width or (not fits_model and _leaves_column_unnamed(header, rows)):
        raise InputError(
            f"{place}: the header names {sum(map(bool, header))} columns, but rows have {width}; "
            "name every column, and remove what stands above the header"
        )
    if width < 2 and not fits_model:
        raise InputError(f"{place}: found one column; separate them by commas, semicolons or tabs")
    for line, row in zip(lines[1:], rows[1:], strict=True):
        if len(row) != width:
            raise InputError(f"{path}:{line}: {len(row)} fields, but the header has {width}")
        if all(map(str.__eq__, map(tidy, row), header)):
            raise InputError(f"{path}:{line}: the header is repeated here; remove this line")
    is_mostly_numbers = sum(map(_is_number, header)) > width / 2
    if is_mostly_numbers and not fits_model and not _has_array_column_names(header):
        raise InputError(f"{place}: these are values; the first line must name the columns")
    return _distinct_names(place, header, needed)


def _distinct_names(place: str, header: list[str], needed: set[str] | None) -> list[str]:
    """Returns the names, with a second `a` as `a.1`. A needed name must not be repeated."""
    needed_names = set(map(folded_name, needed or ()))
    taken = set(header)
    uses = Counter[str]()
    names = []
    for name in header:
        if name and uses[name]:
            if needed is None or folded_name(name) in needed_names:
                raise InputError(f"{place}: there are two columns named {name!r}")
            while f"{name}.{uses[name]}" in taken:
                uses[name] += 1
            names.append(f"{name}.{uses[name]}")
        else:
            names.append(name)
        uses[name] += 1
    return names


def _usual_width(rows: list[list[str]]) -> int:
    """Returns the commonest length of the rows that have several cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _names_all(row: list[str], needed: set[str] | None) -> bool:
    """Whether some columns are needed, and the row names them all."""
    return bool(needed and set(map(folded_name, needed)) <= set(map(folded_name, row)))


def _is_filled(rows: list[list[str]], position: int) -> bool:
    """Whether any row has a text in this column."""
    return any(row[position].strip() for row in rows if position < len(row))


def _leaves_column_unnamed(header: list[str], rows: list[list[str]]) -> bool:
    """Whether a filled column has no name. The first needs none, as it may hold row labels."""
    unnamed = [position for position in range(1, len(header)) if not header[position]]
    return any(_is_filled(rows, position) for position in unnamed)


def _could_be_data(row: list[str], rows_below: list[list[str]]) -> bool:
    """Whether a row has a number above a number, or a text that recurs in its column."""
    if _has_array_column_names(row):
        return False
    for position, text in enumerate(row):
        column = (tidy(below[position]) for below in rows_below if position < len(below))
        recurs = any(map(_is_number, column)) if _is_number(text) else text in column
        if text and recurs:
            return True
    return False


def _is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text.replace(",", ".")))


def _has_array_column_names(row: list[str]) -> bool:
    """Whether a row's numbers are 0, 1, 2 and so on, as pandas names the columns of an array."""
    numbers = list(filter(_is_number, row))
    return len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
