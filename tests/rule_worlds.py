"""Random rule sets, each as a file and as plain Python, with every case that matters listed."""

import operator
from fractions import Fraction
from itertools import combinations, product
from random import Random
from xml.sax.saxutils import escape

TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
TESTS |= {"=": operator.eq, "!=": operator.ne}
DOMAINS = {
    "age": range(7),
    "load": [n / 2 for n in range(9)],
    "region": ["EU", "US", "APAC"],
    "card": [False, True],
    "vip": [False, True],
}
SPANS = {"age": 6, "load": 4}
KINDS = ["integer 0..6", "number 0..4", "EU | US | APAC", "flag", "flag"]
HEADS = list(map("{}: {}".format, DOMAINS, KINDS))
CASES = [dict(zip(DOMAINS, values, strict=True)) for values in product(*DOMAINS.values())]


class World:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.rules = [self.some_rule() for _ in range(random.randint(1, 3))]
        self.rows = [
            ({name: self.some_cell(name) for name in random.sample(list(DOMAINS), 2)}, outcome)
            for outcome in ["A", "B", *random.choices("ABC", k=random.randint(0, 3))]
        ]
        self.default = random.choice([None, "B", "C"])

    def some_cell(self, name):
        """As a formula, as a table's cell, and as a function of the value."""
        random = self.random
        if name in ("card", "vip"):
            wanted = random.random() < 0.5
            return "~" * (not wanted) + name, str(wanted).lower(), lambda x: x == wanted
        if name == "region":
            some, is_in = random.sample(DOMAINS[name], random.randint(1, 2)), random.random() < 0.6
            listed = ", ".join(f'"{each}"' for each in some)
            text = f"region {'in' if is_in else 'not in'} ({', '.join(some)})"
            return text, listed if is_in else f"not({listed})", lambda x: (x in some) == is_in
        low, high = sorted(random.sample(range(5), 2))
        if random.random() < 0.3:
            return f"{low} <= {name} < {high}", f"[{low}..{high})", lambda x: low <= x < high
        sign = random.choice(list(TESTS))
        return f"{name} {sign} {low}", f"{sign} {low}", lambda x: TESTS[sign](x, low)

    def some_rule(self):
        names = self.random.sample(list(DOMAINS), 3)
        (a, _, f), (b, _, g), (c, _, h) = map(self.some_cell, names)
        x, y, z = names
        if self.random.random() < 0.5:
            return f"{a} -> {b}", lambda case: not f(case[x]) or g(case[y])
        return f"{a} & {b} | {c}", lambda case: (f(case[x]) and g(case[y])) or h(case[z])

    def broken(self, case):
        return [f"r{n}" for n, (_, holds) in enumerate(self.rules) if not holds(case)]

    def outcome(self, case, policy="FIRST"):
        found = [
            outcome
            for cells, outcome in self.rows
            if all(passes(case[name]) for name, (_, _, passes) in cells.items())
        ]
        if len({"UNIQUE": found, "ANY": set(found)}.get(policy, ())) > 1:
            return None
        return (max(found) if policy == "PRIORITY" else found[0]) if found else self.default

    def as_rules(self, decides=True):
        lines = [f"r{n}: {text}" for n, (text, _) in enumerate(self.rules)]
        if decides:
            lines.append("decide d:")
            lines += (
                f"  {' & '.join(x[0] for x in cells.values())} => {outcome}"
                for cells, outcome in self.rows
            )
            lines += [f"  otherwise => {self.default}"] * bool(self.default)
        return "\n".join([*(f"var {head}" for head in HEADS), *lines])

    def _cells(self, cells):
        return [cells[name][1] if name in cells else "-" for name in DOMAINS]

    def as_table(self):
        rows = [*self.rows, *[({}, self.default)] * bool(self.default)]
        return [[*HEADS, "d"], *([*self._cells(cells), outcome] for cells, outcome in rows)]

    def as_dmn(self, policy):
        kinds = ("integer", "[0..6]"), ("number", "[0..4]"), ("string", '"EU","US","APAC"')
        inputs = [
            (name, *kind)
            for name, kind in zip(DOMAINS, [*kinds, *[("boolean", "")] * 2], strict=True)
        ]
        rows = [[*self._cells(cells), f'"{outcome}"'] for cells, outcome in self.rows]
        output = '<outputValues><text>"C","B","A"</text></outputValues>'
        output += f'<defaultOutputEntry><text>"{self.default}"</text></defaultOutputEntry>' * bool(
            self.default
        )
        return dmn(table("d", inputs, rows, policy, [f"<output>{output}</output>"]))


def dmn(*decisions):
    namespace = "https://www.omg.org/spec/DMN/20191111/MODEL/"
    return "\n".join([f'<definitions xmlns="{namespace}">', *decisions, "</definitions>"])


def table(name, inputs, rows, policy="FIRST", outputs=("<output/>",)):
    columns = (
        f'<input><inputExpression typeRef="{kind}"><text>{escape(text)}</text></inputExpression>'
        f"<inputValues><text>{escape(values)}</text></inputValues></input>"
        for text, kind, values in inputs
    )
    tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * len(outputs)
    entry = "<{0}><text>{1}</text></{0}>".format
    rules = (f"<rule>{''.join(map(entry, tags, map(escape, row)))}</rule>" for row in rows)
    head = f'<decision name="{name}"><decisionTable hitPolicy="{policy}">'
    return "\n".join([head + "".join([*columns, *outputs]), *rules, "</decisionTable></decision>"])


def moved(case, other):
    return {name for name in case if case[name] != other[name]}


def distance(case, other, weights=None):
    """A number that ends between two whole ones is counted up to the cut that it passes."""
    total = 0
    for name in moved(case, other):
        old, new = case[name], other[name]
        if name in SPANS and new % 1:
            new = new // 1 + (new < old)
        own = abs(Fraction(new) - Fraction(old)) / SPANS[name] if name in SPANS else 1
        total += own * (weights or {}).get(name, 1)
    return total


def fewest_that_rule_out(case, others):
    """The size of the smallest set of the case's values that none of the others has."""
    for size in range(len(case) + 1):
        for names in combinations(case, size):
            if not any(agrees(other, {name: case[name] for name in names}) for other in others):
                return size
    return None


def agrees(case, values):
    return all(case[name] == value for name, value in values.items())
