"""What the circuit formats share: wires, the gates that drive them, and the choice of an output.

A *wire* is a named signal. A *place* is a file and line, such as `adder.blif:12`, with which a
message begins.
"""

from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from contrastive import Formula, InputError, Op, all_of, atom, file_formula, suggestion
from contrastive.textfiles import read_text

MAX_PORTS = 1_000_000
"""The most inputs or outputs that a header may declare."""
LATCH_ADVICE = "only combinational circuits are read, so make its two ends an input and an output"
"""The end of the message that refuses a circuit with a latch."""

GateFunction = Callable[[list[Formula]], Formula]
"""Returns a gate's formula from those of its inputs."""


class Gate(NamedTuple):
    """A function of some wires, and the place where the file defines it."""

    place: str
    inputs: Sequence[str]
    """The wires that it reads, in the order in which `function` takes their formulas."""
    function: GateFunction


class Netlist:
    """A circuit that a reader fills in any order, and then asks for the formula of an output."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._input_names: list[str] = []
        self.gates: dict[str, Gate] = {}
        """The gate that drives each wire. An input is a gate that reads no wire."""
        self.outputs: dict[str, Gate] = {}
        """The gate that gives each output, by the output's name."""

    def add_input(self, place: str, wire: str, name: str | None = None) -> None:
        """Adds an input, whose atom has this `name` or else the wire's."""
        self._input_names.append(name or wire)
        self.add_gate(place, wire, (), lambda _: atom(name or wire))

    def add_gate(
        self, place: str, wire: str, inputs: Sequence[str], function: GateFunction
    ) -> None:
        """Adds the gate that drives a wire. Raises InputError if another does so already."""
        if wire in self.gates:
            raise InputError(f"{place}: {wire!r} is already defined at {self.gates[wire].place}")
        self.gates[wire] = Gate(place, inputs, function)

    def add_output(self, place: str, wire: str) -> None:
        """Makes a wire an output of the same name."""
        self.outputs[wire] = Gate(place, [wire], all_of)

    def formula(self, output: object) -> Formula:
        """Returns the formula of one output, as `output_position` chooses it.

        Raises InputError for an undefined wire or a cycle anywhere in the circuit.
        """
        for gate in (*self.gates.values(), *self.outputs.values()):
            for wire in gate.inputs:
                if wire not in self.gates:
                    cause = f"the wire {wire!r} is never defined; is the file cut short?"
                    raise InputError(f"{gate.place}: {cause}")
        formulas: dict[str, Formula] = {}
        for wire in self._topological_order():
            gate = self.gates[wire]
            formulas[wire] = gate.function([formulas[operand] for operand in gate.inputs])
        names = list(self.outputs)
        gate = self.outputs[names[output_position(self._path, names, output)]]
        formula = gate.function([formulas[operand] for operand in gate.inputs])
        return file_formula(formula, self._path, self._input_names)

    def _topological_order(self) -> list[str]:
        """Returns the wires, each after those that its gate reads."""
        graph = {wire: gate.inputs for wire, gate in self.gates.items()}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = error.args[1]
            shown = " -> ".join(_shortened(cycle, 8))
            raise InputError(f"{self.gates[cycle[0]].place}: a cycle of wires: {shown}") from None


def output_position(path: Path, names: list[str], output: object) -> int:
    """Returns the position in `names` of the output that the user chose, or raises InputError.

    `output` is a name or, where no name is a number, a position. None chooses the only output.
    """
    if not names:
        raise InputError(f"{path} has no output; is the file cut short?")
    if output is None and len(names) > 1:
        shown = ", ".join(_shortened(names, 20))
        raise InputError(
            f'{path} has {len(names)} outputs ({shown}); choose one with output = "{names[0]}", '
            f"or on the command line with @{path}:output={names[0]}"
        )
    wanted = names[0] if output is None else str(output)
    if wanted in names:
        return names.index(wanted)
    if not any(map(str.isdigit, names)) and wanted in map(str, range(len(names))):
        return int(wanted)
    raise InputError(f"{path} has no output {wanted!r}; {suggestion(wanted, names)}")


def _shortened(names: list[str], most: int) -> list[str]:
    return names if len(names) <= most else [*names[:most], "..."]


def statements(path: Path) -> Iterator[tuple[str, str]]:
    """Yields the place and text of each line, less comments. A closing backslash joins the next."""
    pieces: list[str] = []
    for number, line in enumerate([*read_text(path).split("\n"), ""], start=1):
        text = line.partition("#")[0].strip()
        pieces.append(text.removesuffix("\\"))
        if not text.endswith("\\"):
            if statement := " ".join(pieces).strip():
                yield f"{path}:{number - len(pieces) + 1}", statement
            pieces = []


def negation(formula: Formula) -> Formula:
    """Returns the formula's negation, without doubling one that it has."""
    return formula.operands[0] if formula.op is Op.NOT else ~formula


def cube(pattern: str, inputs: Sequence[Formula]) -> Formula:
    """Returns the conjunction that a pattern stands for: `1-0` over a, b and c is `a & !c`."""
    return all_of(
        formula if sign == "1" else negation(formula)
        for sign, formula in zip(pattern, inputs, strict=True)
        if sign != "-"
    )


def refuse_repeated_names(place: object, ports: str, names: Sequence[str]) -> None:
    """Raises InputError if a name is repeated. The message calls them `ports`, such as "inputs"."""
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{place}: two {ports} are named {name!r}")
        seen.add(name)
