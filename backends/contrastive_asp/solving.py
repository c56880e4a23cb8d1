"""Running clingo."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any

import clingo

from contrastive import Circuit, LowerBound, Task
from contrastive_asp.gates import Literals, cone, conjuncts

Readings = dict[int, Any]
"""What to read from a model: for each program literal, the item that it stands for."""


def new_control(arguments: Sequence[str]) -> clingo.Control:
    # clingo remarks on parts that a small problem leaves empty.
    return clingo.Control(arguments, lambda _code, _message: None)


def ground(control: clingo.Control, text: str) -> None:
    control.add(text)
    control.ground()


def symbols(control: clingo.Control, name: str, arity: int) -> Iterator[tuple[int, list[Any]]]:
    """The program literal and the arguments of each atom of a predicate that can be true."""
    for atom in control.symbolic_atoms.by_signature(name, arity):
        if literal := atom.literal:
            yield literal, atom.symbol.arguments


class Case:
    """The world `case` of worlds.lp, in which some wires are true, as ground rules.

    They bypass the grounder, which takes many seconds over a large rule set.
    """

    def __init__(self, control: clingo.Control, circuit: Circuit, wires: Iterable[int]) -> None:
        gates, case = circuit.gates, clingo.Function("case")
        self._atoms = range(1, circuit.true)
        self.literals: dict[int, int] = {}
        """The program literal of each wire."""
        literals = self.literals
        forbidden = [
            gate.inputs if (gate := gates.get(-wire)) and not gate.is_xor else (-wire,)
            for wire in conjuncts(circuit, wires)
        ]
        with control.backend() as backend:
            for atom in self._atoms:
                literal = backend.add_atom(clingo.Function("holds", [case, clingo.Number(atom)]))
                literals[atom], literals[-atom] = literal, -literal
            backend.add_rule([literals[atom] for atom in self._atoms], choice=True)
            for output in cone(circuit, {wire for body in forbidden for wire in body}):
                if gate := gates.get(output):
                    head, body = backend.add_atom(), [literals[wire] for wire in gate.inputs]
                    literals[output], literals[-output] = head, -head
                    if gate.is_xor:
                        backend.add_rule([head], [body[0], -body[1]])
                        backend.add_rule([head], [-body[0], body[1]])
                    else:
                        backend.add_rule([head], body)
            for inputs in forbidden:
                backend.add_rule([], [literals[wire] for wire in inputs])

    def world(self, model: clingo.Model) -> Literals:
        literals = self.literals
        return frozenset(atom if model.is_true(literals[atom]) else -atom for atom in self._atoms)


class Optimiser:
    """A program with weak constraints, run with the user's options.

    A search that those cut short proves nothing, so it raises `TimeoutError`.
    """

    def __init__(self, task: Task, shrinks_cores: bool = True) -> None:
        arguments = list(task.options["args"])
        if not any(each.startswith("--opt-") for each in arguments):
            arguments += ["--opt-strategy=usc", *["--opt-usc-shrink=min"] * shrinks_cores]
        self.control = new_control(arguments)
        settings: Any = self.control.configuration.solve
        settings.enum_mode = "auto"
        if task.options["threads"] > 1:
            settings.parallel_mode = task.options["threads"]
        self._settings = settings

    def best(self, readings: Readings, step: int) -> Generator[LowerBound, None, list[Any] | None]:
        """An optimal model, if there is any. A weight of 1 at the top level stands for `step`."""
        self._settings.opt_mode, self._settings.models = "opt", 0
        bounds: SimpleQueue[LowerBound | None] = SimpleQueue()
        found: list[list[Any]] = []

        def on_model(model: clingo.Model) -> None:
            found[:] = [_read(model, readings)]

        with self.control.solve(
            on_model=on_model,
            on_unsat=lambda lower: bounds.put(LowerBound(lower[0] * step)),
            on_finish=lambda _: bounds.put(None),
            async_=True,
        ) as handle:
            yield from iter(bounds.get, None)
            if not handle.get().exhausted:
                raise TimeoutError
        return found[0] if found else None

    def models(self, readings: Readings, bound: Sequence[int] = ()) -> Iterator[list[Any]]:
        """Each model, or each that costs no more than the bound."""
        self._settings.opt_mode = ",".join(["enum", *map(str, bound)]) if bound else "ignore"
        self._settings.models = 0
        with self.control.solve(yield_=True) as handle:
            yield from (_read(model, readings) for model in handle)
            if not handle.get().exhausted:
                raise TimeoutError


def _read(model: clingo.Model, readings: Readings) -> list[Any]:
    return [item for literal, item in readings.items() if model.is_true(literal)]
