"""Answers `diff`: what changed in meaning between two versions of a rule set.

The new version *forbids* a case that was valid and breaks one of its rules, and *allows* one in
the reverse situation. One SAT call for each rule that the versions do not share looks for such a
case. A flag is *dead* if no valid case has it on. `moves.py` compares the decisions' outcomes.

A `Rulebook` has the variables and rules of a file, and a *case* gives each variable a value. A
*flag* is a Boolean variable. The *joint* rulebook has the variables of both versions.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from pysat.solvers import Glucose4

from contrastive.checks.probe import Probe
from contrastive.errors import InputError
from contrastive.logic.formula import Formula, all_of, any_of
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.arithmetic.refining import with_arithmetic
from contrastive.rulesets.cases import Values, pinned, probe_of, values_at
from contrastive.rulesets.differences import ChangedRule
from contrastive.rulesets.evidence.versions import (
    check_changed_rules,
    check_moves,
    prove_dead,
    prove_same,
)
from contrastive.rulesets.moves import moved_outcomes
from contrastive.rulesets.permissions import has_value
from contrastive.rulesets.regions import variables_of
from contrastive.rulesets.versions import NEW, OLD, Versions
from contrastive.rulesets.words import outcome_text
from contrastive.variables.axis import Numbers

_MOST_SPELT_OUT = 200
"""With more flags than this, an example lists only those that are on."""


def compare(old: Rulebook, new: Rulebook) -> dict[str, Any]:
    """Returns the differences between two versions, as the fields of a `Diff`.

    Raises BackendError if the second proof, or the evaluation of an example, refutes them.
    """
    versions = Versions(old, new)
    old_cases = _ValidCases(versions, OLD)
    new_cases = _ValidCases(versions, NEW)
    forbidden = [*_lost_fractions(old, new), *old_cases.broken_rules_of(NEW)]
    allowed = [*_lost_fractions(new, old), *new_cases.broken_rules_of(OLD)]
    added = versions.lacking(OLD)
    removed = versions.lacking(NEW)
    if versions.partly_whole_numbers():
        # The joint numbers are integers, but an option may need a fraction.
        old_cases = _ValidCases(Versions(old, old), OLD)
        new_cases = _ValidCases(Versions(new, new), OLD)
    # A flag can have died only if some case is now forbidden.
    shared_flags = [name for name in new.flags if name in old.flags]
    dead = new_cases.never_on(shared_flags if forbidden else [])
    dead_before = set(old_cases.never_on([*dead, *removed]))
    moved = moved_outcomes(versions)
    has_same_options = dead_before >= set(removed) and len(new_cases.never_on(added)) == len(added)
    is_same = has_same_options and not (forbidden or allowed or moved)
    if is_same:
        _refuse_edited_outcome(old, new)
        prove_same(versions)
    newly_dead = [name for name in dead if name not in dead_before]
    if newly_dead:
        prove_dead(versions, newly_dead)
    check_changed_rules(old, new, forbidden)
    check_changed_rules(new, old, allowed)
    check_moves(versions, moved)
    return {
        "same": is_same,
        "forbidden": forbidden,
        "allowed": allowed,
        "added": added,
        "removed": removed,
        "dead": newly_dead,
        "moved": moved,
    }


def _refuse_edited_outcome(old: Rulebook, new: Rulebook) -> None:
    """Raises InputError if two tables are the same only because a column is read as no outcome."""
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


class _ValidCases:
    """A SAT solver whose models are the valid cases of one version.

    Unlike a `Probe`, it takes the rules as clauses, so a large DIMACS file needs no formulas. A
    *wire* is a literal of the solver, which stands for an atom or for a gate of the circuit.
    """

    def __init__(self, versions: Versions, version: int) -> None:
        self._versions = versions
        self._version = version
        self._circuit = versions.circuit
        self._joint = versions.joint
        self._defined_wires = 0
        """The solver has the clauses of the gates up to this number."""
        solver = Glucose4(bootstrap_with=chain.from_iterable(versions.clauses[version]))
        self._solver = with_arithmetic(solver, self._joint, self._circuit.atoms)
        self._solver.append_formula(self._circuit.as_clauses(all_of(self._joint.laws())))
        # A flag that the version lacks is off.
        self._solver.append_formula(
            [-self._joint.flags[name]] for name in versions.lacking(version)
        )

    def _find_case(self, wires: Sequence[int]) -> list[int] | None:
        """Returns the true atoms' wires in a valid case that makes these wires true, or None."""
        self._solver.append_formula(self._circuit.clauses(after=self._defined_wires))
        self._defined_wires = self._circuit.size
        if not self._solver.solve(wires):
            return None
        return [wire for wire in self._solver.get_model()[: self._circuit.true - 1] if wire > 0]

    def broken_rules_of(self, other_version: int) -> Iterator[ChangedRule]:
        """Yields each rule of the other version that some valid case breaks, with such a case.

        A rule speaks only of numbers within its version's bounds, which are rules of their own.
        """
        circuit = self._circuit
        versions = self._versions
        kept_clauses = set(map(frozenset, chain.from_iterable(versions.clauses[self._version])))
        book = versions.books[other_version]
        bounds = versions.bounds[other_version]
        bound_names = {
            f"var {name}" for name, axis in self._joint.axes.items() if isinstance(axis, Numbers)
        }
        number_bounds = book.formulas(rule for rule in bounds if rule.name in bound_names)
        within_bounds = circuit.wire(all_of(number_bounds))
        for position, rule in enumerate(versions.rules[other_version]):
            clauses = versions.clauses[other_version][position]
            unshared = [clause for clause in clauses if frozenset(clause) not in kept_clauses]
            if not unshared:
                continue
            wires = [-circuit.all_of(map(circuit.any_of, unshared))]
            if position >= len(bounds):
                wires.append(within_bounds)
            true_wires = self._find_case(wires)
            if true_wires is not None:
                example = self._example(circuit.assignment(true_wires))
                because = _fewest_breaking(self._joint, book.formulas([rule])[0], example)
                yield ChangedRule(book.shown(rule), example, because)

    def _example(self, case_atoms: frozenset[str]) -> Values:
        """Returns the values of a case, without the flags that this version lacks."""
        joint = self._joint
        if len(joint.flags) > _MOST_SPELT_OUT:
            flags = sorted(case_atoms & joint.flags.keys())
        else:
            flags = list(filter(self._versions.books[self._version].knows, joint.flags))
        return values_at(joint, case_atoms, {}, flags)

    def never_on(self, names: Iterable[str]) -> list[str]:
        """Returns those of the flags that are off in every valid case.

        The solver prefers to turn the undecided flags on, so that one case settles many of them.
        """
        undecided = {self._joint.flags[name] for name in names}
        dead = []
        self._solver.set_phases(undecided)
        while undecided:
            wire = undecided.pop()
            true_wires = self._find_case([wire]) or []
            if not true_wires:
                dead.append(wire)
            undecided -= undecided.intersection(true_wires)
            self._solver.set_phases([*(-true_wire for true_wire in true_wires), *undecided])
        return [self._circuit.atoms[wire - 1] for wire in sorted(dead)]


