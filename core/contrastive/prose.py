"""A problem's result in plain words, for the console and for reports.

An explanation has up to three parts: θ is true of the first case, θ′ of the second, and χ of both.
The *fact* is what is the case, and the *foil* the alternative that is asked about. The module also
has `Section`, in which all answers are laid out, and some helpers for wording. What was proved is
worded in `proofs.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import BareResult, Status
from contrastive.logic.explanation import PARTS, Clause, Cnf, Explanation, Literal
from contrastive.proofs import of_result as proof
from contrastive.proofs import sentence

__all__ = [
    "Account",
    "Section",
    "account",
    "clause_text",
    "counted",
    "joined",
    "notices",
    "proof",
    "sentence",
    "share",
    "shown_by",
]

_LONGEST_SPOKEN = 8
"""A part with more literals is named in the sentence, and not read out."""
_MOST_LISTED = 12
"""A part with more clauses is summed up in one line, where that loses little."""
_MOST_ASSIGNED = 40
_LONGEST_LINE = 600


@dataclass(frozen=True)
class Section:
    """A heading or an opening sentence, and the list below it. Either may be empty."""

    heading: str
    lines: Sequence[str] = ()
    remarks: Sequence[str] = ()
    """For each line, an aside such as the clause's role, or an empty string."""
    symbol: str = ""
    """θ, θ′ or χ, if the lines are that part of an explanation."""
    folded: str = ""
    """One line that can stand for all, if they are many and say little."""

    @property
    def clauses(self) -> list[tuple[str, str]]:
        """Each line with its remark."""
        return list(zip_longest(self.lines, self.remarks, fillvalue=""))


@dataclass(frozen=True)
class Account:
    """A result in words: the question, the parts of the explanation, and the answer."""

    question: str
    sections: Sequence[Section]
    sentence: str
    """The answer in a sentence or two."""
    remarks: Sequence[str] = ()
    changes: Sequence[str] = ()
    """The changed literals. If there are any, they and the sentence are shown first."""


def account(result: BareResult) -> Account:
    """Returns the result in words, apart from its `notices` and its `proof`."""
    problem = result.problem
    remarks = [] if result.assignment is None else [shown_by(result.assignment)]
    changes = [_literal_text(literal, problem.labels) for literal in result.changed or ()]
    return Account(_question(problem), _sections(result), _answer(result), remarks, changes)


def summary(result: BareResult) -> str:
    """Returns the question, the answer in a sentence, and what was proved. Long lines are cut."""
    lines = [*notices(result), _question(result.problem), _answer(result), proof(result)]
    return "\n".join(
        f"{line[:_LONGEST_LINE]}…" if len(line) > _LONGEST_LINE else line for line in lines
    )


def notices(result: BareResult) -> list[str]:
    """Returns the warnings that the user should see before the answer."""
    warnings = [f"Check the question: {result.degenerate}."] if result.degenerate else []
    if result.conflict:
        count = len(result.conflict)
        opening = "This choice is ruled out" if count == 1 else f"These {count} choices conflict"
        if result.conflict_is_smallest and count > 1:
            opening += ", and no fewer do"
        choices = [result.problem.labels.get(choice, choice) for choice in result.conflict]
        warnings.append(f"{opening}: {'; '.join(choices)}.")
    return [*warnings, *(f"Note: {note}." for note in result.notes)]


def _question(problem: Problem) -> str:
    """Returns the problem as a question."""
    fact, foil = _outcome_names(problem)
    questions = {
        Kind.CONTRASTIVE: f"Why {fact} in this case, and {foil} in that one?",
        Kind.GLOBAL: f"How do {fact} and {foil} differ?",
        Kind.SEPARATOR: f"What tells {fact} from {foil}?",
        Kind.COUNTERFACTUAL: f"Why {fact}, and not {foil}?",
        Kind.DIFFERENCE: f"What would have to change to get {foil}, and not {fact}?",
    }
    return questions[problem.kind]


def _sections(result: BareResult) -> list[Section]:
    """Returns a section for each part of the explanation. A separator has only θ."""
    if result.explanation is None:
        return []
    problem = result.problem
    fact, foil = _outcome_names(problem)
    if problem.kind is Kind.SEPARATOR:
        headings = [f"Always true of {fact}, never of {foil}"]
    elif problem.kind is Kind.GLOBAL:
        headings = [f"True of {fact}", f"True of {foil}", "Shared"]
    else:
        second_case = "that case" if problem.kind is Kind.CONTRASTIVE else "the changed case"
        headings = ["True of this case", f"True of {second_case}", "Shared"]
    return [
        Section(
            heading,
            lines=[clause_text(clause, problem.labels) for clause in cnf],
            remarks=list(map(str, result.roles[part])) if result.roles else (),
            symbol=PARTS[part],
            folded=_folded(result, part, cnf),
        )
        for (part, cnf), heading in zip(result.explanation.parts.items(), headings, strict=False)
    ]


def _folded(result: BareResult, part: str, cnf: Cnf) -> str:
    """Returns one line for a long part of a change's explanation, or "" if it must be listed."""
    if result.changed is None or len(cnf) <= _MOST_LISTED:
        return ""
    changed = {literal.atom for literal in result.changed}
    count = sum(any(literal.atom in changed for literal in clause) for clause in cnf)
    if part != "chi":
        return f"{count:,} clauses, all about the changes" if count == len(cnf) else ""
    staying = f"{len(cnf) - count:,} conditions stay as they are"
    linking = counted(count, "clause links", "clauses link")
    return f"{staying}, and {linking} the changes" if count else staying


