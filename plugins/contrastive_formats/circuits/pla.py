"""Reads Espresso's PLA, a truth table whose rows are cubes of the inputs.

A *cube* is a pattern such as `1-0`, in which a dash matches both values. For each output, a row
puts its cube in the on-set (1), the off-set (0) or the don't-cares (-). The file's `.type` says
which of these it lists: f is the on-set, r the off-set and d the don't-cares.
"""

import re
from pathlib import Path

from contrastive import Formula, InputError, Problem, any_of, atom, file_formula, satisfy, unknown
from contrastive_formats.circuits.netlist import (
    MAX_PORTS,
    cube,
    output_position,
    refuse_repeated_names,
    statements,
)

_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
_SETS = ("on", "off", "care")
_KEYWORDS = (".i", ".o", ".p", ".ilb", ".ob", ".type", ".model")
_SYNONYMS = str.maketrans("42", "1-", "|")
"""In a row, 4 stands for 1 and 2 for a dash, and a bar only separates."""


def read_pla(path: Path, output: object = None, set: object = None) -> Formula:
    """Returns the formula of one output: by `set`, its "on" set, "off" set or "care" set.

    The care set is on or off. `set` is "on" by default, but is required if the output has
    don't-cares. `output` is a name or a position, and may be omitted if there is only one.
    """
    if set is not None and set not in _SETS:
        raise InputError(f"{path}: {unknown('set', set, _SETS)}")
    table = _Table(path)
    column = output_position(path, table.outputs, output)
    name = table.outputs[column]
    atoms = list(map(atom, table.inputs))

    def cubes_with(sign: str) -> list[Formula]:
        return [cube(inputs, atoms) for inputs, outputs in table.rows if outputs[column] == sign]

    on = any_of(cubes_with("1")) if "f" in table.type else ~any_of(cubes_with("0"))
    off = any_of(cubes_with("0")) if "r" in table.type else ~on
    lists_both = "f" in table.type and "r" in table.type
    clash = _true_inputs(on & off) if lists_both else None
    if clash is not None:
        row = "".join("1" if input_name in clash else "0" for input_name in table.inputs)
        raise InputError(f"{path}: the output {name!r} is both 1 and 0 for the inputs {row}")
    dont_cares = cubes_with("-") if "d" in table.type else []
    if dont_cares:  # They win over the other rows.
        cared_for = ~any_of(dont_cares)
        on &= cared_for
        off &= cared_for
    if set is None and (dont_cares or (lists_both and _true_inputs(~on & ~off) is not None)):
        raise InputError(
            f'{path}: the output {name!r} has don\'t-cares, so "not 1" does not mean 0; choose '
            'set = "on", "off" or "care", or on the command line add :set=on'
        )
    formulas = {"on": on, "off": off, "care": on | off}
    return file_formula(formulas[str(set or "on")], path, table.inputs)


def _true_inputs(formula: Formula) -> frozenset[str] | None:
    """Returns the inputs that are true in some model of the formula, or None if it has none."""
    return satisfy(Problem("global", formula), formula)


class _Table:
    """A parsed file: the names of its `inputs` and `outputs`, its `rows` and its `type`.

    Raises InputError if they do not agree with the file's header.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._header: dict[str, tuple[str, list[str]]] = {}
        """The file and line of each keyword, and the words that follow it."""
        self._row_lines: list[tuple[str, str]] = []
        """The file and line, and the text, of each line that has no keyword."""
        has_end = self._read_lines()
        self.inputs = self._names(".i", ".ilb", ports="inputs", prefix="x")
        self.outputs = self._names(".o", ".ob", ports="outputs", prefix="z")
        self.rows = self._rows()
        if ".p" in self._header:
            count = self._count(".p")
            if count != len(self.rows):
                cause = f"'.p' declares {count} rows, not {len(self.rows)}; is the file cut short?"
                raise InputError(f"{self._header['.p'][0]}: {cause}")
        elif not self.rows and not has_end:
            raise InputError(f"{path} has no row and no '.e'; is the file cut short?")
        self.type = self._type()

    def _read_lines(self) -> bool:
        """Sorts the lines into the header and the rows. Returns whether `.e` ends them."""
        has_end = False
        for place, text in statements(self._path):
            if has_end:
                raise InputError(f"{place}: expected nothing after '.e'")
            first_word, *words = text.split()
            keyword = first_word.lower()
            if keyword in (".e", ".end"):
                has_end = True
            elif not keyword.startswith("."):
                self._row_lines.append((place, "".join(text.split()).translate(_SYNONYMS)))
            elif keyword not in _KEYWORDS:
                raise InputError(f"{place}: {keyword!r} is not read, only {', '.join(_KEYWORDS)}")
            elif self._header.setdefault(keyword, (place, words))[1] != words:
                raise InputError(f"{place}: {keyword!r} is given twice")
        return has_end

    def _count(self, keyword: str) -> int:
        """Returns the number after a keyword that the file must have."""
        if keyword not in self._header:
            raise InputError(f"{self._path}: the line '{keyword} NUMBER' is missing")
        place, words = self._header[keyword]
        if not re.fullmatch("[0-9]{1,18}", " ".join(words)):
            raise InputError(f"{place}: expected '{keyword} NUMBER'")
        return int(words[0])

    def _names(self, count_keyword: str, names_keyword: str, ports: str, prefix: str) -> list[str]:
        """Returns the names of the inputs or outputs. By default they are `prefix` and a number."""
        count = self._count(count_keyword)
        if count > MAX_PORTS:
            place, _ = self._header[count_keyword]
            raise InputError(f"{place}: the limit is {MAX_PORTS:,} {ports}")
        if names_keyword not in self._header:
            return [f"{prefix}{index}" for index in range(count)]
        place, names = self._header[names_keyword]
        if len(names) != count:
            raise InputError(f"{place}: {len(names)} names for {count} {ports}")
        refuse_repeated_names(place, ports, names)
        return names

    def _rows(self) -> list[tuple[str, str]]:
        """Returns each row's signs for the inputs and for the outputs.

        A row may span lines, but the next row must start on a new line.
        """
        input_count = len(self.inputs)
        width = input_count + len(self.outputs)
        rows = []
        unfinished = start = ""
        for place, text in self._row_lines:
            if not unfinished:
                start = place
            unfinished += text
            if len(unfinished) >= width:
                inputs, outputs = unfinished[:input_count], unfinished[input_count:]
                if len(unfinished) > width or inputs.strip("01-") or outputs.strip("01-~3"):
                    break
                rows.append((inputs, outputs))
                unfinished = ""
        if unfinished:
            expected = f"{input_count} inputs (0, 1, -) and {len(self.outputs)} outputs"
            raise InputError(f"{start}: expected a whole row of {expected} (0, 1, -, ~)")
        return rows

    def _type(self) -> str:
        """Returns the letters of the sets that the rows list."""
        place, words = self._header.get(".type", ("", ["fd"]))
        letters = " ".join(words).lower()
        if letters not in _TYPES:
            raise InputError(f"{place}: {unknown('type', letters, _TYPES)}")
        # Espresso's manual reads the output 3 as `~` (no meaning), but its code as 0.
        # That matters only if the file lists an off-set.
        for place, text in self._row_lines:
            if "r" in letters and "3" in text:
                raise InputError(f"{place}: the output 3 may mean 0 or ~; write one of those")
        return letters
