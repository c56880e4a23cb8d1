"""What was proved, in words that claim no more than that.

Every such sentence is made here, from the `Claim` that also gives an answer its JSON keys: for a
problem's result, a rule set's answer, a model's answer, a line of a table and an audit's finding.

The *fact* is what is the case, and the *foil* the alternative that is asked about. *Limits* say
what the user lets change, and *premises* are all other assumptions. *Advice* is a change that meets
further conditions for being recommended. An *audit* is a question about all of a model's rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

from contrastive.ir.objective import Criterion, Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import BareResult, Claim, Status

__all__ = [
    "LeastChange",
    "assumption_lines",
    "in_brief",
    "of_conditions",
    "of_model_change",
    "of_no_answer",
    "of_no_change",
    "of_reason",
    "of_repair",
    "of_rule_change",
    "of_value",
    "scope",
]

_MEASURES = {Objective.SIZE: "size", Objective.SIDES: "sides of size", Objective.COST: "cost"}
_AIMS = {
    Criterion.SIZE: "be smallest",
    Criterion.UNSHARED: "share the most",
    Criterion.COST: "cost the least",
}
_SOUGHT = {Kind.SEPARATOR: "reason", Kind.CONTRASTIVE: "contrast"}
_STOPPED = "The change works, but the search stopped before it could rule out"


class LeastChange(NamedTuple):
    """The measures of the best change that was found, and the bounds that were proved on them."""

    size: int
    """The number of changed variables or features."""
    fewest: int
    """No change has fewer than this."""
    cost: float | None
    """What the change costs, or None if no cost was computed."""
    is_by_cost: bool
    """Whether the cost was minimised first. Otherwise it only breaks ties of the size."""
    least_cost: float = 0
    """No change costs less than this, if the cost was minimised first."""
    is_open_ended: bool = False
    """Whether a number must pass a bound such as `> 100`, so that it is measured to the bound."""

    @property
    def cost_text(self) -> str:
        """The cost as a verb phrase, such as "costs 2.5"."""
        return f"costs {self.cost:g}{' up to the bound' if self.is_open_ended else ''}"


def scope(claim: Claim) -> str:
    """Returns the words that end a sentence and confine it to the claim's assumptions, if any."""
    if claim.limits:
        return " within the limits and assumptions" if claim.premises else " within the limits"
    return " under the assumptions" if claim.premises else ""


def assumption_lines(claim: Claim) -> list[str]:
    """Returns a sentence for each limit and premise. Those that come from the data say so."""
    return [
        f"Assumed from the data: {text}." if text in claim.inferred else sentence(text)
        for text in (*claim.limits, *claim.premises)
    ]


def sentence(text: str) -> str:
    """Returns the text with a capital letter and a full stop."""
    return f"{text[:1].upper()}{text[1:]}."


# A problem's result


def of_result(result: BareResult) -> str:
    """Returns the sizes of a result, and how much of their minimality is proved."""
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
    unproved = " or ".join(_AIMS[criterion] for criterion in criteria.order[1:])
    return f"{totals}: valid and proved {best}, but not proved to {unproved} {run}."


def optimality(problem: Problem) -> str:
    """Returns what the status `optimal` means under the problem's objective."""
    ties = "" if problem.costs is None else " Of those that are as good, none costs less."
    meanings = {
        Objective.SIZE: f"No explanation is smaller, and none of this size shares more.{ties}",
        Objective.SIDES: (
            "No explanation has smaller sides, and none with sides of this size shares more."
        ),
        Objective.COST: (
            "No explanation costs less, none of this cost is smaller, "
            "and none of this cost and size shares more."
        ),
    }
    return meanings[problem.objective]


def _totals(result: BareResult) -> str:
    """Returns the sizes and the cost of an explanation, with the objective's measure first."""
    sizes = f"size {result.size}"
    if result.problem.kind is not Kind.SEPARATOR:
        sizes += f", of which {result.shared_size} shared"
    if result.problem.objective is Objective.COST:
        return f"Cost {result.cost}; {sizes}"
    if result.problem.objective is Objective.SIDES:
        sizes = f"sides {result.key[0]} in all; {sizes}"
    return sizes.capitalize() + ("" if result.cost is None else f"; cost {result.cost}")


# A rule set's answer


