"""Every row that a small model can tell apart, with costs and limits in plain Python.

The numbers are whole and the grid reaches past the data, so it holds the nearest value of any cell.
"""

from itertools import product

import numpy as np
import pandas as pd
import xgboost

from contrastive_trees import Costs, Explainer, Limits
from zoo import NUMBERS, ZOO, table
from zoo_wrappers import WRAPPED

COLOURS = ["red", "green", "blue", "grey"]
VALUES = {
    "size": [-7, *range(-4, 6), 8, 9],
    "count": [*range(-1, 6), 8, 9],
    "colour": [*COLOURS, np.nan],
    "load": [*range(-1, 5), 6, 7, np.nan],
}
"""XGBoost also splits at twice the least and the greatest value of a column."""
MARKERS = {"xgboost, missing=1": 1, "steps, marker": 1}
RULES = {
    "size >= 2 -> count < 3": lambda g: ~(g["size"] >= 2) | (g["count"] < 3),
    "count = 2 | load > 1 | size <= 0": lambda g: (
        (g["count"] == 2) | (g["load"] > 1) | (g["size"] <= 0)
    ),
    "not (0 < size <= 3 and load >= 2)": lambda g: ~(g["size"].between(1, 3) & (g["load"] >= 2)),
    "count > 2.5 <-> size > -2": lambda g: (g["count"] > 2.5) == (g["size"] > -2),
    "colour = red -> count >= 3": lambda g: (g["colour"] != "red") | (g["count"] >= 3),
    "colour != blue | size < 1": lambda g: (
        (g["colour"].notna() & (g["colour"] != "blue")) | (g["size"] < 1)
    ),
}


def probabilities(model, frame):
    if isinstance(model, xgboost.Booster):
        found = model.predict(xgboost.DMatrix(frame, enable_categorical=True))
    else:
        found = getattr(model, "predict_proba", model.predict)(frame)
    return found if found.ndim == 2 else np.column_stack([1 - found, found])


