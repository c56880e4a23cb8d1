"""Espresso's PLA: rows that put cubes in each output's on-set, off-set or don't-care set."""

import re
from pathlib import Path

from contrastive import Formula, InputError, Problem, any_of, atom, file_formula, satisfy, unknown
from contrastive_formats.circuits.netlist import (
    MAX_PORTS,
    cube,
    position,
    refuse_namesakes,
    statements,
)

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
"""Which sets the rows give: f is the on-set, r the off-set and d the don't-cares."""
_SETS = ("on", "off", "care")
_KEYWORDS = (".i", ".o", ".p", ".ilb", ".ob", ".type", ".model")
_SYNONYMS = str.maketrans("42", "1-", "|")


class _Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: dict[str, tuple[str, list[str]]] = {}
        lines, has_ended = [], False
        for place, text in statements(path):
            word, *values = text.split()
            if has_ended:
                raise InputError(f"{place}: expected nothing after '.e'")
            if (word := word.lower()) in (".e", ".end"):
                has_ended = True
            elif not word.startswith("."):
                lines.append((place, "".join(text.split()).translate(_SYNONYMS)))
            elif word not in _KEYWORDS:
                raise InputError(f"{place}: {word!r} is not read, only {', '.join(_KEYWORDS)}")
            elif self.header.setdefault(word, (place, values))[1] != values:
                raise InputError(f"{place}: {word!r} is given twice")
        self.inputs = self._names(".i", ".ilb", "inputs", "x")
        self.outputs = self._names(".o", ".ob", "outputs", "z")
        self.rows = self._rows(lines)
        if ".p" in self.header and (count := self._count(".p")) != len(self.rows):
            cause = f"'.p' declares {count} rows, not {len(self.rows)}; is the file cut short?"
            raise InputError(f"{self.header['.p'][0]}: {cause}")
        if not self.rows and not has_ended and ".p" not in self.header:
            raise InputError(f"{path} has no row and no '.e'; is the file cut short?")
        place, words = self.header.get(".type", ("", ["fd"]))
        self.type = " ".join(words).lower()
        if self.type not in _TYPES:
            raise InputError(f"{place}: {unknown('type', self.type, _TYPES)}")
        if "r" in self.type:
            _refuse_threes(lines)

    def _count(self, keyword: str) -> int:
        if keyword not in self.header:
            raise InputError(f"{self.path}: the line '{keyword} NUMBER' is missing")
        place, words = self.header[keyword]
        if not re.fullmatch("[0-9]{1,18}", " ".join(words)):
            raise InputError(f"{place}: expected '{keyword} NUMBER'")
        return int(words[0])

    def _names(self, counted: str, named: str, what: str, prefix: str) -> list[str]:
        if (count := self._count(counted)) > MAX_PORTS:
            raise InputError(f"{self.header[counted][0]}: the limit is {MAX_PORTS:,} {what}")
        if named not in self.header:
            return [f"{prefix}{index}" for index in range(count)]
        place, names = self.header[named]
        if len(names) != count:
            raise InputError(f"{place}: {len(names)} names for {count} {what}")
        refuse_namesakes(place, what, names)
        return names

    def _rows(self, lines: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """A row may go on over several lines, but ends with one."""
        split, width = len(self.inputs), len(self.inputs) + len(self.outputs)
        rows, row, start = [], "", ""
        for place, text in lines:
            row, start = row + text, start if row else place
            if len(row) >= width:
                if len(row) > width or row[:split].strip("01-") or row[split:].strip("01-~3"):
                    break
                rows.append((row[:split], row[split:]))
                row = ""
        if row:
            expected = f"{split} inputs (0, 1, -) and {width - split} outputs (0, 1, -, ~)"
            raise InputError(f"{start}: expected a whole row of {expected}")
        return rows


def _refuse_threes(lines: list[tuple[str, str]]) -> None:
    """Espresso's manual reads the output 3 as `~`, but its code as 0. An off-set shows it."""
    for place, text in lines:
        if "3" in text:
            raise InputError(f"{place}: the output 3 may mean 0 or ~; write one of those")


def _case(formula: Formula) -> frozenset[str] | None:
    return satisfy(Problem("global", formula), formula)


def read_pla(path: Path, output: object = None, set: object = None) -> Formula:
    """An output with don't-cares is no one formula, so `set` must say which is meant."""
    if set is not None and set not in _SETS:
        raise InputError(f"{path}: {unknown('set', set, _SETS)}")
    table = _Table(path)
    column = position(path, table.outputs, output)
    name, atoms = table.outputs[column], list(map(atom, table.inputs))

    def marked(sign: str) -> list[Formula]:
        return [cube(inputs, atoms) for inputs, signs in table.rows if signs[column] == sign]

    on = any_of(marked("1")) if "f" in table.type else ~any_of(marked("0"))
    off = any_of(marked("0")) if "r" in table.type else ~on
    gives_both = "f" in table.type and "r" in table.type
    if gives_both and (case := _case(on & off)) is not None:
        row = "".join("01"[each in case] for each in table.inputs)
        raise InputError(f"{path}: the output {name!r} is both 1 and 0 for the inputs {row}")
    if open_cubes := marked("-") if "d" in table.type else []:  # They win over the other rows.
        cared_for = ~any_of(open_cubes)
        on, off = on & cared_for, off & cared_for
    if set is None and (open_cubes or (gives_both and _case(~on & ~off) is not None)):
        raise InputError(
            f'{path}: the output {name!r} has don\'t-cares, so "not 1" does not mean 0; choose '
            'set = "on", "off" or "care", or on the command line add :set=on'
        )
    return file_formula(
        off if set == "off" else on | off if set == "care" else on, path, table.inputs
    )
