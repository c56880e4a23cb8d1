"""What the formats share: wires, the gates that drive them, and the choice of an output."""

from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from contrastive import Formula, InputError, Op, all_of, atom, file_formula, suggestion
from contrastive.textfiles import read_text

MAX_PORTS = 1_000_000
"""The most inputs or outputs that a header may declare."""
NO_STATE = "only combinational circuits are read, so make its two ends an input and an output"

Function = Callable[[list[Formula]], Formula]


class Gate(NamedTuple):
    place: str
    inputs: Sequence[str]
    function: Function


class Netlist:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.atoms: list[str] = []
        self.gates: dict[str, Gate] = {}
        self.outputs: dict[str, Gate] = {}

    def add_input(self, place: str, wire: str, name: str | None = None) -> None:
        self.atoms.append(name or wire)
        self.add_gate(place, wire, (), lambda _: atom(name or wire))

    def add_gate(self, place: str, wire: str, inputs: Sequence[str], function: Function) -> None:
        if wire in self.gates:
            raise InputError(f"{place}: {wire!r} is already defined at {self.gates[wire].place}")
        self.gates[wire] = Gate(place, inputs, function)

    def add_output(self, place: str, wire: str) -> None:
        self.outputs[wire] = Gate(place, [wire], all_of)

    def formula(self, output: object) -> Formula:
        """The whole circuit is checked, whichever output is chosen."""
        for gate in (*self.gates.values(), *self.outputs.values()):
            for wire in gate.inputs:
                if wire not in self.gates:
                    cause = f"the wire {wire!r} is never defined; is the file cut short?"
                    raise InputError(f"{gate.place}: {cause}")
        values: dict[str, Formula] = {}
        for wire in self._in_order():
            gate = self.gates[wire]
            values[wire] = gate.function([values[each] for each in gate.inputs])
        gate = list(self.outputs.values())[position(self.path, list(self.outputs), output)]
        formula = gate.function([values[each] for each in gate.inputs])
        return file_formula(formula, self.path, self.atoms)

    def _in_order(self) -> list[str]:
        graph = {wire: gate.inputs for wire, gate in self.gates.items()}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1]
            shown = " -> ".join(cycle[:8] + ["..."] * (len(cycle) > 8))
            raise InputError(f"{self.gates[cycle[0]].place}: a cycle of wires: {shown}") from None


def position(path: Path, names: list[str], output: object) -> int:
    """An output is chosen by its name or, where no name is a number, by its position from 0."""
    if not names:
        raise InputError(f"{path} has no output; is the file cut short?")
    if output is None and len(names) > 1:
        shown = ", ".join(names[:20] + ["..."] * (len(names) > 20))
        raise InputError(
            f'{path} has {len(names)} outputs ({shown}); choose one with output = "{names[0]}", '
            f"or on the command line with @{path}:output={names[0]}"
        )
    wanted = names[0] if output is None else str(output)
    positions = [] if any(map(str.isdigit, names)) else list(map(str, range(len(names))))
    for choices in (names, positions):
        if wanted in choices:
            return choices.index(wanted)
    raise InputError(f"{path} has no output {wanted!r}; {suggestion(wanted, names)}")


def statements(path: Path) -> Iterator[tuple[str, str]]:
    """The place and text of each line, less comments. A closing backslash joins the next one."""
    pieces: list[str] = []
    for number, line in enumerate([*read_text(path).split("\n"), ""], start=1):
        text = line.partition("#")[0].strip()
        pieces.append(text.removesuffix("\\"))
        if not text.endswith("\\"):
            if whole := " ".join(pieces).strip():
                yield f"{path}:{number - len(pieces) + 1}", whole
            pieces = []


def negation(formula: Formula) -> Formula:
    return formula.operands[0] if formula.op is Op.NOT else ~formula


def cube(pattern: str, inputs: Sequence[Formula]) -> Formula:
    """The term that a row such as `1-0` stands for."""
    pairs = zip(pattern, inputs, strict=True)
    return all_of(each if sign == "1" else negation(each) for sign, each in pairs if sign != "-")


def refuse_namesakes(place: object, what: str, names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{place}: two {what} are named {name!r}")
        seen.add(name)
