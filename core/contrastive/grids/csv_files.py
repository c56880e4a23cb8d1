"""Splits the text of a CSV file into a `Grid`, after finding its delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from contrastive.errors import InputError
from contrastive.grids.grid import Grid

_DECLARED_DELIMITER = re.compile(r'(\n*)sep=([^"\n])(?=\n)')
"""Excel's own way to name the delimiter, on the first line."""
_LINE = re.compile(".*\n|.+")
_PADDED_QUOTE = re.compile(' +"')
_SAMPLED_CHARACTERS = 2**20
_SAMPLED_ROWS = 50


class CsvRows:
    """The rows of a file's `text`, which has Unix line ends. They are split as they are read.

    The delimiter is the one that a `sep=` line names, or else the one of `delimiters` that splits
    the rows most evenly.
    """

    def __init__(self, path: Path, text: str, delimiters: str = ",;\t") -> None:
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        if declaration := _DECLARED_DELIMITER.match(text):
            blank_lines, delimiter = declaration.groups()
            text = blank_lines + text[declaration.end() :]  # The other lines keep their numbers.
        else:
            # A tab after a comma only aligns columns.
            sample = text[:_SAMPLED_CHARACTERS].replace(",\t", ",")
            delimiter = max(delimiters, key=lambda candidate: _evenness(sample, candidate))
        self.delimiter = delimiter
        self._path = path
        self._text = text
        self._is_padded = _has_padded_quotes(text, delimiter)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Yields each row with the line on which it starts. Raises InputError for broken quotes."""
        reader = csv.reader(
            _lines(self._text),
            delimiter=self.delimiter,
            skipinitialspace=self._is_padded,
            strict=True,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self._path}:{line}: broken CSV: {error}") from None


def read_csv_grid(path: Path, text: str, delimiters: str = ",;\t") -> Grid:
    """Returns all of the `CsvRows` as a grid. Raises InputError for broken quotes."""
    source = CsvRows(path, text, delimiters)
    rows = dict(source)
    width = max(map(len, rows.values()), default=0)
    return Grid(path, rows, range(1, width + 1), source.delimiter)


def _lines(text: str) -> Iterator[str]:
    """Yields the lines of a text. `io.StringIO` would first copy it, at four bytes a character."""
    return (match[0] for match in _LINE.finditer(text))


def _evenness(sample: str, delimiter: str) -> tuple[int, bool, int]:
    """Returns a score for a delimiter, of which the highest wins.

    It is the most rows that it splits into equally many cells. In a tie the comma loses, because
    numbers and names hold it too. After that, more cells win.
    """
    reader = csv.reader(_lines(sample), delimiter=delimiter, skipinitialspace=True)
    rows = islice(filter(None, reader), _SAMPLED_ROWS)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    ranks = [(count, delimiter != ",", width) for width, count in widths.items()]
    return max(ranks, default=(0, False, 0))


def _has_padded_quotes(text: str, delimiter: str) -> bool:
    """Whether spaces stand before some opening quote. Only then are leading spaces padding."""
    if ' "' not in text:
        return False
    cells = chain.from_iterable(csv.reader(_lines(text), delimiter=delimiter))
    return any(map(_PADDED_QUOTE.match, cells))
