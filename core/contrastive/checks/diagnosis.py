"""What can be said of a problem before any search: that it has no answer, or is a likely typo."""

import shlex
from collections.abc import Iterator

from contrastive.checks.probe import Probe
from contrastive.checks.verifier import BOUND_NAMES, Verifier, Violation
from contrastive.ir.problem import Kind
from contrastive.logic.clauses import ClauseList
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, all_of, short_text, walk
from contrastive.logic.notation import Op
from contrastive.logic.sources import Loaded

_LONGEST_NAMED = 300


def obstacle(verifier: Verifier) -> Violation | None:
    """Why no explanation exists with any vocabulary and width, if that is so."""
    problem, oracle = verifier.problem, verifier.oracle
    for index, side in enumerate(verifier.sides):
        if side.lower is None:
            # For an opaque formula this question is as hard as the search itself.
            if not problem.is_opaque and oracle.model(side.upper & side.possible) is None:
                return _no_would_be_case(verifier)
        elif (found := oracle.counterexample(side.lower, side.upper)) is not None:
            bounds = side.lower, side.upper
            if problem.kind is Kind.SEPARATOR:
                return verifier.shown_at("the fact and the foil can both hold", found, bounds)
            own, rival = ("foil", "fact") if index else ("fact", "foil")
            failure = (
                f"does not rule out the {rival}"
                if problem.formulas[own].value(found)
                else f"does not entail the {own}"
            )
            return verifier.shown_at(
                f"{BOUND_NAMES[problem.kind][index][0]} {failure}", found, bounds
            )
    return None


def degeneracy(verifier: Verifier) -> str | None:
    """Which instance or side is contradictory, if one is."""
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
    """Ever fewer choices of a contradictory instance that conflict, and whether none are fewer."""
    problem = verifier.problem
    cases = [problem.fact] if problem.kind is Kind.SEPARATOR else [problem.instance, problem.other]
    for case in () if problem.is_opaque else cases:
        if case is not None and verifier.oracle.model(case) is None:
            parts = list(walk(case, enter=lambda node: node.op is Op.AND and not _is_rules(node)))
            rules = all_of(filter(_is_rules, parts))
            choices = [each for each in parts if each.op is not Op.AND and not _is_rules(each)]
            probe = Probe(problem.atoms, problem.background)
            for places, is_smallest in probe.conflicts(rules, choices, deadline):
                yield tuple(_named(choices[place], place) for place in places), is_smallest
            return


def _is_rules(node: Formula) -> bool:
    """A file holds rules, unless it only lists literals."""
    if isinstance(node, ClauseList):
        return not node.is_term
    return isinstance(node, Loaded) and not all(map(Literal.of, node.conjuncts()))


def _named(choice: Formula, place: int) -> str:
    return short_text(choice, _LONGEST_NAMED) or f"(choice number {place + 1})"


def _no_would_be_case(verifier: Verifier) -> Violation:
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