def of_rule_change(claim: Claim, change: LeastChange, has_distances: bool, held: str = "") -> str:
    """Returns how far the best change to a case is proved to be the best.

    Without `has_distances`, no change is nearer than another one of as many variables. `held`
    names the inputs that the search held still, if any.
    """
    within = scope(claim)
    is_optimal = claim.status is Status.OPTIMAL
    if change.is_by_cost and is_optimal:
        none_cheaper = _holding(held, f"no change{within} costs less")
        return f"That {change.cost_text}, and {none_cheaper} (proved)."
    if change.is_by_cost:
        return f"That {change.cost_text}. The time ran out, so another change may cost less."
    if change.fewest < change.size:
        return "That works. The time ran out, so fewer changes may do."
    on_count = "one change is enough"
    if change.size > 1:
        on_count = f"no fewer than {change.size:,} changes{within} will do"
        within = ""
    on_count = _holding(held, on_count)
    if not is_optimal:
        return sentence(f"{on_count} (proved). The time ran out, so there may be a nearer one")
    if not has_distances:
        return sentence(f"{on_count} (proved)")
    rival = "no other bound" if change.is_open_ended else "none"
    return sentence(f"{on_count}, and {rival}{within} is nearer (proved)")


def _holding(held: str, statement: str) -> str:
    """Returns a statement that is confined to the changes which leave the `held` inputs alone."""
    return f"with {held} held still, {statement}" if held else statement


def of_repair(claim: Claim, change: LeastChange, held: str = "") -> str:
    """Returns whether a repair is proved to be the least, and its cost, to stand in brackets."""
    proof = f"proved with {held} held still" if held else "proved"
    if claim.status is not Status.OPTIMAL:
        proof = "not proved: the time ran out"
    return f"{proof}, {change.cost_text}" if change.is_by_cost else proof


def of_no_change(claim: Claim, aim: str, held: str = "") -> str:
    """Returns why a case has no change that does `aim`, such as "keeps all rules"."""
    if claim.status is Status.UNKNOWN:
        return "The time ran out before a further change was found or ruled out."
    return sentence(_holding(held, f"no change{scope(claim)} {aim} (proved)"))


def of_reason(conditions: str, is_smallest: bool, is_within_rules: bool, held: str = "") -> str:
    """Returns the conditions that settle a case's outcome, with what was proved of them.

    `is_smallest` says that no fewer conditions do. With `is_within_rules`, a claim about every case
    covers only those that satisfy the rules. `held` names the inputs that are taken as given.
    """
    if not conditions:
        cases = "case that keeps the rules" if is_within_rules else "case"
        return f"Every {cases} gets this outcome (proved)."
    label = "Smallest reason (proved)" if is_smallest else "A reason (not proved smallest)"
    return f"{label}, with {held} held still: {conditions}" if held else f"{label}: {conditions}"


def of_assertion(assertion: str, assumptions: Sequence[str], note: str) -> str:
    """Returns the line for an assertion that holds, with all that narrows its proof."""
    remarks = [*assumptions, note] if note else assumptions
    return f"Proved: {assertion} ({'; '.join(remarks)})" if remarks else f"Proved: {assertion}"


def of_sameness(claim: Claim) -> str:
    """Returns the verdict on two versions of a rule set in which no difference was found."""
    if claim.status is Status.UNKNOWN:
        return "The time ran out before the versions were compared."
    return "The two versions mean the same (proved)."


# A model's answer, below which its assumptions are listed


def of_no_answer(claim: Claim, sought: str, foil: str | None = None) -> str:
    """Returns what was proved where no `sought` thing, such as a "possible change", was found.

    Advice passes its `foil` if only its conditions stand in the way.
    """
    if claim.status is Status.UNKNOWN:
        return "Nothing: an answer may or may not exist. A longer time limit may settle it."
    return _confined(claim, f"no change gives {foil}" if foil else f"every {sought} was ruled out")


