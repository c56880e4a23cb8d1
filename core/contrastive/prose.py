"""A result in plain words, for the console and for reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from contrastive.ir.objective import Criterion, Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Result, Status
from contrastive.logic.explanation import PARTS, Clause, Cnf, Explanation, Literal

__all__ = ["Account", "Section", "account", "proof", "shown_by"]

_MEASURES = {Objective.SIZE: "size", Objective.SIDES: "sides of size", Objective.COST: "cost"}
_AIMS = {
    Criterion.SIZE: "be smallest",
    Criterion.UNSHARED: "share the most",
    Criterion.COST: "cost the least",
}
_LONGEST_SPOKEN = 8
"""A part with more literals is named in the sentence, and not read out."""


@dataclass(frozen=True)
class Section:
    """One of θ, θ′ and χ."""

    symbol: str
    heading: str
    clauses: Sequence[tuple[str, str]]
    """Each clause in words, with its role or an empty string."""


@dataclass(frozen=True)
class Account:
    """All that is said of a result. A plugin may put its own words in one."""

    question: str
    sections: Sequence[Section]
    sentence: str
    remarks: Sequence[str] = ()


def account(result: Result) -> Account:
    shown = [] if result.assignment is None else [shown_by(result.assignment)]
    return Account(_question(result.problem), _sections(result), _sentence(result), shown)


def _question(problem: Problem) -> str:
    fact, foil = _names(problem)
    match problem.kind:
        case Kind.CONTRASTIVE:
            return f"Why {fact} in this case, and {foil} in that one?"
        case Kind.GLOBAL:
            return f"How do {fact} and {foil} differ?"
        case Kind.SEPARATOR:
            return f"What tells {fact} from {foil}?"
        case Kind.COUNTERFACTUAL:
            return f"Why {fact}, and not {foil}?"
        case Kind.DIFFERENCE:
            return f"What would have to change to get {foil}, and not {fact}?"


def _sections(result: Result) -> list[Section]:
    if result.explanation is None:
        return []
    problem = result.problem
    fact, foil = _names(problem)
    if problem.kind is Kind.SEPARATOR:
        headings = [f"Always true of {fact}, never of {foil}"]
    elif problem.kind is Kind.GLOBAL:
        headings = [f"True of {fact}", f"True of {foil}", "Shared"]
    else:
        that = "that case" if problem.kind is Kind.CONTRASTIVE else "the would-be case"
        headings = ["True of this case", f"True of {that}", "Shared"]
    made = []
    for (part, cnf), heading in zip(result.explanation.parts.items(), headings, strict=False):
        roles = result.roles[part] if result.roles else [""] * len(cnf)
        words = [_clause(clause, problem.labels) for clause in cnf]
        made.append(Section(PARTS[part], heading, list(zip(words, map(str, roles), strict=True))))
    return made


def _sentence(result: Result) -> str:
    problem, explanation = result.problem, result.explanation
    if explanation is None:
        if result.status is Status.UNSOLVABLE:
            return f"There is no explanation: {result.cause}."
        return "No explanation was found before the search stopped."
    fact, foil = _names(problem)
    theta, theta_prime, chi = (
        _spoken(cnf, PARTS[part], problem.labels) for part, cnf in explanation.parts.items()
    )
    given = f"Given {chi}: " if explanation.chi else ""
    match problem.kind:
        case Kind.SEPARATOR:
            text = f"{fact} always comes with {theta}, and {foil} never does"
        case Kind.GLOBAL:
            text = f"it is {fact} exactly with {theta}, and {foil} exactly with {theta_prime}"
        case Kind.CONTRASTIVE:
            text = (
                f"this case gives {fact} because of {theta}, "
                f"and that one gives {foil} because of {theta_prime}"
            )
        case _:
            text = (
                f"this case gives {fact} because of {theta}; "
                f"with {theta_prime} instead, it would give {foil}"
            )
    return f"{given}{text}." if given else f"{text[0].upper()}{text[1:]}."


def proof(result: Result) -> str:
    """The sizes, and how much of their minimality is proved."""
    run = f"({result.backend}, {result.seconds:.3f} s)"
    if result.status is Status.UNSOLVABLE:
        return f"Proved unsolvable {run}."
    criteria, bound = result.problem.criteria, result.lower_bound
    if result.explanation is None:
        return f"Any explanation has {_MEASURES[criteria.objective]} {bound} or more {run}."
    totals = _totals(result, result.explanation)
    if result.status is Status.OPTIMAL:
        return f"{totals}: proved optimal {run}."
    best = "cheapest" if criteria.objective is Objective.COST else "smallest"
    if bound != criteria.shown(criteria.of(result.explanation)[0]):
        return f"{totals}: valid, but not proved {best}; the lower bound is {bound} {run}."
    rest = " or ".join(_AIMS[each] for each in criteria.order[1:])
    return f"{totals}: valid and proved {best}, but not proved to {rest} {run}."


def optimality(problem: Problem) -> str:
    """What `optimal` says under the problem's objective."""
    if problem.objective is Objective.COST:
        return (
            "No explanation costs less, none of this cost is smaller, "
            "and none of this cost and size shares more."
        )
    if problem.objective is Objective.SIDES:
        return "No explanation has smaller sides, and none with sides of this size shares more."
    cheapest = "" if problem.costs is None else " Of those that are as good, none costs less."
    return f"No explanation is smaller, and none of this size shares more.{cheapest}"


def progress(result: Result) -> str:
    """The best answer so far and the lower bound, both by the first criterion."""
    criteria, found = result.problem.criteria, result.explanation
    best = criteria.shown(criteria.of(found)[0]) if found else "none yet"
    return f"best {criteria.objective} {best}, lower bound {result.lower_bound}"


def _totals(result: Result, explanation: Explanation) -> str:
    """The first criterion comes first."""
    problem, sizes = result.problem, f"size {result.size}"
    if problem.kind is not Kind.SEPARATOR:
        sizes += f", of which {result.shared_size} shared"
    if problem.objective is Objective.COST:
        return f"Cost {result.cost}; {sizes}"
    if problem.objective is Objective.SIDES:
        sizes = f"sides {problem.criteria.of(explanation)[0]} in all; {sizes}"
    return sizes.capitalize() + ("" if result.cost is None else f"; cost {result.cost}")


def shown_by(assignment: Mapping[str, bool]) -> str:
    term = " & ".join(str(Literal(name, value)) for name, value in assignment.items())
    return f"This assignment shows it: {term or 'true'}"


def _names(problem: Problem) -> tuple[str, str]:
    return problem.fact_label or "the fact", problem.foil_label or "the foil"


def _literal(literal: Literal, labels: Mapping[str, str]) -> str:
    plain = labels.get(literal.atom)
    if literal.positive:
        return plain or str(literal)
    negation = f"not ({plain})" if plain else f"not {Literal(literal.atom)}"
    return labels.get(f"~{literal.atom}", negation)


def _clause(clause: Clause, labels: Mapping[str, str]) -> str:
    return " or ".join(_literal(literal, labels) for literal in clause) or "false (a contradiction)"


def _spoken(cnf: Cnf, symbol: str, labels: Mapping[str, str]) -> str:
    if not cnf:
        return "no further condition"
    if sum(map(len, cnf)) > _LONGEST_SPOKEN:
        return f"the {len(cnf)} clauses of {symbol}" if len(cnf) > 1 else f"the clause of {symbol}"
    return " and ".join(f"“{_clause(clause, labels)}”" for clause in cnf)
