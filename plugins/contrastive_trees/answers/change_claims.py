"""Proves for a certificate that a row's change is the best, or that there is none.

The *foil* is the outcome that is wanted in place of the row's. An *axis* is a feature with the
*cells* that the model tells apart, and a *box* has a set of cells of each.

The checker knows limits, rules, costs, steps and the aim. It takes a derived column to move freely,
and knows nothing of overshoot. A claim is then about a *relaxation*, which admits more changes. If
one of those is better than the answer, the certificate proves only its cost as a lower bound.
"""

from contextlib import suppress
from itertools import product

import contrastive_checker as checker
from contrastive import BackendError, Objective
from contrastive_trees.answers.reading import Reading
from contrastive_trees.certificates.draft import CellRow, Draft, has_raised_level
from contrastive_trees.certificates.encoding import Json, labels_of
from contrastive_trees.certificates.model import Goal, NotCoveredError, model_of
from contrastive_trees.ensemble.boxes import Box, span
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Row
from contrastive_trees.questions.builder import range_words
from contrastive_trees.questions.question import Question
from contrastive_trees.recheck.proof import confirm_best
from contrastive_trees.recheck.region import permitted_region
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.values import for_json


def cover_no_way(answer: Reading, draft: Draft) -> None:
    """Adds the claim that no permitted change gives the foil.

    Advice that names no obstacles says so of bare changes too, which need meet none of its demands.
    """

    def give_up(_claim: Json, _row: CellRow) -> None:
        raise NotCoveredError("it rests on conditions that the checker does not know")

    with draft.covering(f"that no permitted change gives {answer.question.foil.words}"):
        change = _ChangeClaim(answer.question, is_bare=not answer.obstacles)
        on_real = give_up if answer.question.plan.searches_values else None
        claim = change.limits | {"cost": None}
        claim = draft.prove(change.model, claim, change.goals, change.is_real, on_real)
        draft.add(change.model, claim, change.goals, change.meaning)
    if answer.obstacles:
        draft.uncovered.append("which conditions of advice stand in the way")


def cover_least(answer: Reading, draft: Draft) -> None:
    """Adds the claim that no change beats the answer's, or lists it as uncovered."""
    question, example = answer.question, answer.example_values
    assert example
    with draft.covering("that no change is better than the answer's"):
        _prove_best(answer, example, draft)
    is_certified = any("change" in claim for claim in draft.claims)
    if not is_certified and answer.cost is not None:
        # It is still no false `optimal`, although only our own second search says so.
        with suppress(TimeoutError):
            confirm_best(question, example, answer.cost, draft.clock)
    if question.plan.searches_values:
        draft.uncovered.append(
            "that the new values keep the formulas, the rules between columns and the conditions "
            "of advice other than the aim"
        )


def _prove_best(answer: Reading, example: Row, draft: Draft) -> None:
    """Adds the claim that the change is the best. Raises NotCoveredError if it proves only less."""
    question, change = answer.question, _ChangeClaim(answer.question)
    model, is_relaxed = change.model, question.plan.searches_values
    is_by_cost = Objective.named(question.plan.request.objective) is Objective.COST
    key = {"count": len(answer.changed_axes), "cost": answer.cost or 0}
    claim = change.limits | key | {"first": "cost" if is_by_cost else "count"}
    claim["costs"] = change.costs(is_priced=answer.cost is not None)
    changed_row = model.features.row(example)
    leaves = model.leaves()[0]
    example_cells = dict(zip(changed_row, question.translation.point_of(example), strict=True))
    has_same_key = _key_of(leaves, claim, example_cells) == key
    if not (has_same_key or is_relaxed):
        raise BackendError(f"the answer is wrong: its change does not cost {answer.cost}")

    def lower_the_bound(claim: Json, row: CellRow) -> None:
        claim.update(_key_of(leaves, claim, row))

    claim = draft.prove(
        model, claim, change.goals, change.is_real, lower_the_bound if is_relaxed else None
    )
    is_answers_key = key == {name: claim[name] for name in key}
    is_in_doubt = is_relaxed or has_raised_level(claim, change.goals)
    works = not is_in_doubt or checker.Rows(leaves, claim | {"cost": None}).has(changed_row)
    if is_answers_key and has_same_key and works:
        old = claim["row"]
        claim["change"] = {name: new for name, new in changed_row.items() if new != old[name]}
    if claim["count"]:
        draft.add(model, claim, change.goals, change.meaning)
    if not is_answers_key:
        raise NotCoveredError(
            "the checker does not know all that forbids a change, and so has only a lower bound: "
            f"count {claim['count']} and cost {claim['cost']:.4f}"
        )


