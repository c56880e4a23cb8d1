"""The answers of a logic program to `why` and `check`, in atoms and in the lines of its rules.

A *change* removes facts of the case, and adds `#external` atoms as facts. The *foil* is the atom,
or `not` atom, that the user wants to hold.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from contrastive import Check, Claim, Status, Why, proofs
from contrastive.prose import Section, counted, joined, sentence
from contrastive.rules import Rule
from contrastive_formats.programs.tracing import Blocked, Step

CLINGO = "clingo"
"""The name in `checked_by` for running clingo on the user's rules and the changed facts."""
Moves = Mapping[str, tuple[Any, Any]]
Bindings = list[dict[str, str]]
"""The values of a constraint's variables, in each of some instances."""


def literal_text(atom: str, is_true: bool) -> str:
    """Returns `a` or `not a`."""
    return atom if is_true else f"not {atom}"


@dataclass(frozen=True, kw_only=True, repr=False)
class _InAtoms:
    """What the answers to `why` and `check` add to those about any rule set."""

    permitted: str
    """Which facts a change may remove and which it may add, in words."""
    violations: list[Bindings]
    """For each broken constraint, the instances that the case breaks."""
    obstacles: list[Rule]
    """If no change will do because of constraints, some that together rule out every one."""
    is_confirmed: bool
    """Whether clingo confirmed the answer."""

    @classmethod
    def extending(cls, answer: Why | Check, **additions: Any) -> Self:
        """Returns core's answer with these further fields, which may also replace its own."""
        inherited = {item.name: getattr(answer, item.name) for item in fields(answer)}
        return cls(**inherited | additions)

    def _narrowed(self, claim: Claim) -> Claim:
        """Returns a claim about changes with the premise on what may change, and clingo's check."""
        checks = [*claim.checked_by, CLINGO] if self.is_confirmed else claim.checked_by
        return replace(claim, premises=[self.permitted], checked_by=checks)

    def _added_keys(self, changes: Moves | None, broken: list[Rule]) -> dict[str, Any]:
        """Returns the keys of the JSON that both answers have."""
        return {
            "add": _atoms_set_to(True, changes or {}),
            "remove": _atoms_set_to(False, changes or {}),
            "obstacles": [rule.to_dict() for rule in self.obstacles],
            "broken": [
                rule.to_dict() | {"instances": bindings}
                for rule, bindings in zip(broken, self.violations, strict=True)
            ],
        }

    def _obstacles(self) -> Section:
        """Returns the constraints that rule out every change."""
        lines = [_rule_line(rule, "stands in the way") for rule in self.obstacles]
        return Section("Constraints in the way", lines)

    def _broken_constraints(self, broken: list[Rule], most: int | None) -> Section:
        """Returns each broken constraint, with up to `most` of the instances that are broken."""
        lines = []
        for rule, bindings in zip(broken, self.violations, strict=True):
            instances = [_binding_text(binding) for binding in bindings if binding]
            remark = f"broken for {joined(instances, most)}" if instances else "broken"
            lines.append(_rule_line(rule, remark))
        return Section("Broken constraints", lines)