def of_model_change(claim: Claim, change: LeastChange, foil: str, has_costs: bool) -> list[str]:
    """Returns what was proved about the number of changed features, and about their cost.

    `has_costs` says whether the user set the costs. The default ones are spoken of as distances.
    """
    if change.is_by_cost:
        return _of_cheapest(claim, change, foil)
    is_optimal = claim.status is Status.OPTIMAL
    if not is_optimal and change.fewest < change.size:
        proofs = [f"{_STOPPED} one to fewer features."]
        if change.fewest > 1:
            bound = f"no change to fewer than {change.fewest} features gives {foil}"
            proofs.append(_confined(claim, bound))
        return proofs
    none_smaller = f"no change to fewer than {change.size} features gives {foil}"
    on_count = "One feature is enough." if change.size == 1 else _confined(claim, none_smaller)
    if change.cost is None:
        return [on_count]
    if not is_optimal:
        return [on_count, f"{_STOPPED} a {'cheaper' if has_costs else 'nearer'} one."]
    better = f"costs less than {change.cost}" if has_costs else "is nearer to the row"
    if change.size == 1:
        on_cost = _confined(claim, f"no change to one feature that gives {foil} {better}")
        return [f"{on_count} {on_cost}"]
    return [_confined(claim, f"{none_smaller}, and no change to {change.size} that does {better}")]


def _of_cheapest(claim: Claim, change: LeastChange, foil: str) -> list[str]:
    """Returns what was proved about a change whose cost was minimised first."""
    if claim.status is Status.OPTIMAL or change.least_cost == change.cost:
        none_cheaper = _confined(claim, f"no cheaper one gives {foil}")
        return [f"The change costs {change.cost}. {none_cheaper}"]
    proofs = [f"{_STOPPED} a cheaper one. It costs {change.cost}."]
    if change.least_cost > 0:
        bound = f"no change that costs less than {change.least_cost} gives {foil}"
        proofs.append(_confined(claim, bound))
    return proofs


def of_conditions(claim: Claim, kind: Kind, sought: str, unit: str) -> list[str]:
    """Returns what was proved about an explanation that is best by how many of `unit` it has."""
    proofs = [f"This holds for every row, and not only for those in the data{_proviso(claim)}."]
    if claim.status is Status.OPTIMAL:
        proofs.append(_confined(claim, f"no {sought} needs fewer {unit}"))
    else:
        proofs.append(f"The search stopped before it could rule out a better {sought}.")
    if kind is Kind.DIFFERENCE:
        proofs.append("The change need not be the smallest.")
    elif kind.is_counterfactual:
        proofs.append("The change need not be the smallest; the kind 'difference' finds that.")
    return proofs


def _confined(claim: Claim, statement: str) -> str:
    """Returns the statement as a sentence that names all that it is confined to."""
    confines = {
        "within the limits": claim.limits,
        "under the conditions below": claim.is_advice,
        "short of changing all the features of an earlier alternative": claim.is_alternative,
    }
    opening = ", and ".join(text for text, applies in confines.items() if applies)
    statement += _proviso(claim)
    return sentence(f"{opening}, {statement}" if opening else statement)


def _proviso(claim: Claim) -> str:
    """Returns the end of a sentence that rests on premises. Advice names them at the start."""
    is_needed = claim.premises and not claim.is_advice
    return ", as far as the assumptions below hold" if is_needed else ""


# A line of a table, and an audit's finding


def in_brief(claim: Claim, kind: Kind, objective: Objective) -> str:
    """Returns how the search for one row ended, in a few words for a table's cell."""
    sought = _SOUGHT.get(kind, "change")
    best = "cheapest" if objective is Objective.COST else "smallest"
    if claim.status is Status.UNKNOWN:
        return "no answer in time"
    if claim.status is Status.UNSOLVABLE:
        return f"no {_SOUGHT.get(kind, 'permitted change')} exists"
    if claim.status is Status.FEASIBLE:
        answer = "an explanation" if kind is Kind.COUNTERFACTUAL else f"a {sought}"
        return f"{answer}, not proved the {best}"
    if kind is Kind.COUNTERFACTUAL:
        return "smallest explanation, proved; a smaller change may exist"
    if claim.is_alternative and kind is Kind.DIFFERENCE:
        best = f"next {best}"
    if claim.is_advice:
        return f"{best} change that meets the conditions of advice, proved"
    return f"{best} {sought}, proved"


def of_value(claim: Claim, unit: str, value: float | None, bound: float | None) -> str:
    """Returns the greatest value that an audit found, and whether it is proved the greatest."""
    if value is None:
        return "The time ran out before it was proved or refuted."
    is_proved = claim.status is Status.OPTIMAL
    proof = "proved" if is_proved else f"the time ran out; the limit is {bound:.6g}"
    return f"The {unit} is {value:.6g} ({proof})."
