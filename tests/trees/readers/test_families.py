"""Every family of model against its own `predict`, with exhaustive search as the key."""

from itertools import combinations, product

import numpy as np
import pytest

from contrastive import InputError, solve
from contrastive_trees import Explainer, Limits
from contrastive_trees.answers.conditions import SIDES
from contrastive_trees.ensemble.boxes import members
from support import SEEDS, seeds, sweep, wide
from zoo import ZOO, predict, table

CASES = [
    (name, (seed + place) % (SEEDS or 2)) for place, name in enumerate(ZOO) for seed in seeds()
]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Case:
    def __init__(self, name, seed):
        self.model, self.data = ZOO[name](*table(seed, classes=2 + seed % 2), seed)
        self.explainer = Explainer(self.model, self.data)
        self.random = np.random.default_rng(seed)
        self.rows = self.random.choice(len(self.data), 3).tolist()
        self.encoder = self.explainer.builder.plain
        self.axes = self.encoder.translation.axes
        self.points = list(product(*(range(axis.size) for axis in self.axes)))
        samples = ([a.sample(c) for a, c in zip(self.axes, p, strict=True)] for p in self.points)
        self.classes = self.predict(samples).reshape([axis.size for axis in self.axes])

    def row(self, values):
        row = self.explainer.schema.row(0)
        for axis, value in zip(self.axes, values, strict=True):
            axis.feature.write(value, row)
        return row

    def predict(self, all_values):
        rows = (self.explainer.schema.labelled(self.row(values)) for values in all_values)
        return predict(self.model, rows, self.data)

    def point(self, number):
        return self.encoder.translation.point_of(self.explainer.schema.row(number))

    def values_near_cuts(self, axis):
        if axis.feature.is_integer:
            return [*axis.unordered, *range(-2, 8)]
        steps = [
            float(np.nextafter(kind(cut), kind(way)))
            for cut in axis.cuts
            for kind in (np.float32, np.float64)
            for way in (-np.inf, cut, np.inf)
        ]
        plain = [*(round(cut, 2) for cut in axis.cuts), *self.random.normal(1, 2, 8).tolist()]
        return [*axis.unordered, *((*steps, *plain) if axis.ordered else ())]

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def foil(self, number):
        others = sorted(set(self.classes.ravel().tolist()) - {self.classes[self.point(number)]})
        return others[number % len(others)]


@pytest.fixture(scope="module", params=CASES, ids=str)
def case(request):
    return Case(*request.param)


def test_class_formulas_equal_predict(case):
    translation = case.encoder.translation
    options = [case.values_near_cuts(axis) for axis in case.axes]
    samples = [[case.pick(each) for each in options] for _ in range(600)]
    points = [translation.point_of(case.row(values)) for values in samples]
    expected = case.predict(samples).tolist()
    searcher = translation.searcher()
    assert [translation.class_at(searcher, point) for point in points] == expected
    problem = case.explainer.problem(case.rows[0], case.foil(case.rows[0]))
    fact = case.classes[case.point(case.rows[0])]
    for point, predicted in list(zip(points, expected, strict=True))[:25]:
        assert problem.fact.value(case.encoder.cells.names.assignment(point)) == (predicted == fact)


@pytest.mark.parametrize("limited", sweep([True, False], 2))
def test_difference_changes_as_few_features_as_exhaustive_search(case, limited):
    limits = Limits(frozen=["count"], rise_only=["size"]) if limited else None
    for number in case.rows:
        row, foil = case.point(number), case.foil(number)

        def permitted(axis, cell, own):
            if cell == own:
                return True
            if limited and axis.feature.name == "size" and axis.missing >> own & 1:
                return False
            if limited and (
                axis.feature.name == "count" or (axis.feature.name == "size" and cell < own)
            ):
                return False
            return not axis.missing >> cell & 1

        distances = [
            sum(np.not_equal(point, row))
            for point in case.points
            if case.classes[point] == foil and all(map(permitted, case.axes, point, row))
        ]
        answer = case.explainer.explain(number, foil, "difference", limits=limits)
        assert answer.status == ("optimal" if distances else "unsolvable")
        if distances:
            assert len(answer.changed_features) == min(distances)
            assert predict(case.model, [answer.example], case.data) == [foil]
            assert all(answer.example[name] is not None for name in answer.changed)