def _answer(result: BareResult) -> str:
    """Returns the explanation as a sentence, or why there is none."""
    if result.status is Status.UNSOLVABLE:
        return f"There is no explanation: {result.cause}."
    if result.explanation is None:
        return "No explanation was found before the search stopped."
    if result.changed is not None and not result.degenerate:
        return _what_changes(result, result.explanation)
    fact, foil = _outcome_names(result.problem)
    theta, theta_prime, chi = (
        _spoken(cnf, PARTS[part], result.problem.labels)
        for part, cnf in result.explanation.parts.items()
    )
    because = f"this case gives {fact} because of {theta}"
    texts = {
        Kind.SEPARATOR: f"{fact} always comes with {theta}, and {foil} never does",
        Kind.GLOBAL: f"it is {fact} exactly with {theta}, and {foil} exactly with {theta_prime}",
        Kind.CONTRASTIVE: f"{because}, and that one gives {foil} because of {theta_prime}",
    }
    text = texts.get(
        result.problem.kind, f"{because}; with {theta_prime} instead, it would give {foil}"
    )
    return f"Given {chi}: {text}." if result.explanation.chi else sentence(text)


def _what_changes(result: BareResult, explanation: Explanation) -> str:
    """Returns θ′ ∧ χ as a sentence about a change.

    Each of its clauses is met by a changed literal, is needed beside those, or holds already.
    """
    labels = result.problem.labels
    fact, foil = _outcome_names(result.problem)
    changed = set(result.changed or ())
    further = tuple(clause for clause in explanation.theta_prime if changed.isdisjoint(clause))
    staying = tuple(clause for clause in explanation.chi if changed.isdisjoint(clause))
    needed = []
    if len(changed) > _LONGEST_SPOKEN:
        needed.append(f"these {len(changed):,} changes")
    elif changed:
        literals = _spoken(tuple((literal,) for literal in sorted(changed)), "", labels)
        needed.append(f"the {'change' if len(changed) == 1 else 'changes'} to {literals}")
    if further:
        needed.append(_spoken(further, "θ′", labels))
    text = f"With {' and with '.join(needed) or 'no change'}, it would give {foil}"
    if sum(map(len, staying)) > _LONGEST_SPOKEN:
        text += f", if the {len(staying):,} other conditions of χ stay as they are"
    elif staying:
        verb = "holds" if len(staying) == 1 else "hold"
        text += f", if {_spoken(staying, 'χ', labels)} still {verb}"
    if result.problem.kind is Kind.DIFFERENCE:
        return f"{text}."
    reason = _spoken(explanation.side(0), "θ ∧ χ", labels)
    return f"{text}. As it is, it gives {fact} because of {reason}."


def shown_by(assignment: Mapping[str, bool]) -> str:
    """Returns a sentence that gives an assignment as evidence. A long one is cut short."""
    literals = [str(Literal(name, value)) for name, value in assignment.items()]
    text = " & ".join(literals[:_MOST_ASSIGNED]) or "true"
    if len(literals) > _MOST_ASSIGNED:
        text += f", and {len(literals) - _MOST_ASSIGNED:,} more"
    return f"This assignment shows it: {text}"


def clause_text(clause: Clause, labels: Mapping[str, str]) -> str:
    """Returns a clause in words. `labels` has words for atoms, and under `~atom` for negations."""
    literals = [_literal_text(literal, labels) for literal in clause]
    return " or ".join(literals) or "false (a contradiction)"


def counted(count: int, one: str, many: str = "") -> str:
    """Returns a count with its noun, such as "1 row" or "2,000 rows"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def joined(parts: Sequence[str], most: int | None = None) -> str:
    """Returns a list such as "a, b and c". The parts after the first `most` are only counted."""
    if most and len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def share(fraction: float, decimals: int = 0) -> str:
    """Returns a percentage, with as many decimals as keep a part from reading as 0% or 100%."""
    while 0 < fraction < 1 and float(f"{fraction:.{decimals}%}"[:-1]) in (0, 100):
        decimals += 1
    return f"{fraction:.{decimals}%}"


def _outcome_names(problem: Problem) -> tuple[str, str]:
    """Returns what to call the fact, which is the case, and the foil, which is not."""
    return problem.fact_label or "the fact", problem.foil_label or "the foil"


def _literal_text(literal: Literal, labels: Mapping[str, str]) -> str:
    """Returns a literal in words, by its label if it has one."""
    label = labels.get(literal.atom)
    if literal.positive:
        return label or str(literal)
    negation = f"not ({label})" if label else f"not {Literal(literal.atom)}"
    return labels.get(f"~{literal.atom}", negation)


def _spoken(cnf: Cnf, symbol: str, labels: Mapping[str, str]) -> str:
    """Returns clauses as they stand in a sentence: quoted or, if they are long, by `symbol`."""
    if not cnf:
        return "no further condition"
    if sum(map(len, cnf)) > _LONGEST_SPOKEN:
        return f"the {len(cnf)} clauses of {symbol}" if len(cnf) > 1 else f"the clause of {symbol}"
    return joined([_quoted(clause_text(clause, labels)) for clause in cnf])


def _quoted(text: str) -> str:
    """Returns a clause in quotation marks, unless it is one name that has some already."""
    return text if '"' in text and " or " not in text else f"“{text}”"
