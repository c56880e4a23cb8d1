"""The regions in which two versions of a decision give different outcomes."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, product
from operator import eq
from typing import Any

from pysat.solvers import Glucose4

from contrastive.errors import InputError, listed
from contrastive.logic.formula import all_of, atom
from contrastive.rules import Decision
from contrastive.rulesets import words
from contrastive.rulesets.cases import values_at
from contrastive.rulesets.differences import Move
from contrastive.rulesets.versions import Versions
from contrastive.variables.axis import Numbers


def moved_outcomes(versions: Versions) -> list[Move]:
    """Decisions are matched by name or, if each version has one, with each other."""
    old, new = (book.decisions for book in versions.books)
    if len(old) == len(new) == 1:
        pairs = list(zip(old.values(), new.values(), strict=True))
    else:
        pairs = [(old[name], new[name]) for name in new if name in old]
        for book in versions.books:
            feeding = {x.name for each in book.decisions.values() for x in each.sources}
            if alone := book.decisions.keys() - (old.keys() & new.keys()) - feeding:
                raise InputError(f"only {book.file} has the decision {listed(sorted(alone))}")
    return [move for pair in pairs for move in _Regions(versions).of(*pair)]


class _Regions:
    def __init__(self, versions: Versions) -> None:
        self._versions, self._circuit, self._joint = versions, versions.circuit, versions.joint
        self._any, self._left = Glucose4(), Glucose4()
        """All cases, and the valid ones that are in no region yet."""

    def of(self, old: Decision, new: Decision) -> Iterator[Move]:
        circuit, outcomes = self._circuit, [self._outcomes(*each) for each in enumerate((old, new))]
        laws = [*circuit.as_clauses(all_of(self._joint.laws()))]
        differing = [(a, b) for a, b in product(*outcomes) if a[0] != b[0]]
        wires = [circuit.all_of([a[1], b[1]]) for a, b in differing]
        for solver in (self._any, self._left):
            solver.append_formula([*laws, *circuit.clauses()])
        self._left.append_formula(chain.from_iterable(chain(*self._versions.clauses)))
        for ((before, _), (after, _)), wire in zip(differing, wires, strict=True):
            while self._left.solve([wire]):
                model = self._left.get_model()[: circuit.true - 1]
                kept = self._widened(model, wire)
                self._left.add_clause([-wire, *(-each for each in kept)])
                example = values_at(self._joint, circuit.assignment(model), {})
                known = dict(map(circuit.literal, kept))
                yield Move(new.name, before, after, *self._described(known), example)

    def _outcomes(self, version: int, decision: Decision) -> list[tuple[Any, int]]:
        """Each with its wire. None is for a case that gets no outcome."""
        found = []
        for outcome in decision.outcomes:
            formula = self._versions.formula(version, decision.is_decided(partial(eq, outcome)))
            shown = dict(zip(decision.outputs, outcome, strict=True)) if outcome[1:] else outcome[0]
            found.append((shown, self._circuit.wire(formula)))
        return [*found, (None, -self._circuit.any_of(wire for _, wire in found))]

    def _widened(self, model: list[int], wire: int) -> list[int]:
        """Whole variables go first. Of a number's cuts the nearest do, so that the widest stay."""
        circuit, true = self._circuit, set(model)
        groups = [[model[number - 1]] for number in self._joint.flags.values()]
        for axis in self._joint.axes.values():
            if isinstance(axis, Numbers):
                cuts = [circuit.wire(axis.cuts[cut]) for cut in sorted(axis.cuts)]
                groups.append(
                    [*(x for x in cuts if x in true), *(-x for x in cuts[::-1] if -x in true)]
                )
            else:
                groups.append(
                    [-x for name in axis.atoms() if -(x := circuit.wire(atom(name))) in true]
                )
        for is_whole in (True, False):
            for place, group in enumerate(groups):
                for dropped in [group] if is_whole else zip(group):
                    before = groups[place]
                    groups[place] = [each for each in before if each not in dropped]
                    if self._any.solve([-wire, *chain.from_iterable(groups)]):
                        groups[place] = before
        return list(chain.from_iterable(groups))

    def _described(self, known: dict[str, bool]) -> tuple[dict[str, Any], list[str]]:
        region: dict[str, Any] = {x: known[x] for x in self._joint.flags if x in known}
        texts = [f"{name} is {words.value_text(value)}" for name, value in region.items()]
        for name, axis in self._joint.axes.items():
            if not known.keys().isdisjoint(axis.atoms()):
                texts.append(axis.text(known))
                if isinstance(axis, Numbers):
                    region[name] = axis.interval(known)._asdict()
                else:
                    values = axis.variable.categories or ()
                    region[name] = [x for x in values if axis.cell(x).name not in known]
        return region, texts