def test_counterfactual_is_as_small_as_exhaustive_search(case):
    number = case.rows[0]
    row, foil, axes = case.point(number), case.foil(number), range(len(case.axes))

    def entailing(cells, wanted):
        for size in range(len(axes) + 1):
            for fixed in combinations(axes, size):
                for chosen in product(*(cells[axis] for axis in fixed)):
                    term = dict(zip(fixed, chosen, strict=True))
                    if (
                        case.classes[tuple(term.get(a, slice(None)) for a in axes)] == wanted
                    ).all():
                        yield set(term.items())

    known = [
        [cell for cell in range(axis.size) if cell == own or not axis.missing >> cell & 1]
        for axis, own in zip(case.axes, row, strict=True)
    ]
    pairs = product(entailing([[cell] for cell in row], case.classes[row]), entailing(known, foil))
    best = min(((len(this | that), -len(this & that)) for this, that in pairs), default=None)
    for backend in ("boxes", "sat"):
        result = case.explainer.explain(number, foil, "counterfactual", backend=backend).result
        assert result.proved
        assert (result.explanation and result.explanation.cost) == best


@pytest.mark.parametrize("kind", ["counterfactual", "difference"])
@pytest.mark.parametrize("count", ["features", "tests"])
def test_rows_that_meet_the_printed_conditions_get_the_promised_class(case, kind, count):
    number = case.rows[1]
    answer = case.explainer.explain(number, case.foil(number), kind, count=count)
    for own_part, promised in (("theta", answer.predicted), ("theta_prime", answer.foil)):
        options = {axis.feature.name: case.values_near_cuts(axis) for axis in case.axes}
        for condition in (
            each for each in answer.conditions or () if each.part in (own_part, "chi")
        ):
            phrase, name = condition.phrase, condition.feature.name
            numbers = [v for v in options[name] if isinstance(v, int | float)]
            options[name] = [*phrase.categories, *condition.feature.blanks * phrase.missing]
            for interval in phrase.intervals:
                options[name] += [value for value in numbers if value in interval] + interval.ends()
        if answer.conditions:
            samples = [[case.pick(each) for each in options.values()] for _ in range(60)]
            assert set(case.predict(samples).tolist()) == {promised}
    assert answer.result.proved


@pytest.mark.parametrize("kind", ["counterfactual", "difference"])
def test_conditions_cannot_be_wider(case, kind):
    number = case.rows[2]
    answer = case.explainer.explain(number, case.foil(number), kind)
    names = [axis.feature.name for axis in case.axes]
    boxes = [[list(range(axis.size)) for axis in case.axes] for _ in range(2)]
    for condition in answer.conditions or ():
        for side in SIDES[condition.part]:
            boxes[side][names.index(condition.feature.name)] = list(members(condition.cells))

    def holds(side, index, cell):
        wider = np.ix_(*boxes[side][:index], [cell], *boxes[side][index + 1 :])
        return (case.classes[wider] == (answer.predicted, answer.foil)[side]).all()

    for condition in answer.conditions or ():
        index, sides = names.index(condition.feature.name), SIDES[condition.part]
        axis, own = case.axes[index], set(members(condition.cells))
        assert all(holds(side, index, cell) for side in sides for cell in own)
        if kind == "counterfactual" or condition.part != "chi":
            beside = {cell + step for cell in own if cell < axis.ordered for step in (-1, 1)}
            beside = beside & set(range(axis.ordered)) | set(range(axis.ordered, axis.size))
            if kind == "difference" and condition.part == "theta":
                beside -= set(boxes[1][index])
            for cell in beside - own:
                is_blanking = axis.missing >> cell & 1 and condition.part == "theta_prime"
                assert is_blanking or not all(holds(side, index, cell) for side in sides)


@wide
def test_the_other_backends_agree_on_the_exported_problem(case):
    number = case.rows[0]
    answer = case.explainer.explain(number, case.foil(number), "difference")
    problem = case.explainer.problem(number, case.foil(number), "difference")
    for backend in ("sat", "bdd"):
        result = solve(problem, backend)
        assert (result.status, result.size) == (answer.status, answer.size)


def test_the_foil_cannot_be_the_prediction(case):
    with pytest.raises(InputError, match="which is the foil too"):
        case.explainer.explain(0, case.classes[case.point(0)])
