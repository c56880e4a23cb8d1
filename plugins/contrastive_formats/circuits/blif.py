"""Berkeley's BLIF: a flat model whose gates are `.names` tables."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from contrastive import Formula, InputError, all_of, any_of
from contrastive_formats.circuits.netlist import NO_STATE, Netlist, cube, negation, statements

_ROW = re.compile(r"([-01]*)([01])")
_WITHOUT_LOGIC = re.compile(
    r"\.(attr|param|cname|area|(and_gate_)?delay|wire(_load_slope)?|(default_)?"
    r"(input_arrival|output_required|input_drive|max_input_load|output_load))"
)
_REFUSED = {
    ".latch": f"this is a latch; {NO_STATE}",
    ".mlatch": f"this is a latch; {NO_STATE}",
    ".subckt": "'.subckt' is not read; flatten the circuit first",
    ".gate": "'.gate' needs a cell library; write the circuit unmapped, with '.names'",
    ".exdc": "'.exdc' leaves outputs open, so they are no formulas; remove that section",
    ".model": "a model starts before the last one's '.end'",
}


@dataclass
class _Table:
    """The rows on which a gate has one `value`. On all others it has the opposite."""

    width: int
    rows: list[str] = field(default_factory=list)
    value: str = "1"

    def add(self, place: str, text: str) -> None:
        row = _ROW.fullmatch("".join(text.split()))
        if not row or len(row[1]) != self.width:
            expected = f"{self.width} of 0, 1 and -, and then 0 or 1"
            raise InputError(f"{place}: expected {expected}, found {text[:40]!r}")
        if self.rows and row[2] != self.value:
            raise InputError(f"{place}: the rows of one table must all end in 1, or all in 0")
        self.rows.append(row[1])
        self.value = row[2]

    def __call__(self, inputs: list[Formula]) -> Formula:
        listed = any_of(cube(row, inputs) for row in self.rows)
        return listed if self.value == "1" else negation(listed)


def read_blif(path: Path, output: object = None) -> Formula:
    """The formula of one output of the file's first model."""
    netlist = Netlist(path)
    table: _Table | None = None
    place = str(path)
    lines = statements(path)
    for place, text in lines:
        word, *wires = text.split()
        if table and not word.startswith("."):
            table.add(place, text)
            continue
        table, word = None, word.lower()
        if word == ".end":
            # The first model is the circuit. Others could only serve a '.subckt'.
            next_place, next_text = next(lines, (place, ".model"))
            if next_text.lower().split()[0] != ".model":
                raise InputError(f"{next_place}: expected nothing but another model after '.end'")
            return netlist.formula(output)
        if word == ".inputs":
            for wire in wires:
                netlist.add_input(place, wire)
        elif word == ".outputs":
            for wire in wires:
                netlist.add_output(place, wire)
        elif word == ".names" and wires:
            table = _Table(len(wires) - 1)
            netlist.add_gate(place, wires[-1], wires[:-1], table)
        elif word in (".conn", ".barbuf") and len(wires) == 2:
            netlist.add_gate(place, wires[1], wires[:1], all_of)
        elif not _WITHOUT_LOGIC.fullmatch(word) and (word != ".model" or netlist.gates):
            cause = f"expected '.inputs', '.outputs', '.names' or '.end', found {text[:40]!r}"
            raise InputError(f"{place}: {_REFUSED.get(word, cause)}")
    raise InputError(f"{place}: the model has no '.end'; is the file cut short?")
