"""Reads Berkeley's BLIF: a flat model whose gates are truth tables, each under `.names`."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from contrastive import Formula, InputError, all_of, any_of
from contrastive_formats.circuits.netlist import LATCH_ADVICE, Netlist, cube, negation, statements

_ROW = re.compile(r"(?P<pattern>[-01]*)(?P<value>[01])")
_WITHOUT_LOGIC = re.compile(
    r"\.(attr|param|cname|area|(and_gate_)?delay|wire(_load_slope)?|(default_)?"
    r"(input_arrival|output_required|input_drive|max_input_load|output_load))"
)
"""Keywords about timing, area and naming, which are skipped."""
_REFUSED = {
    ".latch": f"this is a latch; {LATCH_ADVICE}",
    ".mlatch": f"this is a latch; {LATCH_ADVICE}",
    ".subckt": "'.subckt' is not read; flatten the circuit first",
    ".gate": "'.gate' needs a cell library; write the circuit unmapped, with '.names'",
    ".exdc": "'.exdc' leaves outputs open, so they are no formulas; remove that section",
    ".model": "a model starts before the last one's '.end'",
}


@dataclass
class _TruthTable:
    """A gate, as the input patterns on which it has one `value`. Elsewhere it has the other."""

    input_count: int
    rows: list[str] = field(default_factory=list)
    value: str = "1"

    def add_row(self, place: str, text: str) -> None:
        """Adds a line such as `1-0 1`, or raises InputError."""
        row = _ROW.fullmatch("".join(text.split()))
        if not row or len(row["pattern"]) != self.input_count:
            expected = f"{self.input_count} of 0, 1 and -, and then 0 or 1"
            raise InputError(f"{place}: expected {expected}, found {text[:40]!r}")
        if self.rows and row["value"] != self.value:
            raise InputError(f"{place}: the rows of one table must all end in 1, or all in 0")
        self.rows.append(row["pattern"])
        self.value = row["value"]

    def __call__(self, inputs: list[Formula]) -> Formula:
        """Returns the gate's formula from those of its inputs."""
        listed = any_of(cube(row, inputs) for row in self.rows)
        return listed if self.value == "1" else negation(listed)


def read_blif(path: Path, output: object = None) -> Formula:
    """Returns the formula of one output of the file's first model, by its name or position."""
    netlist = Netlist(path)
    table: _TruthTable | None = None
    place = str(path)
    lines = statements(path)
    for place, text in lines:
        keyword, *wires = text.split()
        if table and not keyword.startswith("."):
            table.add_row(place, text)
            continue
        table = None
        keyword = keyword.lower()
        if keyword == ".end":
            # The first model is the circuit. Others could only serve a '.subckt'.
            next_place, next_text = next(lines, (place, ".model"))
            if next_text.lower().split()[0] != ".model":
                raise InputError(f"{next_place}: expected nothing but another model after '.end'")
            return netlist.formula(output)
        if keyword == ".inputs":
            for wire in wires:
                netlist.add_input(place, wire)
        elif keyword == ".outputs":
            for wire in wires:
                netlist.add_output(place, wire)
        elif keyword == ".names" and wires:
            table = _TruthTable(len(wires) - 1)
            netlist.add_gate(place, wires[-1], wires[:-1], table)
        elif keyword in (".conn", ".barbuf") and len(wires) == 2:
            netlist.add_gate(place, wires[1], wires[:1], all_of)
        elif keyword == ".model" and not netlist.gates:
            continue
        elif not _WITHOUT_LOGIC.fullmatch(keyword):
            cause = f"expected '.inputs', '.outputs', '.names' or '.end', found {text[:40]!r}"
            raise InputError(f"{place}: {_REFUSED.get(keyword, cause)}")
    raise InputError(f"{place}: the model has no '.end'; is the file cut short?")
