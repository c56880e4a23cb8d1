"""Trees and ensembles on their own: `python -m benchmarks.models CREDIT-G.csv`."""

import gc
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import click
import pandas as pd
import psutil
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from benchmarks.common import ms, show, split, timed, use_one_core
from contrastive_trees import Explainer, Limits

ROWS = 100


@click.command()
@click.argument("credit", type=click.Path(exists=True, path_type=Path))
def main(credit: Path) -> None:
    """Times rows and the loading of forests, and shows whether memory grows with the rows."""
    use_one_core()
    show(("100 rows", "proved within 1 s", "median ms", "worst ms"), _row_times(credit))
    rows, _, classes, _ = split("breast_cancer")
    forests = [
        RandomForestClassifier(trees, random_state=0).fit(rows, classes) for trees in (100, 1000)
    ]
    show(("forest", "load ms", "MiB"), (_loading(forest, rows) for forest in forests))
    small = Explainer(
        RandomForestClassifier(20, max_depth=4, random_state=0).fit(rows, classes), rows
    )
    positions = (number % len(rows) for number in range(10_000))
    for done, _ in enumerate(small.explain_rows(positions), start=1):
        if done in (1000, 10_000):
            print(f"memory after {done} rows: {psutil.Process().memory_info().rss / 2**20:.0f} MiB")


def _row_times(credit: Path) -> Iterator[tuple[object, ...]]:
    """Yields a line for one tree, and for each booster with and without frozen columns."""
    rows, tests, classes, _ = split("digits")
    explainer = Explainer(DecisionTreeClassifier(random_state=0).fit(rows, classes), rows)
    for kind in ("counterfactual", "difference"):
        yield _timed_rows(f"digits, one tree, {kind}", explainer, tests, kind=kind)
    table = pd.read_csv(credit)
    target = (table.pop("class") == "bad").astype(int)
    sets = {
        "credit-g": (
            train_test_split(table, target, test_size=0.2, random_state=0),
            ["age", "personal_status", "foreign_worker", "checking_status"],
        ),
        "breast_cancer": (split("breast_cancer"), ["x21", "x23", "x27"]),
    }
    for name, ((rows, tests, classes, _), frozen) in sets.items():
        for model in (
            XGBClassifier(n_estimators=100),
            LGBMClassifier(n_estimators=100, verbose=-1),
        ):
            title = f"{name}, {type(model).__name__}"
            if isinstance(rows, pd.DataFrame):
                text = make_column_selector(dtype_exclude="number")
                encoder = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
                model = make_pipeline(encoder, model)
            explainer = Explainer(model.fit(rows, classes), rows)
            yield _timed_rows(title, explainer, tests)
            yield _timed_rows(f"{title}, frozen", explainer, tests, limits=Limits(frozen=frozen))


def _timed_rows(title: str, explainer: Explainer, rows: Any, **question: Any) -> tuple[object, ...]:
    """Returns the title, how many rows are proved within a second, and their times."""
    records = list(explainer.explain_rows(rows[:ROWS], time_limit=5, **question))
    frozen = set(question.get("limits", Limits()).frozen)
    assert all(frozen.isdisjoint(record["changed"] or ()) for record in records)
    times = [record["seconds"] for record in records]
    quick = sum(
        record["status"] in ("optimal", "unsolvable") and record["seconds"] < 1
        for record in records
    )
    return title, quick, ms(median(times)), ms(max(times))


def _loading(forest: Any, rows: Any) -> tuple[object, ...]:
    """Returns the line with the time and the peak memory of making an explainer."""
    seconds = min(timed(Explainer, forest, rows)[1] for _ in range(3))
    gc.collect()
    tracemalloc.start()
    Explainer(forest, rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{len(forest)} trees", ms(seconds), f"{peak / 2**20:.1f}"


if __name__ == "__main__":
    main()
