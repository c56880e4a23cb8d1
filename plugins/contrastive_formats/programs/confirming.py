"""Holds core's answers about a logic program against clingo, and adds the rules behind them.

An *input* is a fact of the case or an `#external` atom. The *foil* says of some atoms whether they
should hold.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from contrastive import BackendError, Check, Limits, Status, Why, call_within
from contrastive.rules import Rule
from contrastive.variables import as_list
from contrastive_formats.programs.answer_sets import (
    Literals,
    Model,
    can_meet,
    constraints_against,
    model_of,
)
from contrastive_formats.programs.answers import Bindings
from contrastive_formats.programs.syntax import Program
from contrastive_formats.programs.tracing import Tracer
from contrastive_formats.programs.worker import in_worker


@dataclass(frozen=True)
class Evidence:
    """The parts of an answer that clingo is given. Unlike the answer, they are quick to send."""

    program: Program
    case: Literals
    """For each input, whether it is a fact."""
    goal: Literals
    """What must hold after a change, beside the constraints."""
    needs_change: bool
    changes: list[Mapping[str, tuple[Any, Any]]]
    broken: list[Rule]
    """The broken rules, without their formulas."""

    def facts_after(self, moves: Mapping[str, tuple[Any, Any]]) -> set[str]:
        """Returns the facts of the case after a change."""
        values = {**self.case, **{name: new for name, (_, new) in moves.items()}}
        return {name for name, is_fact in values.items() if is_fact}


def confirmed_fields(
    program: Program, answer: Why | Check, goal: Literals, deadline: float
) -> dict[str, Any]:
    """Returns the fields that a program's answer adds to core's, from what clingo derives.

    Raises BackendError if clingo refutes the answer. A claim about all changes takes a search,
    which ends at the `deadline`.
    """
    evidence = Evidence(
        program,
        answer.case,
        goal,
        isinstance(answer, Why) or not answer.valid,
        [change.moves for change in answer.alternatives if change.moves],
        [rule._replace(body=[]) for rule in answer.broken],
    )
    run = partial(_run_on_facts, evidence, explains=isinstance(answer, Why))
    fields = in_worker(program.path, run)
    _raise_if_refuted(fields)
    return fields | _prove_again(evidence, answer, deadline)


def _run_on_facts(evidence: Evidence, explains: bool) -> dict[str, Any]:
    """Returns the rules behind the case and its best change, or under `refuted` a false claim."""
    program, goal = evidence.program, evidence.goal
    facts = evidence.facts_after({})
    model = model_of(program, facts)
    tracer = Tracer(program, facts, model.atoms)
    violations = _violations(evidence, tracer)
    # A case that breaks only the rule for the `output` still has an answer set.
    keeps_constraints = all(rule.name == "output" for rule in evidence.broken)
    if violations is None or model.is_answer_set != keeps_constraints:
        return {"refuted": "about which constraints the case breaks"}
    if (model.is_answer_set and model.meets(goal)) == evidence.needs_change:
        return {"refuted": "about whether the case needs a change"}
    new_models: list[Model] = []
    for moves in evidence.changes:
        new_models.append(model_of(program, evidence.facts_after(moves)))
        if not (new_models[-1].is_answer_set and new_models[-1].meets(goal)):
            return {"refuted": "that the change works"}
    if not explains:
        return {"violations": violations}

    states = {name: name in model.atoms for name in goal}
    contrary = {name: is_true for name, is_true in states.items() if is_true != goal[name]}
    blocked, derivation = tracer.explain(contrary)
    gained = [name for name, is_true in contrary.items() if not is_true]
    new_derivation = []
    if new_models:
        new_facts = evidence.facts_after(evidence.changes[0])
        new_derivation = Tracer(program, new_facts, new_models[0].atoms).derivation(gained)
    return {
        "violations": violations,
        "contrary": contrary,
        "blocked": blocked,
        "derivation": derivation,
        "new_derivation": new_derivation,
        "underivable": [name for name in gained if all(rule.atom != name for rule in blocked)],
    }


def _violations(evidence: Evidence, tracer: Tracer) -> list[Bindings] | None:
    """Returns the broken instances of each broken rule, or None if a constraint has none."""
    constraints = {
        (constraint.file, constraint.line, constraint.as_rule().text): constraint
        for constraint in evidence.program.constraints
    }
    violations = []
    for rule in evidence.broken:
        # The rules for a classical negation and for the `output` are no constraints of the file.
        constraint = constraints.get((rule.file, rule.line or 0, rule.text))
        violations.append(tracer.violations(constraint) if constraint else [{}])
    return violations if all(violations) else None


def _prove_again(evidence: Evidence, answer: Why | Check, deadline: float) -> dict[str, Any]:
    """Has clingo prove that the reason suffices, and that no change will do if that is claimed.

    Returns whether it did, and the constraints that rule out every change. Raises BackendError if
    it finds facts that refute a claim.
    """
    unconfirmed = {"is_confirmed": False, "obstacles": []}
    frozen = None
    if answer.status is Status.UNSOLVABLE:
        frozen = _frozen_inputs(evidence.case, answer.limits or Limits())
    reason = answer.reason if isinstance(answer, Why) else None
    if reason is None and frozen is None:
        has_checked_all = answer.status in (Status.OPTIMAL, Status.FEASIBLE)
        return unconfirmed | {"is_confirmed": has_checked_all}
    seconds = max(deadline - time.monotonic(), 1e-3)
    try:
        fields = call_within(seconds, partial(_search_all_facts, evidence, reason, frozen))
    except TimeoutError:
        return unconfirmed
    _raise_if_refuted(fields)
    if frozen is None and answer.status in (Status.UNSOLVABLE, Status.UNKNOWN):
        return unconfirmed
    return fields


def _search_all_facts(
    evidence: Evidence, reason: Literals | None, frozen: Literals | None
) -> dict[str, Any]:
    """Returns a confirmation that no facts with the reason, or the frozen values, meet the goal.

    If some do, it returns the false claim under `refuted`.
    """
    program, inputs, goal = evidence.program, list(evidence.case), evidence.goal
    if reason is not None and can_meet(program, inputs, reason, goal):
        return {"refuted": "that the reason suffices"}
    if frozen is None:
        return {"is_confirmed": True, "obstacles": []}
    if can_meet(program, inputs, frozen, goal):
        return {"refuted": "that there is no such change"}
    obstacles = constraints_against(program, inputs, frozen, goal)
    return {"is_confirmed": True, "obstacles": [constraint.as_rule() for constraint in obstacles]}


def _raise_if_refuted(fields: dict[str, Any]) -> None:
    """Raises BackendError for a refuted claim. From a worker, that would read as a crash."""
    if "refuted" in fields:
        raise BackendError(f"clingo refutes the claim {fields['refuted']}")


def _frozen_inputs(case: Literals, limits: Limits) -> Literals | None:
    """Returns the inputs that the limits keep as they are, or None if they say more than that."""
    if limits.rules or limits.ranges or limits.categories or limits.move_by or limits.move_within:
        return None
    frozen = set(as_list(limits.frozen))
    frozen.update(name for name in as_list(limits.rise_only) if case[name])
    frozen.update(name for name in as_list(limits.fall_only) if not case[name])
    if limits.only is not None:
        frozen.update(case.keys() - set(as_list(limits.only)))
    return {name: case[name] for name in frozen}
