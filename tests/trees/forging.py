"""Forges a model's certificate, and judges a claim by trying every row, without the checker.

The numbers of these models are whole, so each threshold and its neighbours stand for all values.
"""

from copy import deepcopy
from itertools import pairwise, product

import numpy as np


def values_of(entry):
    cuts = entry.get("cuts")
    numbers = [] if cuts is None else {cut + step for cut in cuts or [0] for step in (0, 1)}
    return [*sorted(numbers), *entry["labels"]]


def is_among(value, listed):
    if isinstance(value, str):
        return value in listed
    ranges = [item for item in listed if not isinstance(item, str)]
    return any(
        (low is None or low < value) and (high is None or value <= high) for low, high in ranges
    )


class Grid:
    """Every row, or every pair of rows, with one array of indices for each feature."""

    def __init__(self, model, claim):
        self.values = {name: values_of(entry) for name, entry in model["features"].items()}
        for name, value in claim.get("row", {}).items():
            if name in self.values and value not in self.values[name]:
                self.values[name].append(value)
        self.values |= {f"{name}'": self.values[name] for name in claim.get("differ", ())}
        indices = np.array(list(product(*(range(len(values)) for values in self.values.values()))))
        self.indices, self.size = dict(zip(self.values, indices.T, strict=True)), len(indices)

    def map(self, name, function):
        return np.array([function(value) for value in self.values[name]])[self.indices[name]]

    def meets(self, conditions):
        met = np.ones(self.size, bool)
        for name, listed in conditions.items():
            met &= self.map(name, lambda value, listed=listed: is_among(value, listed))
        return met

    def sums(self, model, second=()):
        sums = np.zeros((self.size, len(model["sums"])))
        pending = [(tree, 0, np.ones(self.size, bool)) for tree in model["trees"]]
        while pending:
            tree, node, reached = pending.pop()
            name, at_most = tree["feature"][node], tree["at_most"][node]
            if name is None:
                sums[reached] += [column[node] if column else 0 for column in tree["adds"]]
                continue
            listed = [
                *(tree["labels"][node] or ()),
                *([] if at_most is None else [[None, at_most]]),
            ]
            passes = self.meets({name + "'" * (name in second): listed})
            pending.append((tree, node + 1, reached & passes))
            pending.append((tree, tree["otherwise"][node], reached & ~passes))
        return sums


def price(rule, old, new):
    if new == old:
        return 0
    distance = rule["distances"].get(new, 1)
    if rule["scale"] is not None and not isinstance(new, str):
        distance = abs(new - old) / rule["scale"]
    return round((rule["fee"] + rule["weight"] * distance) * 10_000)


def is_refuted(certificate, claim):
    """Whether some row of the claim meets a goal, and is better than the claimed change."""
    model = certificate["models"][claim["model"]]
    grid = Grid(model, claim)
    sums = grid.sums(model)
    if claim.get("differ"):
        sums = np.hstack([sums, grid.sums(model, claim["differ"])])
    counts = np.zeros(grid.size, bool)
    for goal in claim["goals"]:
        counts |= np.all([sums @ part["weights"] >= part["at_least"] for part in goal], axis=0)
    counts &= grid.meets(claim["where"])
    for conditions in claim["forbidden"]:
        counts &= ~grid.meets(conditions)
    if name := claim.get("rising"):
        order = [value for value in grid.values[name] if is_among(value, claim["where"][name])]
        following = dict(pairwise(order))
        counts &= grid.map(name, lambda value: str(following.get(value))) == grid.map(
            f"{name}'", str
        )
    if claim.get("cost") is not None:
        row, rules = claim["row"], claim["costs"].items()
        count = sum(grid.map(name, lambda new, name=name: new != row[name]) for name, _ in rules)
        cost = sum(
            grid.map(name, lambda new, rule=rule, name=name: price(rule, row[name], new))
            for name, rule in rules
        )
        by_count, by_cost = count - claim["count"], cost - round(claim["cost"] * 10_000)
        first, second = (by_count, by_cost) if claim["first"] == "count" else (by_cost, by_count)
        counts &= (first < 0) | ((first == 0) & (second < 0))
    return bool(counts.any())


def forge_claim(model, claim, random):
    if claim.get("cost") is not None and random.random() < 0.7:
        claim.pop("change", None)
        key, step = random.choice([("count", 1), ("cost", 0.0001), ("cost", 1)])
        claim[key] += step
    else:
        random.choice(random.choice(claim["goals"]))["at_least"] -= random.choice([0.01, 0.3, 2])


def forge_leaf(model, claim, random):
    tree = random.choice(model["trees"])
    leaf = random.choice([node for node, name in enumerate(tree["feature"]) if name is None])
    column = random.randrange(len(tree["adds"]))
    tree["adds"][column] = tree["adds"][column] or [0.0] * len(tree["feature"])
    tree["adds"][column][leaf] += random.choice([-2, -0.5, 0.5, 2])


def forge_threshold(model, claim, random):
    tests = [
        (tree, node)
        for tree in model["trees"]
        for node, at_most in enumerate(tree["at_most"])
        if at_most is not None
    ]
    if tests:
        tree, node = random.choice(tests)
        tree["at_most"][node] = random.choice(model["features"][tree["feature"][node]]["cuts"])


def forge_limit(model, claim, random):
    claim.pop("change", None)
    claim.pop("needed", None)
    names = [name for name in claim["where"] if name != claim.get("rising")]
    if claim["forbidden"] and random.random() < 0.5:
        claim["forbidden"].pop()
    elif claim.get("costs") and random.random() < 0.5:
        random.choice(list(claim["costs"].values()))[random.choice(["fee", "weight"])] = 0
    elif names:
        del claim["where"][random.choice(names)]


def forge_step(model, claim, random):
    """A step cannot make a claim false. So the claim is forged too, and the step hides that."""
    random.choice([forge_claim, forge_limit])(model, claim, random)
    proof = claim["proof"]
    place = random.randrange(len(proof) + 1)
    claim["proof"] = random.choice(
        [[], ["closed"], proof[:place], [*proof[:place], "closed", *proof[place + 3 :]]]
    )


FORGERIES = [forge_claim, forge_leaf, forge_threshold, forge_limit, forge_step]


def forged(certificate, forgery, random):
    """A copy with just one of its claims, and that claim."""
    copy = deepcopy(certificate)
    claim = random.choice([claim for claim in copy["claims"] if claim["goals"]])
    copy["claims"] = [claim]
    forgery(copy["models"][claim["model"]], claim, random)
    return copy, claim