class World:
    def __init__(self, family, seed, classes, fit=None, values=VALUES):
        data, target = table(seed, classes)
        data["size"], data["load"] = (data["size"] * 10).round(), (data["load"] / 1.1).round()
        values = dict(values)
        if family == "tree, dummies":
            data["colour"], values["colour"] = data["colour"].fillna("grey"), COLOURS
        self.model, self.data = (fit or ZOO[family])(data, target, seed)
        if self.data.shape[1] == len(NUMBERS):
            del values["colour"]
        if not self.data["load"].hasnans:
            values["load"] = values["load"][:-1]
        if "colour" in self.data and not self.data["colour"].hasnans:
            values["colour"] = COLOURS
        self.names = list(values)
        grid = pd.DataFrame(product(*values.values()), columns=self.names)
        self.frame = pd.get_dummies(grid) if family == "tree, dummies" else grid
        self.frame = self.frame[self.data.columns].astype(self.data.dtypes)
        self.scores = probabilities(self.model, self.frame)
        self.classes = self.scores.argmax(axis=1)
        if family in WRAPPED or family == "catboost, threshold":
            self.classes = self.model.predict(self.frame)
        self.values = grid
        self.grid = grid.replace(MARKERS[family], np.nan) if family in MARKERS else grid
        """With markers read as missing values."""
        self.blank = self.grid.isna()

    def index_of(self, example):
        same = (
            self.frame[n].isna() if pd.isna(v) else self.frame[n] == v for n, v in example.items()
        )
        return np.logical_and.reduce(list(same)).nonzero()[0].item()

    def changes(self, row):
        return ((self.values != self.values.iloc[row]) & ~(self.blank & self.blank.iloc[row])) | (
            self.blank != self.blank.iloc[row]
        )

    def prices(self, row, costs):
        total = 0
        for name, changed in self.changes(row).items():
            distance = 1
            if name in NUMBERS and not self.blank[name][row]:
                distance = (self.values[name] - self.values[name][row]).abs() / costs.scales[name]
            total += np.where(changed, costs.fee + costs.weights.get(name, 1) * distance, 0)
        return total

    def permitted(self, row, limits):
        grid, changes = self.grid, self.changes(row)
        tests = [~(changes & self.blank).any(axis=1)]
        fixed = [n for n in self.names if limits.only is not None and n not in limits.only]
        tests += [~changes[name] for name in [*limits.frozen, *fixed]]
        steps = [(name, (0, None)) for name in limits.rise_only]
        steps += [(name, (None, 0)) for name in limits.fall_only]
        for name, ends in [*steps, *limits.move_by.items()]:
            is_blank = self.blank[name][row]
            tests += [~changes[name] if is_blank else inside(grid[name] - grid[name][row], ends)]
        tests += [inside(grid[n], ends) | self.blank[n] for n, ends in limits.ranges.items()]
        tests += [inside(grid[n], ends) | ~changes[n] for n, ends in limits.move_within.items()]
        tests += [grid[n].isin(some) | self.blank[n] for n, some in limits.categories.items()]
        return np.logical_and.reduce([*tests, *(RULES[rule](grid) for rule in limits.rules)])

    def meeting(self, conditions):
        """The rows that meet the conditions as they are printed."""
        met = np.ones(len(self.grid), dtype=bool)
        for condition in conditions:
            name, phrase = condition.feature.name, condition.phrase
            column, blank = self.values[name], self.values[name].isna()
            numbers = [v for v in column.unique() if any(v in each for each in phrase.intervals)]
            met &= np.where(blank, phrase.missing, column.isin([*numbers, *phrase.categories]))
        return met

    def some_row(self, random):
        is_usual = self.values["size"].between(-3, 4) & self.values["count"].between(0, 4)
        is_usual &= ~(self.values["load"] < 0) & ~(self.values["load"] > 3)
        return int(random.choice(np.flatnonzero(is_usual)))

    def some_costs(self, random):
        return Costs(
            weights={
                name: random.choice([0, 0.5, 1, 3]) for name in self.names[random.randrange(3) :]
            },
            scales={name: random.choice([0.5, 1, 4]) for name in NUMBERS},
            fee=random.choice([0, 0.25, 1]),
        )

    def some_limits(self, random):
        first, second, third = random.sample(NUMBERS, 3)
        rules = [rule for rule in RULES if "colour" in self.names or "colour" not in rule]
        every = {
            "frozen": [third],
            "rise_only": [first],
            "fall_only": [second],
            "only": random.sample(self.names, len(self.names) - 1),
            "ranges": {second: random.choice([(0, 3), (None, 2), (1.5, None)])},
            "move_by": {first: random.choice([(-1, 2), (0, None), (-2.5, 0)])},
            "move_within": {random.choice(NUMBERS): random.choice([(2, 3), (None, 0), (3, None)])},
            "categories": {"colour": random.sample(COLOURS, 2)} if "colour" in self.names else {},
        }
        chosen = {key: value for key, value in every.items() if random.random() < 0.2}
        return Limits(**chosen, rules=random.sample(rules, random.choice([0, 0, 1, 2])))


def inside(values, ends):
    low, high = ends
    return (values >= (-np.inf if low is None else low)) & (
        values <= (np.inf if high is None else high)
    )


def some_explainer(here, random):
    """And the class of each row. A threshold is mostly exactly some row's probability."""
    threshold, classes = None, here.classes
    if here.scores.shape[1] == 2 and random.random() < 0.75:
        threshold = random.choice([0.3, *random.choices(here.scores[:, 1].tolist(), k=3)])
        threshold = threshold if 0 < threshold < 1 else 0.5
        classes = (here.scores[:, 1] >= threshold).astype(int)
    return Explainer(here.model, here.data, threshold=threshold, whole=NUMBERS), classes


def some_question(here, classes, random):
    """A row, the foil as arguments, the rows with the fact and with the foil, and the scores."""
    scores, row = here.scores.astype(float), here.some_row(random)
    is_binary = scores.shape[1] == 2
    foil = random.choice([c for c in range(scores.shape[1]) if c != classes[row]])
    own = scores[:, 1 if is_binary else foil]
    low, high = sorted(random.choices(own.tolist(), k=2))
    ends = random.choice([(low, high), (high, None), (None, low)])
    if random.random() < 0.5 and not inside(own[row], ends):
        asked = {"score": ends} | ({} if is_binary else {"foil": foil})
        return row, asked, ~inside(own, ends), inside(own, ends), own
    return row, {"foil": foil}, classes == classes[row], classes == foil, own


def side(answer, part):
    return [each for each in answer.conditions if each.part in (part, "chi")]
