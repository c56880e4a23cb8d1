"""A result in plain words, for the console and for reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Result, Status
from contrastive.logic.explanation import PARTS, Clause, Cnf, Literal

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
    if result.explanation is None:
        return f"Any explanation has size {result.lower_bound} or more {run}."
    sizes = f"Size {result.size}"
    if result.problem.kind is not Kind.SEPARATOR:
        sizes += f", of which {result.shared_size} shared"
    if result.status is Status.OPTIMAL:
        return f"{sizes}: proved optimal {run}."
    if result.lower_bound == result.size:
        return f"{sizes}: valid and proved smallest, but not proved to share the most {run}."
    return (
        f"{sizes}: valid, but not proved smallest; the lower bound is {result.lower_bound} {run}."
    )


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