def _key_of(leaves: checker.Leaves, claim: Json, row: CellRow) -> Json:
    """Returns the `count` and the `cost` of the change to a row, by the checker's prices."""
    moves = [
        (leaves.features[name].costs(claim["row"][name], rule), row[name])
        for name, rule in claim["costs"].items()
        if row[name] != leaves.features[name].cell_of(claim["row"][name])
    ]
    price = sum(round(costs[cell] * checker.UNIT) for costs, cell in moves)
    return {"count": len(moves), "cost": price / checker.UNIT}


class _ChangeClaim:
    """The parts of a claim about the changes of a row, as far as the checker knows them."""

    def __init__(self, question: Question, is_bare: bool = False) -> None:
        """If it `is_bare`, the changes need not reach the aim, nor stay in the data's ranges."""
        self._question, self.model = question, model_of(question.translation)
        self._advice = None if is_bare else question.plan.request.advice
        self._outcomes = [question.foil.outcome]
        self.goals: list[Goal] = self.model.goals(question.foil.outcome)
        self.meaning = f"every row to which the model gives {question.foil.words}"
        aim = question.aim if self._advice else None
        if aim:
            with suppress(NotCoveredError):  # Without the aim, it is a wider relaxation.
                pairs = product(self.goals, self.model.goals(aim))
                self.goals = [_without_implied([*first, *second]) for first, second in pairs]
                self._outcomes.append(aim)
                self.meaning += f", at the aim of the advice: {_aim_text(aim)}"
        box, forbidden = permitted_region(question)
        features = self.model.features
        self.limits = {
            "row": self.model.features.row(question.rows[0]) | _untested_values(question),
            "where": features.conditions(dict(enumerate(self._with_values(box)))),
            "forbidden": list(map(features.conditions, forbidden)),
        }
        """The row, and where it may move."""

    def is_real(self, row: CellRow) -> bool:
        """Returns whether the model's own `predict` gives a row the foil, at its aim."""
        point = tuple(row.values())
        return all(
            self._question.translation.settle(outcome, [point])[0] for outcome in self._outcomes
        )

    def _with_values(self, box: Box) -> Box:
        """Returns the box without cells that no change leads to, although the limits permit it."""
        question, advice = self._question, self._advice
        derived = {link.column for link in question.plan.links}
        box = list(box)
        for index, axis in enumerate(question.translation.axes):
            if axis.feature.columns[0] in derived:
                box[index] &= ~1  # Its first cell holds no value, and is only the search's start.
            elif advice and advice.familiar and axis.ordered:
                in_range = span(*map(axis.cell_of, axis.feature.span))
                box[index] &= in_range | 1 << question.points[0][index]
        return box

    def costs(self, is_priced: bool) -> Json:
        """Returns the rule for the cost of each feature. A derived column has none."""
        question = self._question
        derived = {link.column for link in question.plan.links}
        return {
            name: self._rule(axis, cell, is_priced)
            for name, axis, cell in zip(
                self.model.features.names,
                question.translation.axes,
                question.points[0],
                strict=True,
            )
            if axis.feature.columns[0] not in derived
        }

    def _rule(self, axis: Axis, cell: int, is_priced: bool) -> Json:
        """Returns what it costs to move a feature away from the row's cell."""
        plan, feature = self._question.plan, axis.feature
        rule: Json = {"fee": 0, "weight": 0, "scale": None, "step": None, "distances": {}}
        if not (is_priced and plan.pricing):
            return rule
        rule.update(fee=plan.pricing.fee, weight=plan.pricing.weight(feature))
        if axis.ordered and not axis.missing >> cell & 1:
            step = plan.step_of(feature) or (1 if feature.is_integer else None)
            rule.update(scale=float(plan.pricing.scale(feature)), step=for_json(step))
        elif feature.is_linked:
            distances = plan.pricing.linked_distances(axis, axis.sample(cell))
            rule["distances"] = dict(zip(labels_of(axis), map(float, distances), strict=True))
        return rule


def _aim_text(aim: Outcome) -> str:
    """Returns in words the score that advice must reach."""
    if aim.ends is None:
        return f"a score of at least {aim.lead or 1:.12g} times the best rival's"
    inside, outside = range_words("score", aim.ends)
    return outside if aim.is_negated else inside


def _without_implied(goal: Goal) -> Goal:
    """Returns a goal with only the highest of its conditions that have the same weights."""
    ascending = sorted(goal, key=lambda condition: condition.levels.maybe)
    return list({tuple(condition.weights): condition for condition in ascending}.values())


def _untested_values(question: Question) -> Json:
    """Returns the row's values in the columns that the model takes, but that no tree tests.

    A column that a pipeline drops may identify a person, and is left out.
    """
    translation = question.translation
    skipped = {column for axis in translation.axes for column in axis.feature.columns}
    skipped.update(translation.model.dropped)
    named = enumerate(zip(translation.schema.names, question.rows[0], strict=True))
    return {str(name): for_json(value) for column, (name, value) in named if column not in skipped}
