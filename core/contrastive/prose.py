"""A result in plain words, for the console and for reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from contrastive.ir.objective import Criterion, Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import BareResult, Status
from contrastive.logic.explanation import PARTS, Clause, Cnf, Explanation, Literal

__all__ = [
    "Account",
    "Section",
    "account",
    "clause_text",
    "counted",
    "notices",
    "proof",
    "share",
    "shown_by",
]

_MEASURES = {Objective.SIZE: "size", Objective.SIDES: "sides of size", Objective.COST: "cost"}
_AIMS = {
    Criterion.SIZE: "be smallest",
    Criterion.UNSHARED: "share the most",
    Criterion.COST: "cost the least",
}
_LONGEST_SPOKEN = 8
"""A part with more literals is named in the sentence, and not read out."""
_MOST_LISTED = 12
_LONGEST_SHOWN = 40
_LONGEST_LINE = 600


@dataclass(frozen=True)
class Section:
    """One of θ, θ′ and χ."""

    symbol: str
    heading: str
    clauses: Sequence[tuple[str, str]]
    """Each clause in words, with its role or an empty string."""
    folded: str = ""
    """A line to stand for the clauses, if they are many and say little."""


@dataclass(frozen=True)
class Account:
    """All that is said of a result."""

    question: str
    sections: Sequence[Section]
    sentence: str
    remarks: Sequence[str] = ()
    changes: Sequence[str] = ()
    """If there are any, they and the sentence come first."""


def account(result: BareResult) -> Account:
    problem = result.problem
    shown = [] if result.assignment is None else [shown_by(result.assignment)]
    changes = [_literal(literal, problem.labels) for literal in result.changed or ()]
    return Account(_question(problem), _sections(result), _sentence(result), shown, changes)


def summary(result: BareResult) -> str:
    """The question, the answer in a sentence, and what was proved. No line is long."""
    lines = [*notices(result), _question(result.problem), _sentence(result), proof(result)]
    return "\n".join(f"{line[:_LONGEST_LINE]}…" if line[_LONGEST_LINE:] else line for line in lines)


def notices(result: BareResult) -> list[str]:
    """What the user should see before the answer."""
    said = [f"Check the question: {result.degenerate}."] if result.degenerate else []
    if result.conflict:
        count, labels = len(result.conflict), result.problem.labels
        which = "This choice is ruled out" if count == 1 else f"These {count} choices conflict"
        which += ", and no fewer do" * (result.conflict_is_smallest and count > 1)
        said.append(f"{which}: {'; '.join(labels.get(each, each) for each in result.conflict)}.")
    return [*said, *(f"Note: {note}." for note in result.notes)]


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


def _sections(result: BareResult) -> list[Section]:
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
        words = [clause_text(clause, problem.labels) for clause in cnf]
        clauses = list(zip(words, map(str, roles), strict=True))
        made.append(Section(PARTS[part], heading, clauses, _folded(result, part, cnf)))
    return made


def _folded(result: BareResult, part: str, cnf: Cnf) -> str:
    if result.changed is None or len(cnf) <= _MOST_LISTED:
        return ""
    changed = {literal.atom for literal in result.changed}
    count = sum(any(literal.atom in changed for literal in clause) for clause in cnf)
    if part != "chi":
        return f"{count:,} clauses, all about the changes" if count == len(cnf) else ""
    linking = f", and {count:,} clause{'s link' if count > 1 else ' links'} the changes" * bool(
        count
    )
    return f"{len(cnf) - count:,} conditions stay as they are{linking}"


def _what_changes(result: BareResult, explanation: Explanation) -> str:
    """θ′ ∧ χ, restated: each of its clauses is met by a change, is asked for, or holds already."""
    problem, changed = result.problem, set(result.changed or ())
    (fact, foil), labels = _names(problem), problem.labels
    further, staying = (
        tuple(clause for clause in cnf if changed.isdisjoint(clause))
        for cnf in (explanation.theta_prime, explanation.chi)
    )
    needed = []
    if changed:
        listed = _spoken(tuple((each,) for each in sorted(changed)), "", labels)
        count = f"these {len(changed):,} changes"
        needed.append(
            count
            if len(changed) > _LONGEST_SPOKEN
            else f"the change{'s' * (len(changed) > 1)} to {listed}"
        )
    if further:
        needed.append(_spoken(further, "θ′", labels))
    text = f"With {' and with '.join(needed) or 'no change'}, it would give {foil}"
    if sum(map(len, staying)) > _LONGEST_SPOKEN:
        text += f", if the {len(staying):,} other conditions of χ stay as they are"
    elif staying:
        text += f", if {_spoken(staying, 'χ', labels)} still hold{'s' * (len(staying) == 1)}"
    if problem.kind is Kind.DIFFERENCE:
        return f"{text}."
    reason = _spoken(explanation.side(0), "θ ∧ χ", labels)
    return f"{text}. As it is, it gives {fact} because of {reason}."


def _sentence(result: BareResult) -> str:
    problem, explanation = result.problem, result.explanation
    if explanation is None:
        if result.status is Status.UNSOLVABLE:
            return f"There is no explanation: {result.cause}."
        return "No explanation was found before the search stopped."
    if result.changed is not None and not result.degenerate:
        return _what_changes(result, explanation)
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


def proof(result: BareResult) -> str:
    """The sizes, and how much of their minimality is proved."""
    run = f"({result.backend}, {result.seconds:.3f} s)"
    if result.status is Status.UNSOLVABLE:
        return f"Proved unsolvable {run}."
    criteria, bound = result.problem.criteria, result.lower_bound
    if result.explanation is None:
        return f"Any explanation has {_MEASURES[criteria.objective]} {bound} or more {run}."
    totals = _totals(result)
    if result.status is Status.OPTIMAL:
        return f"{totals}: proved optimal {run}."
    best = "cheapest" if criteria.objective is Objective.COST else "smallest"
    if bound != criteria.shown(result.key[0]):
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


def progress(result: BareResult) -> str:
    """The best answer so far and the lower bound, both by the first criterion."""
    criteria = result.problem.criteria
    best = criteria.shown(result.key[0]) if result.explanation else "none yet"
    return f"best {criteria.objective} {best}, lower bound {result.lower_bound}"


def _totals(result: BareResult) -> str:
    """The first criterion comes first."""
    problem, sizes = result.problem, f"size {result.size}"
    if problem.kind is not Kind.SEPARATOR:
        sizes += f", of which {result.shared_size} shared"
    if problem.objective is Objective.COST:
        return f"Cost {result.cost}; {sizes}"
    if problem.objective is Objective.SIDES:
        sizes = f"sides {result.key[0]} in all; {sizes}"
    return sizes.capitalize() + ("" if result.cost is None else f"; cost {result.cost}")


def shown_by(assignment: Mapping[str, bool]) -> str:
    literals = [str(Literal(name, value)) for name, value in assignment.items()]
    more = f", and {len(literals) - _LONGEST_SHOWN:,} more" * (len(literals) > _LONGEST_SHOWN)
    return f"This assignment shows it: {' & '.join(literals[:_LONGEST_SHOWN]) or 'true'}{more}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def share(fraction: float, decimals: int = 0) -> str:
    """A percentage, with as many decimals as keep a part from reading as all or as nothing."""
    while 0 < fraction < 1 and float(f"{fraction:.{decimals}%}"[:-1]) in (0, 100):
        decimals += 1
    return f"{fraction:.{decimals}%}"


def _names(problem: Problem) -> tuple[str, str]:
    return problem.fact_label or "the fact", problem.foil_label or "the foil"


def _literal(literal: Literal, labels: Mapping[str, str]) -> str:
    plain = labels.get(literal.atom)
    if literal.positive:
        return plain or str(literal)
    negation = f"not ({plain})" if plain else f"not {Literal(literal.atom)}"
    return labels.get(f"~{literal.atom}", negation)


def clause_text(clause: Clause, labels: Mapping[str, str]) -> str:
    return " or ".join(_literal(literal, labels) for literal in clause) or "false (a contradiction)"


def _spoken(cnf: Cnf, symbol: str, labels: Mapping[str, str]) -> str:
    if not cnf:
        return "no further condition"
    if sum(map(len, cnf)) > _LONGEST_SPOKEN:
        return f"the {len(cnf)} clauses of {symbol}" if len(cnf) > 1 else f"the clause of {symbol}"
    *first, last = (_quoted(clause_text(clause, labels)) for clause in cnf)
    return f"{', '.join(first)} and {last}" if first else last


def _quoted(words: str) -> str:
    """A name may have quotes of its own."""
    return words if '"' in words and " or " not in words else f"“{words}”"
