"""Finds out, before any search, that a problem has no answer or has a contradictory part.

The *fact* is what is the case, and the *foil* the alternative that is asked about. An explanation
has a formula for each, its *side*. Each must follow from one formula, its *lower bound*, and entail
another, its *upper bound*. The *instance* is the case that is asked about. The *background* is a
formula that holds in every case.
"""

import shlex
from collections.abc import Iterator

from contrastive.checks.probe import Probe
from contrastive.checks.verifier import BOUND_NAMES, Verifier, Violation
from contrastive.ir.problem import Kind, Problem
from contrastive.logic.clauses import ClauseList
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, all_of, short_text, walk
from contrastive.logic.notation import Op
from contrastive.logic.sources import Loaded

_LONGEST_NAMED = 300
"""A choice whose text is longer goes by its number."""


def obstacle(verifier: Verifier) -> Violation | None:
    """Returns why no explanation exists with any vocabulary and width, or None if one may."""
    problem, oracle = verifier.problem, verifier.oracle
    for index, side in enumerate(verifier.sides):
        if side.lower is None:
            # For an opaque formula this question is as hard as the search itself.
            if not problem.is_opaque and oracle.model(side.upper & side.possible) is None:
                return _why_no_counterfactual(verifier)
        elif (assignment := oracle.counterexample(side.lower, side.upper)) is not None:
            cause = _why_bounds_cross(problem, index, assignment)
            return verifier.shown_at(cause, assignment, (side.lower, side.upper))
    return None


def _why_bounds_cross(problem: Problem, index: int, assignment: frozenset[str]) -> str:
    """Returns in words how the assignment meets a side's lower bound but not its upper one."""
    if problem.kind is Kind.SEPARATOR:
        return "the fact and the foil can both hold"
    wanted, rival = ("foil", "fact") if index else ("fact", "foil")
    lower_name, _ = BOUND_NAMES[problem.kind][index]
    if problem.formulas[wanted].value(assignment):
        return f"{lower_name} does not rule out the {rival}"
    return f"{lower_name} does not entail the {wanted}"


def degeneracy(verifier: Verifier) -> str | None:
    """Returns a sentence on which instances or sides are contradictory, or None if none is."""
    problem = verifier.problem
    suffix = "" if problem.background == TRUE else ", given the background"
    causes = [
        f"{name} is contradictory{suffix}"
        for side, (name, _) in zip(verifier.sides, BOUND_NAMES[problem.kind], strict=True)
        if name and side.lower is not None and verifier.oracle.model(side.lower) is None
    ]
    if problem.kind is Kind.SEPARATOR and verifier.oracle.model(problem.foil) is None:
        causes.append(f"the foil is contradictory{suffix}")
    return "; ".join(causes) or None


def conflicts(verifier: Verifier, deadline: float) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Yields ever smaller sets of conflicting choices in the first contradictory instance.

    The choices are its conjuncts. With each set comes whether it is proved to be a smallest.
    """
    problem = verifier.problem
    if problem.is_opaque:
        return
    cases = [problem.fact] if problem.kind is Kind.SEPARATOR else [problem.instance, problem.other]
    for case in cases:
        if case is not None and verifier.oracle.model(case) is None:
            parts = list(walk(case, enter=lambda node: node.op is Op.AND and not _is_rules(node)))
            rules = all_of(filter(_is_rules, parts))
            choices = [part for part in parts if part.op is not Op.AND and not _is_rules(part)]
            probe = Probe(problem.atoms, problem.background)
            for places, is_smallest in probe.conflicts(rules, choices, deadline):
                yield tuple(_named(choices[place], place) for place in places), is_smallest
            return


def _is_rules(node: Formula) -> bool:
    """Returns whether a formula is a file of rules. One that only lists literals holds choices."""
    if isinstance(node, ClauseList):
        return not node.is_term
    return isinstance(node, Loaded) and not all(map(Literal.of, node.conjuncts()))


def _named(choice: Formula, place: int) -> str:
    """Returns a choice as text or, if that is too long, its number."""
    return short_text(choice, _LONGEST_NAMED) or f"(choice number {place + 1})"


def _why_no_counterfactual(verifier: Verifier) -> Violation:
    """Returns the reason why no permitted case has the foil and not the fact."""
    problem, oracle = verifier.problem, verifier.oracle
    if oracle.model(problem.foil) is None:
        return Violation("the foil is contradictory, so no case has it")
    if oracle.model(problem.foil & ~problem.fact) is None:
        repair = "--define 'f=FACT' --define 'g=FOIL' --fact 'f & ~g' --foil g"
        if fact := short_text(problem.fact & ~problem.foil, longest=200):
            repair = f"--fact {shlex.quote(fact)}"
        return Violation(
            "the foil entails the fact, so no case has the foil without the fact; "
            f"repair the question with {repair} (Remark 3.9)"
        )
    return Violation("no case within 'allowed' has the foil and not the fact")
