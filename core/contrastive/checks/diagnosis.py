"""What can be said of a problem before any search: that it has no answer, or is a likely typo."""

from contrastive.checks.verifier import BOUND_NAMES, Verifier, Violation
from contrastive.ir.problem import Kind
from contrastive.logic.formula import TRUE


def obstacle(verifier: Verifier) -> Violation | None:
    """Why no explanation exists with any vocabulary and width, if that is so."""
    problem, oracle = verifier.problem, verifier.oracle
    for index, side in enumerate(verifier.sides):
        if side.lower is None:
            # For an opaque formula this question is as hard as the search itself.
            if not problem.is_opaque and oracle.model(side.upper & side.possible) is None:
                return _no_would_be_case(verifier)
        elif (found := oracle.counterexample(side.lower, side.upper)) is not None:
            if problem.kind is Kind.SEPARATOR:
                return verifier.shown_at("the fact and the foil can both hold", found)
            own, rival = ("foil", "fact") if index else ("fact", "foil")
            failure = (
                f"does not rule out the {rival}"
                if problem.formulas[own].value(found)
                else f"does not entail the {own}"
            )
            return verifier.shown_at(f"{BOUND_NAMES[problem.kind][index][0]} {failure}", found)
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


def _no_would_be_case(verifier: Verifier) -> Violation:
    problem, oracle = verifier.problem, verifier.oracle
    if oracle.model(problem.foil) is None:
        return Violation("the foil is contradictory, so no case has it")
    if oracle.model(problem.foil & ~problem.fact) is None:
        return Violation(
            "the foil entails the fact, so no case has the foil without the fact; "
            "repair the question by using '(fact) & ~(foil)' as the fact (Remark 3.9)"
        )
    return Violation("no case within 'allowed' has the foil and not the fact")