def _lost_fractions(book: Rulebook, other: Rulebook) -> Iterator[ChangedRule]:
    """Yields a rule for each number that may be a fraction in `book`, but not in `other`."""
    for name, axis in book.axes.items():
        is_integer_in_other = name in other.axes and other.variable(name).is_integer
        if not isinstance(axis, Numbers) or axis.variable.is_integer or not is_integer_in_other:
            continue
        if name in book.summed_axes():
            raise InputError(
                f"{name!r} stands in a sum, and is an integer in only one of the versions; "
                "declare it alike in both"
            )
        example = _case_with_fraction(book, axis)
        if example is not None:
            rule = Rule([], other.file, None, f"{name} is a whole number", f"var {name}")
            yield ChangedRule(rule, example, {name: example[name]})


def _case_with_fraction(book: Rulebook, axis: Numbers) -> Values | None:
    """Returns a valid case in which this number is no integer, or None if there is none."""
    ends = [axis.variable.low, axis.variable.high, *(cut.value for cut in axis.cuts)]
    ends = sorted(set(filter(math.isfinite, ends))) or [0]
    # Every cell that holds a fraction holds one of these: an end, or a number just beside one.
    candidates = [*ends, math.floor(ends[0]) - 0.5, math.ceil(ends[-1]) + 0.5]
    candidates += [(low + min(high, math.floor(low) + 1)) / 2 for low, high in pairwise(ends)]
    cells = {
        number: axis.cell(number)
        for number in sorted(candidates, key=lambda number: (abs(number), number < 0))
        if number % 1 and axis.variable.low <= number <= axis.variable.high
    }
    probe = probe_of(book, book.formula())
    case_atoms = probe.case([any_of(cells.values())])
    if case_atoms is None:
        return None
    fraction = next(number for number, cell in cells.items() if probe.holds(cell))
    return values_at(book, case_atoms, {axis.variable.name: fraction})


def _fewest_breaking(joint: Rulebook, rule: Formula, example: Values) -> Values:
    """Returns the fewest of the example's values with which every case breaks the rule."""
    joint = pinned(joint, example)
    atoms = dict.fromkeys(rule.atoms())
    axes = {name: joint.axes[name] for name in variables_of(joint, rule) if name in joint.axes}
    # A long example leaves out the flags that are off.
    values = {name: example.get(name, False) for name in (*axes, *atoms) if joint.knows(name)}
    cells = [has_value(joint, name, value) for name, value in values.items()]
    if joint.sums:
        probe = probe_of(joint)
    else:
        # The solver gets only this rule's variables, since the book may have many thousands.
        atoms |= dict.fromkeys(atom for axis in axes.values() for atom in axis.atoms())
        probe = Probe(list(atoms), all_of(law for axis in axes.values() for law in axis.laws()))
    conflicts = list(probe.conflicts(rule, cells, math.inf))
    smallest, _ = conflicts[-1]
    entries = list(values.items())
    return dict(entries[index] for index in smallest)
