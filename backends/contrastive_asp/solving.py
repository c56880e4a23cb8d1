"""Runs clingo: builds programs from `.lp` files and facts, solves them and reads their models.

A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is negated.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from queue import SimpleQueue
from typing import Any

import clingo

from contrastive import Circuit, LowerBound, Task
from contrastive.textfiles import printable
from contrastive_asp.gates import Literals

Readings = dict[int, Any]
"""What to read from a model: for each program literal, the item that it stands for."""
Fact = tuple[str | int, ...]
"""A predicate's name, and then its arguments."""
PARTS = ("theta", "theta_prime", "chi")
"""The programs' names for an explanation's CNFs: of the first case, the second, and both."""


def quiet_control(arguments: Sequence[str]) -> clingo.Control:
    """Returns a clingo control that prints no messages."""
    # clingo remarks on parts that a small problem leaves empty.
    return clingo.Control(arguments, lambda _code, _message: None)


def ground(control: clingo.Control, text: str) -> None:
    """Adds a program's text to the control and grounds it."""
    control.add(text)
    control.ground()


def symbols(control: clingo.Control, name: str, arity: int) -> Iterator[tuple[int, list[Any]]]:
    """Yields the program literal and the arguments of each atom of a predicate that can be true."""
    for atom in control.symbolic_atoms.by_signature(name, arity):
        if literal := atom.literal:
            yield literal, atom.symbol.arguments


class GroundCircuit:
    """Ground rules for one assignment in which some wires are true, as `holds(case,A)`.

    They do what assignments.lp does, but bypass the grounder, which takes many seconds over a large
    rule set.
    """

    def __init__(self, control: clingo.Control, circuit: Circuit, wires: Iterable[int]) -> None:
        gates = circuit.gates
        case = clingo.Function("case")
        self._atoms = range(1, circuit.true)
        literals: dict[int, int] = {}
        self.literals = literals
        """The program literal of each wire."""
        # Each conjunct becomes one integrity constraint. A clause needs no atom of its own.
        forbidden = [
            gates[-wire].inputs if -wire in gates and not gates[-wire].is_xor else (-wire,)
            for wire in circuit.split(wires)
        ]
        with control.backend() as backend:
            for atom in self._atoms:
                literal = backend.add_atom(clingo.Function("holds", [case, clingo.Number(atom)]))
                literals[atom], literals[-atom] = literal, -literal
            backend.add_rule([literals[atom] for atom in self._atoms], choice=True)
            for output in circuit.cone({wire for body in forbidden for wire in body}):
                if gate := gates.get(output):
                    head = backend.add_atom()
                    body = [literals[wire] for wire in gate.inputs]
                    literals[output], literals[-output] = head, -head
                    if gate.is_xor:
                        backend.add_rule([head], [body[0], -body[1]])
                        backend.add_rule([head], [-body[0], body[1]])
                    else:
                        backend.add_rule([head], body)
            for inputs in forbidden:
                backend.add_rule([], [literals[wire] for wire in inputs])

    def assignment(self, model: clingo.Model) -> Literals:
        """Returns the assignment in a model, as its true literals."""
        literals = self.literals
        return frozenset(atom if model.is_true(literals[atom]) else -atom for atom in self._atoms)


class Optimiser:
    """A program with weak constraints, run with the user's options.

    A search that those options cut short proves nothing, so it raises TimeoutError. With
    `shrinks_cores`, clingo minimises each unsatisfiable core, unless the user's options set a
    strategy.
    """

    def __init__(self, task: Task, shrinks_cores: bool = True) -> None:
        arguments = list(task.options["args"])
        if not any(argument.startswith("--opt-") for argument in arguments):
            arguments.append("--opt-strategy=usc")
            if shrinks_cores:
                arguments.append("--opt-usc-shrink=min")
        self.control = quiet_control(arguments)
        settings: Any = self.control.configuration.solve
        settings.enum_mode = "auto"
        settings.models = 0
        if task.options["threads"] > 1:
            settings.parallel_mode = task.options["threads"]
        self._settings = settings

    def best(self, readings: Readings, step: int) -> Generator[LowerBound, None, list[Any] | None]:
        """Returns the readings of an optimal model, or None. Yields lower bounds on the way.

        A weight of 1 at the top priority stands for `step` in those bounds.
        """
        self._settings.opt_mode = "opt"
        bounds: SimpleQueue[LowerBound | None] = SimpleQueue()
        latest: deque[list[Any]] = deque(maxlen=1)
        with self.control.solve(
            on_model=lambda model: latest.append(_read(model, readings)),
            on_unsat=lambda lower: bounds.put(LowerBound(lower[0] * step)),
            on_finish=lambda _: bounds.put(None),
            async_=True,
        ) as handle:
            yield from iter(bounds.get, None)
            if not handle.get().exhausted:
                raise TimeoutError
        return latest[0] if latest else None

    def models(self, readings: Readings, bound: Sequence[int] = ()) -> Iterator[list[Any]]:
        """Yields the readings of each model, or of each that costs no more than `bound`."""
        self._settings.opt_mode = ",".join(["enum", *map(str, bound)]) if bound else "ignore"
        with self.control.solve(yield_=True) as handle:
            yield from (_read(model, readings) for model in handle)
            if not handle.get().exhausted:
                raise TimeoutError


def _read(model: clingo.Model, readings: Readings) -> list[Any]:
    """Returns the items whose program literals are true in the model."""
    return [item for literal, item in readings.items() if model.is_true(literal)]


@cache
def _encoding(name: str) -> str:
    """Returns the text of the `.lp` file with this name."""
    return files(__package__).joinpath(f"{name}.lp").read_text("utf-8")


def program(encodings: Iterable[str], facts: Iterable[Fact]) -> str:
    """Returns the `.lp` files with these names, followed by the facts."""
    stated = (f"{name}({','.join(map(str, arguments))})." for name, *arguments in facts)
    return "\n".join([*map(_encoding, encodings), *stated, ""])


def pooled_fact(name: str, *arguments: str | int, last: Iterable[int]) -> Iterator[Fact]:
    """Yields `name(arguments, (a;b;...))`, which states one fact for each of `last`, if any."""
    if pool := ";".join(map(str, last)):
        yield name, *arguments, f"({pool})"


def circuit_facts(circuit: Circuit, background: int, wires: Iterable[int] = ()) -> Iterator[Fact]:
    """Yields the input of assignments.lp, with the gates that the background and `wires` need."""
    yield "background", background
    yield "atom", f"1..{len(circuit.atoms)}"
    for output in circuit.cone([background, *wires]):
        gate = circuit.gates.get(output)
        if gate and gate.is_xor:
            yield "xor", output, *gate.inputs
        elif gate:
            yield "and", output
            yield from pooled_fact("input", output, last=gate.inputs)


def name_facts(circuit: Circuit) -> Iterator[Fact]:
    """Yields the name of each atom. Only these facts have the user's text, which clingo quotes."""
    for number, name in enumerate(circuit.atoms, start=1):
        yield "name", number, str(clingo.String(printable(name)))