@dataclass(frozen=True, kw_only=True, repr=False)
class ProgramWhy(_InAtoms, Why):
    """The answer to `why`: the rules behind the case, its reason, and the least change."""

    contrary: Mapping[str, bool]
    """The atoms of the foil that are not as it wants them, each with whether it holds."""
    blocked: list[Blocked]
    """The rules that would derive the foil, or what it lacks, and why they do not."""
    derivation: list[Step]
    """How the atoms that stand against the foil are derived."""
    new_derivation: list[Step]
    """How the foil is derived after the best change."""
    underivable: list[str]
    """The atoms of the foil that do not hold, and that match the head of no rule."""

    @property
    def add(self) -> list[str]:
        """The atoms that the best change adds as facts."""
        return _atoms_set_to(True, self.changes or {})

    @property
    def remove(self) -> list[str]:
        """The facts that the best change removes."""
        return _atoms_set_to(False, self.changes or {})

    @property
    def title(self) -> str:
        """The question, as a heading."""
        return f"Why does {self.file} not give {self.foil}?"

    @property
    def claim(self) -> Claim:
        """What is proved of the best change."""
        return self._narrowed(super().claim)

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with the atoms to add and to remove, and the rules behind the case."""
        keys = super().to_dict() | self._added_keys(self.changes, self.broken)
        return keys | {
            "blocked": [rule.to_dict() for rule in self.blocked],
            "derivation": [step.to_dict() for step in self.derivation],
            "new_derivation": [step.to_dict() for step in self.new_derivation],
            "underivable": self.underivable,
        }

    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields what holds and by which rules, what to change, and the reason."""
        yield Section("", self._verdict()[:1])
        yield self._broken_constraints(self.broken, most)
        yield Section("", self._verdict()[1:])
        lines = [f"No rule has a head that matches {name}." for name in self.underivable]
        lines += [_rule_line(rule.rule, _blocked_text(rule, most)) for rule in self.blocked]
        yield Section("The rules", _at_most([*lines, *map(_step_line, self.derivation)], most))
        ranks = range(len(self.alternatives))
        changes = [self._change_line(rank) for rank in ranks]
        yield Section("What to change", changes[:1])
        yield self._obstacles()
        new_steps = [step for step in self.new_derivation if not step.is_fact]
        new_lines = [_rule_line(step.rule, f"then derives {step.atom}") for step in new_steps]
        yield Section("After that change", _at_most(new_lines, most))
        yield Section("Other changes", changes[1:])
        yield Section("Why", self._reason_lines(most))
        yield Section("Assumptions", _assumption_lines(self.claim, most))

    def fill_report(self, report: Any) -> None:
        """Adds the verdict and the best change as the summary, and then all sections."""
        report.summary += [*self._verdict(), self._change_line(0)]
        sections = self.sections(None)
        report.add_sections(part for part in sections if part.heading not in ("", "What to change"))

    def question(self) -> list[Section]:
        """Returns the facts of the case, for a report."""
        return [_facts_section(self.case)]

    def _verdict(self) -> list[str]:
        """Returns whether there is an answer set, and how the case differs from the foil."""
        states = [
            f"{name} holds" if is_true else f"{name} does not hold"
            for name, is_true in self.contrary.items()
        ]
        if not self.broken:
            return [f"{joined(states)}."]
        lines = ["These facts have no answer set."]
        return [*lines, f"Without the constraints, {joined(states)}."] if states else lines

    def _change_line(self, rank: int) -> str:
        """Returns the line for one change. The best has the rank 0."""
        change = self.alternatives[rank]
        claim = replace(self.claim, status=change.status)
        if change.moves is None:
            aim = "keeps the constraints and gives" if self.has_rules else "gives"
            return proofs.of_no_change(claim, f"{aim} {self.foil}")
        moves = _moves_text(change.moves)
        if rank == 0:
            measures = _measures(change.moves, change.is_fewest, change.cost)
            return f"{sentence(moves)} {proofs.of_rule_change(claim, measures, False)}"
        caveat = "" if change.status is Status.OPTIMAL else " (not proved best: the time ran out)"
        return f"Or {moves}{caveat}."

    def _reason_lines(self, most: int | None) -> list[str]:
        """Returns the line for the reason. An empty one only repeats that no change will do."""
        if self.reason is None:
            return ["The time ran out before a reason was found."]
        if not self.reason:
            return []
        facts = _atoms_where(self.reason, True)
        absent = _atoms_where(self.reason, False)
        parts = []
        if facts:
            parts.append(f"the fact{'s' if len(facts) > 1 else ''} {joined(facts, most)}")
        if absent:
            parts.append(f"the absence of {joined(absent, most)}")
        conditions = ", and ".join(parts)
        if self.has_rules:
            conditions += ", given the constraints"
        return [proofs.of_reason(conditions, self.is_reason_proved, False)]


