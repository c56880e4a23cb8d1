"""Checks a certificate of `contrastive`: `python contrastive_checker.py FILE [--rows TABLE.csv]`.

It exits with 0 if every claim holds, and with 1 if not. It does no search, and words each claim
from what it has checked. It adds in integers, once each move's cost is rounded to four decimals.

A model is a list of trees, whose leaves add to some *sums*. A *goal* is a list of linear conditions
on the sums. Thresholds cut each feature into *cells*, and a *box* has a set of cells of each, as a
bit mask. A proof splits a box again and again, and *closes* each last box: it lies in a forbidden
one, or a tree has no affordable leaf in it, or even the best affordable leaves miss a condition.
A rule set is named lists of clauses over *atoms*, such as `age <= 17`, that are numbered from 1. A
claim is about the cases that meet its lists `given`, and break its list `broken` if it has one.
"""

import argparse
import csv
import json
import math
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import chain, count, pairwise
from operator import contains, eq, le, lt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Json = Any
Array = np.ndarray[Any, Any]
Cells = dict[str, int]  # A box, by the cells of those features that it restricts.
UNIT = 10_000  # Prices count ten-thousandths.
NEVER = 2**62  # The price of a cell outside the box. Every real cost is below it.
MOST_LEAVES, MOST_SIDES = 2_000_000, 200_000_000  # A *side* is a leaf's cells of one feature.
CAVEATS = "trusted", "uncovered"
MALFORMED = ArithmeticError, AttributeError, LookupError, TypeError, ValueError
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
WORDS = {"": None, "na": None, "nan": None, "true": 1, "false": 0}  # In a cell of a CSV file.


class Rejected(Exception):
    """The certificate is malformed, or a claim is not proved. The message says why."""


def require(condition: object, cause: str) -> None:
    """Raises Rejected unless the condition holds."""
    if not condition:
        raise Rejected(cause)


