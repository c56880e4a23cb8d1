"""`why` on rules with arithmetic: `python -m benchmarks.arithmetic [LENDING_DMN]`."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.common import ms, show, timed, use_one_core
from contrastive import read_rules

_CASES = 10
_INPUTS = ("income", "rent", "debt", "savings")
_APPLICANT = {
    "ApplicantData": {
        "Age": 35,
        "MaritalStatus": "M",
        "EmploymentStatus": "EMPLOYED",
        "ExistingCustomer": True,
        "Monthly": {"Income": 3000, "Repayments": 1000, "Expenses": 1500},
    },
    "RequestedProduct": {
        "ProductType": "STANDARD LOAN",
        "Rate": 0.08,
        "Term": 36,
        "Amount": 100_000,
    },
    "BureauData": {"Bankrupt": False, "CreditScore": 600},
}


@click.command()
@click.argument("lending", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--backend", default="auto", show_default=True)
def main(lending: Path | None, backend: str) -> None:
    """Tables with sums, and the lending example of the DMN standard if its file is given."""
    use_one_core()
    rng = random.Random(0)
    cases = [{name: rng.randrange(5000) for name in _INPUTS} for _ in range(_CASES)]
    lines = []
    if lending is not None:
        for decision in ("Strategy", "Routing"):
            lines.append([decision, *_timings(lending, [_APPLICANT] * _CASES, decision, backend)])
    tables: list[tuple[str, int, Callable[[random.Random], str]]] = [
        ("no arithmetic", 200, _plain_condition),
        ("two sums", 200, _condition_on_two_sums),
        ("two sums", 1000, _condition_on_two_sums),
        ("other factors in each row", 200, _condition_with_own_factors),
    ]
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.rules")
        for label, rows, condition in tables:
            path.write_text(_table(rows, condition))
            lines.append([f"{rows:,} rows, {label}", *_timings(path, cases, None, backend)])
    show(("rules", "reading, ms", "median, ms", "slowest, ms", "proved"), lines)


def _timings(path: Path, cases: Sequence[Any], decision: str | None, backend: str) -> list[str]:
    """Returns the time to read a file, the times of `why`, and how many answers are proved."""
    rules, reading = timed(read_rules, path)
    rules.why(cases[0], decision=decision, backend=backend)  # Starts the worker.
    runs = [timed(rules.why, case, decision=decision, backend=backend) for case in cases]
    seconds = [duration for _, duration in runs]
    proved = sum(answer.status in ("optimal", "unsolvable") for answer, _ in runs)
    return [ms(reading), ms(median(seconds)), ms(max(seconds)), f"{proved} of {len(runs)}"]


def _table(rows: int, condition: Callable[[random.Random], str]) -> str:
    """Returns a file of rules with one table, in which the first row that matches decides."""
    rng = random.Random(rows)
    lines = [*(f"var {name}: number 0..10000" for name in _INPUTS), "decide loan:"]
    for _ in range(rows):
        lines.append(f"  {condition(rng)} => {rng.choice(['Approved', 'Referred', 'Declined'])}")
    return "\n".join([*lines, "  otherwise => Declined"])


def _band(rng: random.Random, expression: str) -> str:
    """Returns the test that an expression lies in some range."""
    low = rng.randrange(-3000, 5000)
    return f"{expression} >= {low} & {expression} < {low + rng.randrange(200, 1500)}"


def _plain_condition(rng: random.Random) -> str:
    return f"{_band(rng, 'income')} & {_band(rng, 'debt')}"


def _condition_on_two_sums(rng: random.Random) -> str:
    return f"{_band(rng, 'income - rent - 0.1 * debt')} & {_band(rng, 'debt - 0.5 * savings')}"


def _condition_with_own_factors(rng: random.Random) -> str:
    first, second = (rng.randrange(1, 200) / 100 for _ in range(2))
    return f"{_band(rng, f'income - {first} * rent')} & {_band(rng, f'debt - {second} * savings')}"


if __name__ == "__main__":
    main()
