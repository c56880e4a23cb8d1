"""Two programs: the first lists candidate clauses, and the second chooses among them.

Idea. The candidates are the prime implicates of the lower bounds. A would-be side adds literals,
and primes with one literal more. Any other clause could be shortened, so no optimum has it: costs
come before the size only where every clause is one literal. Saturation checks that a choice entails
the upper bounds, and each criterion is a priority level of weak constraints.

Bound. The one that clingo draws from unsatisfiable cores, at the highest level.

It is sound because the answer sets are exactly the valid choices, and the optima are among those.
"""

from collections.abc import Iterator, Sequence
from queue import SimpleQueue
from typing import Any

import clingo

from contrastive import Circuit, Event, Explanation, Found, LowerBound, Optimal, Task, Unsolvable
from contrastive.textfiles import write_file
from contrastive_asp.facts import PARTS, Fact, earlier_facts, prime_facts, program, task_facts
from contrastive_asp.weights import Weights


class Search:
    def __init__(self, task: Task) -> None:
        self.task, self.circuit = task, Circuit(task.atoms)
        wire = self.circuit.wire
        self.lowers = [wire(side.lower) for side in task.sides if side.lower is not None]
        self.sides: list[Fact] = [
            ("upper", number, wire(side.upper)) for number, side in enumerate(task.sides, start=1)
        ]
        if task.sides[-1].lower is None:
            self.sides.append(("would_be", wire(task.sides[-1].possible)))
        self.common = list(task_facts(task, self.circuit))
        self.weights = Weights(task.problem)
        self.cost: list[int] = []
        self.exhausted = False

    def run(self) -> Iterator[Event]:
        facts = [*self.common, *self.sides, *self.weights.facts(self.circuit), *self._candidates()]
        text = program(["worlds", "explain"], facts)
        if path := self.task.options["program"]:
            write_file(path, text)
        best = None
        for event in self._solve(text, "opt"):
            best = event.explanation if isinstance(event, Found) else best
            yield event
        if not self.exhausted:  # A search that was cut short proves nothing.
            return
        if best is None:
            yield Unsolvable()
            return
        bound, listed = ",".join(["enum", *map(str, self.cost)]), 0
        while best is not None:
            yield Optimal(best)
            if not self.task.all_optima:
                return
            facts += earlier_facts(listed := listed + 1, best, self.circuit)
            events = list(self._solve(program(["worlds", "explain", "distinct"], facts), bound))
            best = next((each.explanation for each in events if isinstance(each, Found)), None)
        if not self.exhausted:
            raise TimeoutError

    def _candidates(self) -> Iterator[Fact]:
        for part, lower in zip(PARTS, self.lowers, strict=False):
            yield from prime_facts(part, self._primes([lower]))
        if len(self.lowers) == 2:
            yield from prime_facts("chi", filter(None, self._primes(self.lowers)))

    def _primes(self, premises: list[int]) -> list[list[int]]:
        control = clingo.Control(["0", "--heuristic=Domain", "--enum-mode=domRec"], _ignore)
        facts = [*self.common, *(("premise", wire) for wire in premises)]
        control.add(program(["worlds", "primes"], facts))
        control.ground()
        with control.solve(yield_=True) as models:
            found = {
                frozenset(s.arguments[0].number for s in m.symbols(shown=True)) for m in models
            }
        return sorted(map(sorted, found))

    def _solve(self, text: str, mode: str) -> Iterator[Found | LowerBound]:
        arguments = list(self.task.options["args"])
        if mode == "opt" and not any(each.startswith("--opt-") for each in arguments):
            arguments += "--opt-strategy=usc", "--opt-usc-shrink=min"
        control = clingo.Control(arguments, _ignore)
        settings: Any = control.configuration.solve
        settings.opt_mode, settings.enum_mode = mode, "auto"
        settings.models = -1 if mode == "opt" else 1
        if self.task.options["threads"] > 1:
            settings.parallel_mode = self.task.options["threads"]
        control.add(text)
        control.ground()
        events: SimpleQueue[Found | LowerBound | None] = SimpleQueue()

        def on_model(model: clingo.Model) -> None:
            self.cost = model.cost
            events.put(Found(self._explanation(model.symbols(shown=True))))

        def on_bound(lower: Sequence[int]) -> None:
            events.put(LowerBound(lower[0] * self.weights.steps[0]))

        with control.solve(
            on_model=on_model, on_unsat=on_bound, on_finish=lambda _: events.put(None), async_=True
        ) as handle:
            yield from iter(events.get, None)
            outcome = handle.get()
        self.exhausted = outcome.exhausted

    def _explanation(self, symbols: Sequence[clingo.Symbol]) -> Explanation:
        parts: dict[str, dict[clingo.Symbol, list[int]]] = {part: {} for part in PARTS}
        for part, clause, *literal in (symbol.arguments for symbol in symbols):
            parts[part.name].setdefault(clause, []).extend(each.number for each in literal)
        return self.circuit.explanation(*(clauses.values() for clauses in parts.values()))


def _ignore(_code: clingo.MessageCode, _message: str) -> None:
    """clingo remarks on parts that a small problem leaves empty."""
