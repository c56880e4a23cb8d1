"""`diff`: what changed in meaning between two versions of a rule set."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from pysat.solvers import Glucose4

from contrastive.checks.probe import Probe
from contrastive.errors import InputError
from contrastive.logic.formula import Formula, all_of, any_of
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.cases import Values, values_at
from contrastive.rulesets.differences import ChangedRule
from contrastive.rulesets.moves import moved_outcomes
from contrastive.rulesets.permissions import has_value
from contrastive.rulesets.versions import Versions
from contrastive.rulesets.words import outcome_text
from contrastive.variables.axis import Numbers

_MOST_SPELT_OUT = 200
"""With more flags than this, an example lists only those that are on."""


def compare(old: Rulebook, new: Rulebook) -> dict[str, Any]:
    """The fields of a `Diff`."""
    versions = Versions(old, new)
    before, after = _Cases(versions, 0), _Cases(versions, 1)
    forbidden = [*_lost_fractions(old, new), *before.breaking(after)]
    allowed = [*_lost_fractions(new, old), *after.breaking(before)]
    added, removed = versions.lacking(0), versions.lacking(1)
    kept = [name for name in new.flags if name in old.flags] if forbidden else []
    if _differ_in_wholeness(old, new):
        # The joint numbers are whole, but an option may need a fraction.
        before, after = _Cases(Versions(old, old), 0), _Cases(Versions(new, new), 0)
    dead = after.never_on(kept)
    never_before = set(before.never_on([*dead, *removed]))
    moved = moved_outcomes(versions)
    is_as_wide = never_before.issuperset(removed) and len(after.never_on(added)) == len(added)
    is_same = is_as_wide and not (forbidden or allowed or moved)
    if is_same:
        _refuse_edited_outcome(old, new)
    return {
        "same": is_same,
        "forbidden": forbidden,
        "allowed": allowed,
        "added": added,
        "removed": removed,
        "dead": [name for name in dead if name not in never_before],
        "moved": moved,
    }


def _differ_in_wholeness(old: Rulebook, new: Rulebook) -> bool:
    """Whether some variable is a whole number in one version alone."""
    shared = old.axes.keys() & new.axes.keys()
    return any(old.variable(name).is_integer != new.variable(name).is_integer for name in shared)


def _refuse_edited_outcome(old: Rulebook, new: Rulebook) -> None:
    """Raises if two tables are the same only because an edited column is read as no outcome."""
    if old.table_cells is None or new.table_cells is None:
        return
    edit = old.table_cells.edited_outcome(new.table_cells)
    if edit is not None:
        raise InputError(
            f"{new.file}:{edit.line}: {edit.column} went from {outcome_text(edit.old_value)} to "
            f"{outcome_text(edit.new_value)}, which matters only if it is an outcome; in both "
            "files, head each outcome column 'out: NAME', and this one 'in: NAME' or 'note: NAME' "
            "if it is none"
        )


class _Cases:
    """The valid ones of one version."""

    def __init__(self, versions: Versions, version: int) -> None:
        self._versions, self._version, self._circuit = versions, version, versions.circuit
        self._joint, self.clauses = versions.joint, versions.clauses[version]
        self._solver, self._defined = Glucose4(), 0
        self._solver.append_formula(chain.from_iterable(self.clauses))
        self._solver.append_formula(self._circuit.as_clauses(all_of(self._joint.laws())))
        self._solver.append_formula([-self._joint.flags[x]] for x in versions.lacking(version))

    def _true(self, wires: Sequence[int]) -> list[int] | None:
        """The atoms that are true in a case with these wires."""
        self._solver.append_formula(self._circuit.clauses(after=self._defined))
        self._defined = self._circuit.size
        if not self._solver.solve(wires):
            return None
        return [each for each in self._solver.get_model()[: self._circuit.true - 1] if each > 0]

    def breaking(self, other: "_Cases") -> Iterator[ChangedRule]:
        """Each rule of the other version that one of them breaks. Shared rules need no call.

        A rule speaks only of numbers within its version's bounds, which are rules of their own.
        """
        circuit, versions = self._circuit, self._versions
        own_clauses = set(map(frozenset, chain.from_iterable(self.clauses)))
        book = versions.books[other._version]
        bounds = versions.bounds[other._version]
        numbers = [name for name, axis in self._joint.axes.items() if isinstance(axis, Numbers)]
        bound_names = {f"var {name}" for name in numbers}
        number_bounds = book.formulas(rule for rule in bounds if rule.name in bound_names)
        within_bounds = circuit.wire(all_of(number_bounds))
        for position, rule in enumerate(versions.rules[other._version]):
            clauses = other.clauses[position]
            doubted = [clause for clause in clauses if frozenset(clause) not in own_clauses]
            if not doubted:
                continue
            wires = [-circuit.all_of(map(circuit.any_of, doubted))]
            if position >= len(bounds):
                wires.append(within_bounds)
            true = self._true(wires)
            if true is not None:
                example = self._example(circuit.assignment(true))
                because = _because(self._joint, book.formulas([rule])[0], example)
                yield ChangedRule(book.shown(rule), example, because)

    def _example(self, true: frozenset[str]) -> Values:
        joint, own = self._joint, self._versions.books[self._version]
        if len(joint.flags) <= _MOST_SPELT_OUT:
            return {
                name: x
                for name, x in values_at(joint, true, {}).items()
                if name in joint.axes or own.knows(name)
            }
        return values_at(joint, true, {}, sorted(true & joint.flags.keys()))

    def never_on(self, names: Iterable[str]) -> list[str]:
        """Each case that is found clears as many of the others as it can."""
        left, never = {self._joint.flags[name] for name in names}, []
        self._solver.set_phases(left)
        while left:
            if (true := self._true([wire := left.pop()])) is None:
                never.append(wire)
            elif found := left.intersection(true):
                left -= found
            self._solver.set_phases([*(-each for each in true or ()), *left])
        return [self._circuit.atoms[wire - 1] for wire in sorted(never)]


def _lost_fractions(book: Rulebook, other: Rulebook) -> Iterator[ChangedRule]:
    """Each number that is a fraction in a valid case of `book`, and must be whole in `other`."""
    names = [
        name
        for name, axis in book.axes.items()
        if isinstance(axis, Numbers) and not axis.variable.is_integer
        if name in other.axes and other.variable(name).is_integer
    ]
    for name in names:
        example = _case_with_fraction(book, name)
        if example is not None:
            rule = Rule([], other.file, None, f"{name} is a whole number", f"var {name}")
            yield ChangedRule(rule, example, {name: example[name]})


def _case_with_fraction(book: Rulebook, name: str) -> Values | None:
    """A valid case in which this number is not whole, if there is one."""
    axis = book.axes[name]
    assert isinstance(axis, Numbers)
    ends = [axis.variable.low, axis.variable.high, *(cut.value for cut in axis.cuts)]
    ends = sorted(set(filter(math.isfinite, ends))) or [0]
    # Every cell that holds a fraction holds one of these: an end, or a number just beside one.
    candidates = [*ends, math.floor(ends[0]) - 0.5, math.ceil(ends[-1]) + 0.5]
    for low, high in pairwise(ends):
        candidates.append((low + min(high, math.floor(low) + 1)) / 2)
    cells = {
        number: axis.cell(number)
        for number in sorted(candidates, key=lambda number: (abs(number), number < 0))
        if number % 1 and axis.variable.low <= number <= axis.variable.high
    }
    probe = Probe(book.atoms(), all_of([book.formula(), *book.laws()]))
    true = probe.case([any_of(cells.values())])
    if true is None:
        return None
    fraction = next(number for number, cell in cells.items() if probe.holds(cell))
    return values_at(book, true, {name: fraction})


def _because(joint: Rulebook, rule: Formula, example: Values) -> Values:
    """The fewest of its values that break the rule."""
    atoms = dict.fromkeys(rule.atoms())
    axes = [name for name, axis in joint.axes.items() if not atoms.keys().isdisjoint(axis.atoms())]
    values = {name: example.get(name, False) for name in (*axes, *atoms) if joint.knows(name)}
    cells = [has_value(joint, name, value) for name, value in values.items()]
    atoms |= dict.fromkeys(each for name in axes for each in joint.axes[name].atoms())
    laws = all_of(law for name in axes for law in joint.axes[name].laws())
    *_, (places, _) = Probe(list(atoms), laws).conflicts(rule, cells, math.inf)
    return dict(map(list(values.items()).__getitem__, places))