@dataclass(frozen=True, kw_only=True, repr=False)
class ProgramCheck(_InAtoms, Check):
    """The answer to `check`: whether the facts have an answer set, and if not the least repair."""

    @property
    def add(self) -> list[str]:
        """The atoms that the best repair adds as facts."""
        return _atoms_set_to(True, self.changes or {})

    @property
    def remove(self) -> list[str]:
        """The facts that the best repair removes."""
        return _atoms_set_to(False, self.changes or {})

    @property
    def claim(self) -> Claim:
        """What is proved of the best repair or, with none, of the facts themselves."""
        claim = self._narrowed(super().claim)
        return claim if self.alternatives else replace(claim, premises=())

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with the atoms to add and to remove."""
        return super().to_dict() | self._added_keys(self.changes, self.broken)

    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields the verdict, the broken constraints and the repairs."""
        yield Section("", [self._verdict_line()])
        yield self._broken_constraints(self.broken, most)
        yield Section("Repair", [self._repair_line(rank) for rank in range(len(self.alternatives))])
        yield self._obstacles()
        yield Section("Assumptions", _assumption_lines(self.claim, most))

    def fill_report(self, report: Any) -> None:
        """Adds the verdict as the summary, and then all other sections."""
        report.summary.append(self._verdict_line())
        report.add_sections(part for part in self.sections(None) if part.heading)

    def question(self) -> list[Section]:
        """Returns the facts of the case, for a report."""
        return [_facts_section(self.case)]

    def _verdict_line(self) -> str:
        if self.valid is None:
            return "The time ran out before it was known whether the rules can be kept."
        if self.valid:
            return "The case is valid: it keeps every rule."
        return f"The case is not valid: it breaks {counted(len(self.broken), 'rule')}."

    def _repair_line(self, rank: int) -> str:
        """Returns the line for one repair. The best has the rank 0."""
        change = self.alternatives[rank]
        claim = replace(self.claim, status=change.status)
        if change.moves is None:
            return proofs.of_no_change(claim, "keeps all rules")
        least = "Least" if change.cost is None else "Cheapest"
        label = f"Alternative {rank + 1}" if rank else f"{least} repair"
        proof = proofs.of_repair(claim, _measures(change.moves, change.is_fewest, change.cost))
        return f"{label} ({proof}): {_moves_text(change.moves)}"


def _measures(moves: Moves, is_fewest: bool, cost: float | None) -> proofs.LeastChange:
    """Returns the size and the cost of a change, and whether no smaller one exists."""
    fewest = len(moves) if is_fewest else 0
    return proofs.LeastChange(len(moves), fewest, cost, is_by_cost=cost is not None)


def _atoms_set_to(value: bool, moves: Moves) -> list[str]:
    return [name for name, (_, new) in moves.items() if new is value]


def _atoms_where(values: Mapping[str, bool], value: bool) -> list[str]:
    return [name for name, is_fact in values.items() if is_fact is value]


def _moves_text(moves: Moves) -> str:
    """Returns what to do, such as "add wings(sam); remove penguin(sam)"."""
    atoms_by_verb = {"add": _atoms_set_to(True, moves), "remove": _atoms_set_to(False, moves)}
    return "; ".join(f"{verb} {joined(atoms)}" for verb, atoms in atoms_by_verb.items() if atoms)


def _rule_line(rule: Rule, remark: str) -> str:
    """Returns a rule's place and text, with a remark as a comment in clingo's language."""
    return f"{rule.place}  {rule.text}  % {remark}"


def _step_line(step: Step) -> str:
    if step.is_fact:
        return _rule_line(step.rule, f"states {step.atom}")
    return _rule_line(step.rule, f"derives {step.atom}")


def _blocked_text(blocked: Blocked, most: int | None) -> str:
    """Returns why a rule does not derive an atom, such as "fly(sam) lacks bird(sam)"."""
    atoms_by_verb = {
        "lacks": blocked.missing,
        "is blocked by": blocked.present,
        "fails on": blocked.failed,
    }
    causes = [f"{verb} {joined(atoms, most)}" for verb, atoms in atoms_by_verb.items() if atoms]
    return f"{blocked.atom} {', and '.join(causes)}"


def _binding_text(binding: Mapping[str, str]) -> str:
    """Returns `X = 1`, or `(X,Y) = (1,2)`."""
    names = ",".join(binding)
    values = ",".join(binding.values())
    return f"{names} = {values}" if len(binding) == 1 else f"({names}) = ({values})"


def _assumption_lines(claim: Claim, most: int | None) -> list[str]:
    """Returns the limits and premises. A limit starts with an atom, so it gets no capital."""
    limits = _at_most([f"{limit}." for limit in claim.limits], most)
    return [*limits, *map(sentence, claim.premises)]


def _facts_section(case: Mapping[str, bool]) -> Section:
    return Section("The facts", [f"{name}." for name in _atoms_where(case, True)])


def _at_most(lines: Sequence[str], most: int | None) -> Sequence[str]:
    """Returns the first `most` lines, and one that counts the rest."""
    if most is None or len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"... and {len(lines) - most:,} more, which --json lists"]
