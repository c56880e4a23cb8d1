"""`lint` on large decision tables, on one core: `python -m benchmarks.lint_tables --help`."""

import json
import os
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

import click

from benchmarks.common import show, timed, use_one_core

Row = list[str]
"""A test for each input, as DMN writes it."""
Box = list[range]
"""The values of each input. A category or a flag's value is given by its position."""

_TYPES = ["number"] * 10 + ["string"] * 5 + ["boolean"] * 5
_SIZES = {"number": 100, "string": 5, "boolean": 2}
_CATEGORIES = ['"A"', '"B"', '"C"', '"D"', '"E"']
_OUTCOMES = ['"Approved"', '"Declined"', '"Refer"']
_SHAPES = ("tidy", "faulty", "random-4", "random-8", "random-14")
_POLICIES = ("FIRST", "UNIQUE", "ANY", "PRIORITY")


@click.command()
@click.option("--rows", "sizes", multiple=True, default=(20, 200, 1000, 5000))
@click.option("--shape", "shapes", multiple=True, default=_SHAPES, type=click.Choice(_SHAPES))
@click.option("--policy", "policies", multiple=True, default=_POLICIES)
def main(sizes: tuple[int, ...], shapes: tuple[str, ...], policies: tuple[str, ...]) -> None:
    """Times the whole command on made-up DMN tables of 20 inputs.

    A tidy table partitions its inputs. In a faulty one, ten rows each are deleted, widened and
    repeated. Each row of random-N tests N inputs.
    """
    use_one_core()
    results = []
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "table.dmn")
        for size, shape, policy in product(sizes, shapes, policies):
            path.write_text(table_text(size, shape, policy))
            results.append((size, shape, policy, *_measured(path)))
    headings = (
        "rows",
        "shape",
        "policy",
        "s",
        "CPU s",
        "status",
        "gaps",
        "overlaps",
        "unreachable",
    )
    show(headings, results)


def _measured(path: Path) -> list[object]:
    """Returns the command's seconds, its status, and its count of each kind of finding."""
    command = [sys.executable, "-m", "contrastive", "lint", str(path), "--json"]
    before = os.times()
    process, seconds = timed(subprocess.run, command, stdout=subprocess.PIPE)
    after = os.times()
    cpu_seconds = after.children_user + after.children_system
    cpu_seconds -= before.children_user + before.children_system
    answer = json.loads(process.stdout)
    counts = Counter(finding["kind"] for finding in answer["findings"])
    unlisted = {entry["kind"] for entry in answer["unlisted"]}
    shown_counts = [
        f"over {counts[kind]}" if kind in unlisted else counts[kind]
        for kind in ("gap", "overlap", "unreachable")
    ]
    return [f"{seconds:.1f}", f"{cpu_seconds:.1f}", answer["status"], *shown_counts]


def table_text(size: int, shape: str, policy: str) -> str:
    """Returns a DMN file with one table of this many rows."""
    random = Random(0)
    if shape.startswith("random"):
        tested = int(shape.removeprefix("random-"))
        rows = [_random_row(random, tested) for _ in range(size)]
    else:
        rows = [list(map(_test, _TYPES, box)) for box in _partition(random, size)]
    if shape == "faulty":
        _add_faults(random, rows)
    lines = [
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">',
        f'<decision name="outcome"><decisionTable hitPolicy="{policy}">',
    ]
    for column, kind in enumerate(_TYPES):
        values = ",".join(_CATEGORIES) if kind == "string" else ""
        lines.append(
            f'<input><inputExpression typeRef="{kind}"><text>x{column}</text></inputExpression>'
            f"<inputValues><text>{values}</text></inputValues></input>"
        )
    lines.append(
        f"<output><outputValues><text>{','.join(_OUTCOMES)}</text></outputValues></output>"
    )
    for row in rows:
        tests = "".join(f"<inputEntry><text>{escape(test)}</text></inputEntry>" for test in row)
        outcome = f"<outputEntry><text>{random.choice(_OUTCOMES)}</text></outputEntry>"
        lines.append(f"<rule>{tests}{outcome}</rule>")
    return "\n".join([*lines, "</decisionTable></decision></definitions>"])


def _random_row(random: Random, tested: int) -> Row:
    """Returns a row that tests some inputs, as those of `benchmarks.rules` do."""
    row = ["-"] * len(_TYPES)
    for column in random.sample(range(len(_TYPES)), tested):
        if _TYPES[column] == "boolean":
            row[column] = random.choice(["true", "false"])
        elif _TYPES[column] == "string":
            row[column] = ",".join(random.sample(_CATEGORIES, 2))
        else:
            low, high = sorted(random.sample(range(0, 101, 2), 2))
            row[column] = random.choice([f">= {low}", f"< {high}", f"[{low}..{high})"])
    return row


def _partition(random: Random, size: int) -> list[Box]:
    """Returns boxes that hold each case once, by splitting one box after another."""
    boxes = [[range(_SIZES[kind]) for kind in _TYPES]]
    while len(boxes) < size:
        box = boxes.pop(random.randrange(len(boxes)))
        column = random.choice([column for column, values in enumerate(box) if len(values) > 1])
        cut = random.randrange(1, len(box[column]))
        for part in (box[column][:cut], box[column][cut:]):
            boxes.append([*box[:column], part, *box[column + 1 :]])
    return boxes


def _test(kind: str, values: range) -> str:
    """Returns the test for some values of an input. A number's first and last ones have no end."""
    if len(values) == _SIZES[kind]:
        return "-"
    if kind == "boolean":
        return "true" if values.start else "false"
    if kind == "string":
        return ",".join(_CATEGORIES[position] for position in values)
    if values.start == 0:
        return f"< {values.stop}"
    if values.stop == _SIZES[kind]:
        return f">= {values.start}"
    return f"[{values.start}..{values.stop})"


def _add_faults(random: Random, rows: list[Row]) -> None:
    """Ten times, replaces a row by a copy of another, and drops one test of a third."""
    for _ in range(10):
        deleted, repeated, widened = random.sample(range(len(rows)), 3)
        rows[deleted] = list(rows[repeated])
        tested = [column for column, test in enumerate(rows[widened]) if test != "-"]
        if tested:
            rows[widened][random.choice(tested)] = "-"


if __name__ == "__main__":
    main()