class Feature:
    """A feature's cells: the intervals (low, high] between its cuts, and then its labels."""

    def __init__(self, entry: Json) -> None:
        self.edges = [-math.inf, *entry["cuts"], math.inf] if "cuts" in entry else []
        self.cells_below = dict(zip(self.edges, count()))
        self.ordered = max(len(self.edges) - 1, 0)
        self.labels = dict(zip(entry["labels"].keys(), count(self.ordered)))
        self.size = self.ordered + len(self.labels)
        self.everything = (1 << self.size) - 1
        require(self.size and all(a < b for a, b in pairwise(self.edges)), "the cuts must rise")

    def cell_of(self, value: Json) -> int:
        """Returns the cell of a label or a number."""
        if isinstance(value, str):
            return self.labels[value]
        require(self.ordered and math.isfinite(value), f"{value} is no value of its feature")
        return bisect_left(self.edges, value) - 1

    def cells_of(self, values: Json) -> int:
        """Returns the cells of a list of labels and intervals, in which null is an open end."""
        cells = sum({1 << self.labels[item] for item in values if isinstance(item, str)})
        for low, high in (item for item in values if not isinstance(item, str)):
            first = 0 if low is None else self.cells_below[low]
            stop = self.ordered if high is None else self.cells_below[high]
            cells |= (1 << stop) - (1 << min(first, stop))
        return cells

    def flags(self, cells: int) -> Array:
        """Returns for each cell whether it is among these."""
        packed = np.frombuffer(cells.to_bytes(self.size // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").view(bool)

    def costs(self, value: Json, rule: Json) -> Array:
        """Returns what a move to each cell costs. NaN if the cell has no multiple of the step."""
        distances = [1] * self.ordered + [rule["distances"].get(label, 1) for label in self.labels]
        costs = np.array(distances, float) * rule["weight"]
        require(np.isfinite([*costs, rule["fee"], rule["scale"] or 0]).all(), "a cost is no number")
        if rule["scale"] is not None:
            below = above = self.edges[1:-1]  # The nearest values on both sides of each cut.
            if step := Fraction(str(abs(rule["step"] or 0))):  # In decimals, 0.3 is 3 times 0.1.
                multiples = [Fraction(str(cut)) // step * step for cut in below]
                below, above = ([float(low + rise) for low in multiples] for rise in (0, step))
            lows, highs = np.array([-np.inf, *above]), np.array([*below, np.inf])
            moves = np.where(lows > highs, np.nan, np.maximum(lows - value, value - highs).clip(0))
            costs[: self.ordered] = moves * (rule["weight"] / rule["scale"])
        require(rule["fee"] >= 0 and not any(costs < 0), "a cost is negative")
        return np.asarray(rule["fee"] + costs)


class Sides:
    """The distinct sides that leaves have on one feature: a range of intervals, and some labels."""

    def __init__(self, feature: Feature, name: str, boxes: list[Cells]) -> None:
        masks = [box.get(name, feature.everything) for box in boxes]
        numbers = {mask: number for number, mask in enumerate(dict.fromkeys(masks))}
        self.of_leaf = np.array([numbers[mask] for mask in masks], np.int32)
        # A side with no interval gets the place after the last, which is priced at NEVER.
        ranges = [mask & (1 << feature.ordered) - 1 or 1 << feature.ordered for mask in numbers]
        self.first = np.array([(cells & -cells).bit_length() - 1 for cells in ranges])
        self.last = np.array([cells.bit_length() - 1 for cells in ranges])
        self.ordered = feature.ordered
        self.labels = np.array([feature.flags(mask)[feature.ordered :].copy() for mask in numbers])

    def least(self, prices: Array) -> Array:
        """Returns for each side a price that none of its cells is below."""
        ordered = np.append(prices[: self.ordered], NEVER)
        from_first = np.minimum.accumulate(ordered[::-1])[::-1][self.first]
        up_to_last = np.minimum.accumulate(ordered)[self.last]
        labels = np.where(self.labels, prices[self.ordered :], NEVER).min(axis=1, initial=NEVER)
        return np.asarray(np.minimum(np.maximum(from_first, up_to_last), labels))


class Leaves:
    """A model's leaves or, if two rows `differ` in some features, the pairs that they reach."""

    def __init__(self, model: Json, differ: tuple[str, ...] = ()) -> None:
        self.features = {name: Feature(entry) for name, entry in model["features"].items()}
        twins = {name: f"{name}'" for name in differ}  # The second row shares all other features.
        self.features |= {twin: self.features[name] for name, twin in twins.items()}
        self.sums = [*model["sums"], *(f"{name}'" for name in model["sums"] if twins)]
        require(len(set(self.sums)) == len(self.sums), "two sums have one name")
        require(not any(name.endswith("'") for name in model["features"]), "a name ends in a prime")
        width = len([*self.features, *self.sums]) + max(f.size for f in self.features.values()) // 8
        boxes, values, starts = [], [], [0]
        for tree in model["trees"]:
            after_leaves = [node + 1 for node, name in enumerate(tree["feature"]) if name is None]
            jumps = sorted(node for node in tree["otherwise"] if node is not None)
            require(jumps == after_leaves[:-1], "a tree's nodes do not each have one parent")
            for box, adds in self.reached(tree, {}, {}):
                # The second row can leave the first one's path only at a feature that differs.
                seconds = self.reached(tree, box, twins) if twins.keys() & box else [(box, adds)]
                for both, second_adds in seconds:
                    boxes.append(both)
                    values.append([*adds, *second_adds] if twins else adds)
                    require(len(boxes) < min(MOST_LEAVES, MOST_SIDES // width), "too many leaves")
            starts.append(len(boxes))
        self.starts, self.unit = np.array(starts), Fraction(math.ldexp(1, -model["bits"]))
        units = np.ldexp(np.array(values, float).reshape(len(boxes), len(self.sums)), model["bits"])
        greatest = np.maximum.reduceat(abs(units).max(axis=1), starts[:-1]).sum()
        is_exact = np.array_equal(np.ldexp(np.rint(units), -model["bits"]), values)
        require(greatest < 2**52 and is_exact, "a leaf is no multiple of 2**-bits")
        self.values = units.astype(np.int64)
        self.sides = {name: Sides(feature, name, boxes) for name, feature in self.features.items()}

    def reached(self, tree: Json, box: Cells, twins: dict[str, str]) -> Iterator[tuple[Cells, Any]]:
        """Yields each leaf that some of a box reaches: that part of the box, and what it adds."""
        pending = [(0, box)]
        while pending:
            node, box = pending.pop()
            if tree["feature"][node] is None:
                yield box, [column[node] if column else 0 for column in tree["adds"]]
                continue
            name = twins.get(tree["feature"][node], tree["feature"][node])
            feature, at_most = self.features[name], tree["at_most"][node]
            passing = 0 if at_most is None else (1 << feature.cells_below[at_most]) - 1
            passing |= sum({1 << feature.labels[label] for label in tree["labels"][node] or ()})
            for child, cells in ((tree["otherwise"][node], ~passing), (node + 1, passing)):
                if part := box.get(name, feature.everything) & cells:
                    pending.append((child, box | {name: part}))

    def box_of(self, conditions: Json) -> Cells:
        """Returns the box in which each named feature has one of its listed values."""
        return {name: self.features[name].cells_of(values) for name, values in conditions.items()}

    def conditions(self, goal: Json) -> tuple[Array, list[int]]:
        """Returns for each condition of a goal what each leaf adds, and the level to reach."""
        weights = np.array([condition["weights"] for condition in goal], float)
        require(not (weights % 1).any() and abs(weights).sum(axis=1).max() <= 1024, "a bad weight")
        levels = [math.ceil(Fraction(float(part["at_least"])) / self.unit) for part in goal]
        return weights.astype(np.int64) @ self.values.T, levels

    def ranks(self, claim: Json) -> tuple[dict[str, Array], int]:
        """Returns each cell's rank, and the claim's. Its two digits are a count and a cost."""
        base = len(claim["costs"]) + 1
        most, cost = min(2**61 // base**2, 2**53), round(Fraction(float(claim["cost"])) * UNIT)
        require(0 <= cost < most and claim["count"] in range(base), "the cost is out of range")
        per_change, per_price = {"count": (base * most, 1), "cost": (1, base)}[claim["first"]]
        ranks = {}
        for name, rule in claim["costs"].items():
            feature, value = self.features[name], claim["row"][name]
            prices = np.rint(feature.costs(value, rule).clip(0, most / UNIT) * UNIT)
            whole = np.nan_to_num(prices).astype(np.int64)
            ranks[name] = np.where(np.isnan(prices), NEVER, per_change + whole * per_price)
            ranks[name][feature.cell_of(value)] = 0
        return ranks, int(claim["count"]) * per_change + cost * per_price


class Box(NamedTuple):
    """A box, with the leaves that an affordable row of it may reach."""

    cells: Cells
    least: dict[str, Array]  # For each feature, the least price of each side within the box.
    leaves: Array
    costs: Array  # For each of those leaves, the least that a row in it and in the box costs.


class Rows:
    """The rows of a claim: those in `where`, in no `forbidden` box, and better than its change."""

    def __init__(self, model: Leaves, claim: Json) -> None:
        require(sum(map(len, claim["goals"])) * len(model.values) < MOST_SIDES, "too many goals")
        self.model, self.goals = model, list(map(model.conditions, claim["goals"]))
        self.prices, self.budget = ({}, 1) if claim.get("cost") is None else model.ranks(claim)
        self.forbidden = list(map(model.box_of, claim["forbidden"]))
        cells = {name: feature.everything for name, feature in model.features.items()}
        unpriced = Box(cells, {}, np.arange(model.starts[-1]), np.zeros(model.starts[-1], np.int64))
        self.whole = self.within(unpriced, cells | model.box_of(claim["where"]))

    def within(self, box: Box, wanted: Cells) -> Box:
        """Returns the part of a box that has these cells."""
        cells, least, leaves, costs = dict(box.cells), dict(box.least), box.leaves, box.costs
        for name in wanted:
            cells[name] &= wanted[name]
            flags, sides = self.model.features[name].flags(cells[name]), self.model.sides[name]
            least[name] = sides.least(np.where(flags, self.prices.get(name, 0), NEVER))
            costs = costs + (least[name] - box.least.get(name, 0))[sides.of_leaf[leaves]]
            leaves, costs = leaves[costs < self.budget], costs[costs < self.budget]
        return Box(cells, least, leaves, costs)

    def is_closed(self, box: Box, adds: Array, levels: list[int]) -> bool:
        """Returns whether it is plain that no row of a box meets these conditions."""
        starts = np.searchsorted(box.leaves, self.model.starts)
        ways_out = (any(box.cells[n] & ~sides[n] for n in sides) for sides in self.forbidden)
        if (starts[1:] == starts[:-1]).any() or not all(ways_out):
            return True
        best = np.maximum.reduceat(adds[:, box.leaves], starts[:-1], axis=1).sum(axis=1)
        return any(total < level for total, level in zip(best.tolist(), levels, strict=True))

    def starts(self, rising: Json) -> Iterable[Cells]:
        """Returns the boxes to close: the whole, or each two neighbours of a `rising` feature."""
        flags = self.model.features[rising].flags(self.whole.cells[rising]) if rising else ()
        pairs = pairwise(np.flatnonzero(flags).tolist())
        return ({rising: 1 << a, f"{rising}'": 1 << b} for a, b in pairs) if rising else [{}]

    def replay(self, proof: Json, rising: str | None) -> None:
        """Follows a proof that none of the rows meets any goal."""
        steps = enumerate(proof, 1)
        for goal, start in ((goal, start) for goal in self.goals for start in self.starts(rising)):
            pending = [(self.whole, start)]
            while pending:
                box, (number, step) = self.within(*pending.pop()), next(steps, (0, None))
                require(number, "the proof ends too soon")
                if step == "closed":
                    require(self.is_closed(box, *goal), f"step {number} closes an open box")
                    continue
                ((name, cells),) = self.model.box_of(step).items()
                require(0 < box.cells[name] & cells < box.cells[name], f"step {number} is no split")
                pending += [(box, {name: ~cells}), (box, {name: cells})]
        require(self.goals and next(steps, None) is None, "the proof has no goal, or spare steps")

    def at(self, row: Json) -> Box:
        """Returns the box with just the cells of a row."""
        features = self.model.features.items()
        return self.within(self.whole, {n: 1 << feature.cell_of(row[n]) for n, feature in features})

    def has(self, row: Json) -> bool:
        """Returns whether a row is one of them, and meets a goal."""
        return not all(self.is_closed(self.at(row), *goal) for goal in self.goals)


def check_model_claim(leaves: Leaves, claim: Json) -> str:
    """Checks a claim that no row meets a goal, and returns it in words."""
    rows, rising = Rows(leaves, claim), claim.get("rising")
    require(not rising or claim.keys().isdisjoint(["change", "needed"]), "`rising` has no examples")
    rows.replay(claim["proof"], rising)
    lines = ["no row has " + ", or ".join(goal_text(goal, leaves.sums) for goal in claim["goals"])]
    lines += [f"beside a second row (') free to differ in {n!r}" for n in claim.get("differ", ())]
    lines += [f"and has the next of the cells listed below for {rising!r}"] if rising else []
    lines += [f"where {box_text({name: values})}" for name, values in claim["where"].items()]
    lines += [f"unless {box_text(conditions)}" for conditions in claim["forbidden"]]
    if claim.get("cost") is not None:
        key = f"count {claim['count']} and cost {claim['cost']:.4f}, by {claim['first']} first"
        lines += [f"and is a change of {claim['row']}", f"that is better than one with {key}"]
        lines.append(f"in these steps, at these costs, with other features free: {claim['costs']}")
    if "change" in claim:
        changed = claim["row"] | claim["change"]
        ranks = (int(rows.prices[n][leaves.features[n].cell_of(changed[n])]) for n in rows.prices)
        require(sum(ranks) == rows.budget, "the change does not have the claimed count and cost")
        require(Rows(leaves, claim | {"cost": None}).has(changed), "the change does not work")
        lines.append(f"but a move to the cells of {claim['change']} has that outcome and cost")
    for name, row in claim.get("needed", {}).items():
        others = {other: values for other, values in claim["where"].items() if other != name}
        require(Rows(leaves, claim | {"where": others}).has(row), f"{name} is not shown needed")
        lines.append(f"but some row has it without the condition on {name!r}")
    return "\n  ".join(lines)


def goal_text(goal: Json, sums: list[str]) -> str:
    """Returns a goal in words, such as "-1 sum['bad'] +1 sum['good'] >= 0.5"."""
    texts = []
    for part in goal:
        terms = (f"{w:+} sum[{n!r}]" for w, n in zip(part["weights"], sums, strict=True) if w)
        texts.append(f"{' '.join(terms) or 0} >= {float(part['at_least'])}")
    return " and ".join(texts)


def box_text(conditions: Json) -> str:
    """Returns a box in words, such as "age is (25, 60] or 'missing' and job is 'clerk'"."""
    texts = []
    for name, values in conditions.items():
        ends = (item for item in values if not isinstance(item, str))
        listed = [f"({'-inf' if a is None else a}, {'inf' if b is None else b}]" for a, b in ends]
        listed += [repr(label) for label in values if isinstance(label, str)]
        texts.append(f"{name!r} is {' or '.join(listed) or 'nothing'}")
    return " and ".join(texts) or "it is any row at all"


def value_in(record: Json, entry: Json) -> Json:
    """Returns the label or the number that a record of a CSV file has for a feature."""
    texts = [record[column].strip() for column in entry["columns"]]
    values = [float(t) if NUMBER.fullmatch(t) else WORDS.get(t.lower(), t) for t in texts]
    readings = list(zip(map(record.get, entry["columns"]), texts, values, strict=True))
    fits = (label for label, held in entry["labels"].items() if all(map(contains, readings, held)))
    return next(fits, values[0] if "cuts" in entry and values[0] is not None else repr(texts))


def scores(certificate: Json, path: Path) -> Iterator[str]:
    """Yields the score that the trees give to each row of a CSV file, and how it is made."""
    require("models" in certificate and "rules" not in certificate, "the file has no trees")
    lines = path.read_text("utf-8-sig").splitlines(keepends=True) or [""]
    reader = csv.DictReader(lines, delimiter=max(",;\t", key=lines[0].count), restval="")
    table = [{str(name).strip(): text for name, text in record.items()} for record in reader]
    for index, model in enumerate(certificate["models"]):
        features, leaves = model["features"], Leaves(model)
        rows = Rows(leaves, {"goals": [], "where": {}, "forbidden": []})
        read = {name: (entry["columns"], entry["labels"]) for name, entry in features.items()}
        lacking = {name for names, _ in read.values() for name in names} - set(chain(*table[:1]))
        require(not lacking, f"the table has no rows with the columns {sorted(lacking)}")
        for number, record in enumerate(table):
            try:
                box = rows.at({name: value_in(record, features[name]) for name in features})
            except KeyError as error:
                yield f"Model {index}, row {number}: no claim covers the value {error}"
                continue
            sums = leaves.values[box.leaves].sum(axis=0) * float(leaves.unit) / model["divisor"]
            score = np.exp(sums - np.logaddexp.reduce(sums)) if model["link"] == "softmax" else sums
            shown = (f"{name!r} {score[leaves.sums.index(name)]:.7g}" for name in model["shown"])
            yield f"Model {index}, row {number}: {' '.join(shown)}"
        yield f"Model {index} has link {model['link']!r}, divisor {model['divisor']!r}, on {read}"


def check_rules_claim(certificate: Json, claim: Json) -> str:
    """Checks that there is `some` such case, or `none`, or that a change to one is the `best`."""
    kind, scope = claim["kind"], f"meets {list(claim['given'])}"
    scope += f" and breaks {claim['broken']!r}" if "broken" in claim else ""
    scope += f" with the values {certificate['case']}" if claim["fixed"] else ""
    if kind != "some":
        check_refutation(claim_clauses(certificate, claim), claim["proof"])
    if kind == "none":
        return f"No case {scope}."
    changed = {} if kind == "some" else certificate["case"] | claim["changes"]
    true = {*claim["proof" if kind == "some" else "solution"], *literals_of(certificate, changed)}
    require(all(-literal not in true for literal in true), "the solution contradicts itself")
    clauses = claim_clauses(certificate, claim | {"kind": "some"})
    require(not any(map(true.isdisjoint, clauses)), "the solution makes a clause false")
    if kind == "some":
        return f"Some case {scope}, if the atoms can have any truth values that these permit."
    prices = f"({claim['fee']} + rate * distance) / {claim['unit']}, at the rates {claim['rates']}"
    rivals = "No such change" + (" of its size" if claim["same_size"] else "")
    change = f"Moved just into the cells of {claim['changes']}, the case {scope}. {rivals} costs"
    return f"{change} less than {claim['cost']}. A move costs {prices}, from {certificate['case']}."


def literals_of(certificate: Json, values: Json) -> Iterator[int]:
    """Yields each atom about one of these values, negated if it is false."""
    for atom, (name, test, value) in enumerate(certificate["atoms"], 1):
        if name in values:
            yield atom if {"=": eq, "<": lt, "<=": le}[test](values[name], value) else -atom


def claim_clauses(certificate: Json, claim: Json) -> list[Json]:
    """Returns the clauses of a claim's cases. For `best`, only a cheaper change meets them."""
    given = [certificate["rules"][name] for name in dict.fromkeys(claim["given"])]
    clauses = [clause for rule in chain(*given) for clause in rule["clauses"]]
    clauses += ([unit] for unit in literals_of(certificate, certificate["case"]) if claim["fixed"])
    broken = certificate["rules"][claim["broken"]] if "broken" in claim else []
    doubted = {tuple(clause) for rule in broken for clause in rule["clauses"]}
    used = {abs(literal) for literal in chain(*clauses, *doubted)}
    require(all(type(number) is int and number for number in used), "a literal is malformed")
    fresh = count(max([len(certificate["atoms"]), *used]) + 1)
    if "broken" in claim:  # A new variable for each clause says that it is false, and one must be.
        is_false = {next(fresh): clause for clause in sorted(doubted - set(map(tuple, clauses)))}
        clauses += ([-new, -literal] for new, clause in is_false.items() for literal in clause)
        clauses.append(list(is_false))
    return clauses + counter(certificate, claim, fresh) if claim["kind"] == "best" else clauses


def counter(certificate: Json, claim: Json, fresh: Iterator[int]) -> list[list[int]]:
    """Returns clauses that permit every cheaper change. To count fewer literals permits more."""
    case, changes, rates = certificate["case"], claim["changes"], claim["rates"]
    amounts = [claim["unit"], claim["fee"], *rates.values()]
    require(all(type(amount) is int and amount >= 0 for amount in amounts), "a price is malformed")
    prices: Json = defaultdict(dict)  # By variable and literal, the least price of making it false.
    for literal in literals_of(certificate, case):
        name, test, edge = certificate["atoms"][abs(literal) - 1]
        if test == "<=" and literal > 0 and name in certificate["integers"]:
            edge = math.floor(edge) + 1
        distance = 1 if test == "=" else abs(Fraction(repr(edge)) - Fraction(repr(case[name])))
        prices[name][literal] = Fraction(claim["fee"] + rates.get(name, 0) * distance)
    lost = {-literal for literal in literals_of(certificate, changes)}
    best = sum(max(map(prices[name].get, lost & prices[name].keys())) for name in changes)
    require(claim["cost"] == round(float(best / claim["unit"]), 4), "the change has another cost")
    # After each variable, a new one for each size and price says that some flips add up to those.
    reached = {(0, Fraction(0)): next(fresh)}
    clauses = [list(reached.values())]
    for name, literals in claim["counted"].items():
        earlier, reached = reached, defaultdict(fresh.__next__)
        for (size, paid), before in earlier.items():
            require(len(clauses) * len(certificate["claims"]) < 10**6, "the counter is too large")
            clauses.append([-before, reached[size, paid]])
            for literal in literals:
                total = paid + prices[name][literal]
                is_out = total >= best or (claim["same_size"] and size == len(changes))
                clauses.append([-before, literal] + ([] if is_out else [reached[size + 1, total]]))
    return clauses


def check_refutation(clauses: list[Json], proof: Json) -> None:
    """Checks an LRAT proof. Each step has a new clause, and the numbers of those that imply it."""
    known = dict(enumerate(clauses, 1))
    for lemma, (*units, conflict) in proof:
        false = set(lemma)  # With the new clause false, each hint but the last forces a literal.
        for hint in dict.fromkeys(units):
            forced = set(known[hint]) - false
            require(len(forced) == 1, f"clause {hint} forces no literal")
            false.add(-forced.pop())
        require(false.issuperset(known[conflict]), f"clause {conflict} is no conflict")
        known[len(known) + 1] = lemma
    require(proof and proof[-1][0] == [], "the proof does not end in a contradiction")


def export(certificate: Json, claim: Json, stem: Path) -> None:
    """Writes a claim's clauses in DIMACS and its proof in DRUP, for any standard checker."""
    clauses, lemmas = claim_clauses(certificate, claim), [lemma for lemma, _ in claim["proof"]]
    header = f"p cnf {max(map(abs, chain([0], *clauses)))} {len(clauses)}\n"
    lines = [" ".join(map(str, [*clause, "0\n"])) for clause in clauses + lemmas]
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".cnf").write_text(header + "".join(lines[: len(clauses)]))
    stem.with_suffix(".drup").write_text("".join(lines[len(clauses) :]))


def check(certificate: Json, folder: Path | None = None) -> list[str]:
    """Returns each claim in words, once all are proved. Raises Rejected if one is not."""
    sentences, place = [], "the file"
    leaves_of = lru_cache(2)(lambda model, differ: Leaves(certificate["models"][model], differ))
    try:
        require(certificate["format"] == 1, "this checker reads only format 1")
        require(all(type(certificate[key]) is list for key in CAVEATS), f"{CAVEATS} must be lists")
        for number, claim in enumerate(certificate["claims"], 1):
            place = f"claim {number}"
            if "rules" not in certificate:
                leaves = leaves_of(claim["model"], tuple(claim.get("differ", ())))
                sentences.append(f"In model {claim['model']}, {check_model_claim(leaves, claim)}")
                continue
            sentences.append(check_rules_claim(certificate, claim))
            if folder and claim["kind"] != "some":
                export(certificate, claim, folder / f"claim-{number}")
    except (Rejected, *MALFORMED) as error:
        cause = error if isinstance(error, Rejected) else f"a part is missing or wrong: {error!r}"
        raise Rejected(f"{place}: {cause}") from None
    return sentences


def main(arguments: list[str] | None = None) -> int:
    """Checks the certificate that the command line names, and returns the exit code."""
    parser = argparse.ArgumentParser(description="Checks a certificate of contrastive.")
    parser.add_argument("certificate", type=Path)
    parser.add_argument("--rows", type=Path, help="a CSV file in UTF-8, whose rows get scores")
    parser.add_argument("--export", type=Path, help="a folder for rule sets' proofs, as DRUP")
    options, failure, code = parser.parse_args(arguments), "Rejected", 1
    try:
        certificate = json.loads(options.certificate.read_bytes())
        claims = enumerate(check(certificate, options.export), 1)
        lines = [f"Claim {n} is proved. {text}" for n, text in claims] or ["Nothing is proved."]
        lines += [f"{key.title()}: {text!r}" for key in CAVEATS for text in certificate[key]]
        failure, code = f"Cannot score {options.rows}", 2
        print(*(scores(certificate, options.rows) if options.rows else ()), *lines, sep="\n")
    except (Rejected, OSError, MemoryError, RecursionError, csv.Error, *MALFORMED) as error:
        print(f"{failure}: {error}", file=sys.stderr)
        return code
    return 0


if __name__ == "__main__":
    sys.exit(main())
