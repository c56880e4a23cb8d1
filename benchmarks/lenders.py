"""Scorecards and calibrators beside plain boosters: `python -m benchmarks.lenders ADULT.csv`."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

import click
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from lightgbm import LGBMClassifier
from optbinning import BinningProcess, Scorecard
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from benchmarks.common import ms, show, timed, use_one_core
from contrastive_trees import Explainer

_HEADINGS = ("model", "set-up s", "proved", "median ms", "mean ms", "in a table", "advice")


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rows", "count", default=100, show_default=True)
def main(path: Path, count: int) -> None:
    """A table with the class last. Every model is asked about the same rows."""
    table = pd.read_csv(path)
    data, classes = table.iloc[:, :-1], (table.iloc[:, -1] == table.iloc[:, -1].max()).astype(int)
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    models = dict(fitted(data, classes))
    use_one_core()
    show(_HEADINGS, ((name, *figures(model, data, count)) for name, model in models.items()))


def fitted(data: Any, classes: Any) -> Iterator[tuple[str, Any]]:
    """Yields each model with its name. All have their default settings, but for the 500 trees."""
    yield "LightGBM, 500 trees", LGBMClassifier(n_estimators=500, verbose=-1).fit(data, classes)
    words = list(data.select_dtypes("category"))
    card = Scorecard(BinningProcess(list(data), categorical_variables=words), LogisticRegression())
    yield "scorecard", card.fit(data, classes)
    yield "EBM", ExplainableBoostingClassifier().fit(data, classes)
    for name, model in (
        ("LightGBM", LGBMClassifier(verbose=-1)),
        ("XGBoost", XGBClassifier(enable_categorical=True)),
    ):
        for method in ("sigmoid", "isotonic"):
            calibrated = CalibratedClassifierCV(model, method=method).fit(data, classes)
            yield f"calibrated {name}, {method}", calibrated
        yield f"one {name} of those", calibrated.calibrated_classifiers_[0].estimator


def figures(model: Any, data: Any, count: int) -> list[object]:
    """Returns one model's line of the table, without its name."""
    explainer, seconds = timed(Explainer, model, data)
    rows = np.random.default_rng(0).choice(len(data), count, replace=False).tolist()
    explainer.advise(rows[0])  # It loads the compiled searches.
    answers, times = zip(*(timed(explainer.explain, row) for row in rows), strict=True)
    together = timed(list, explainer.explain_rows(rows * 10))[1] / (10 * count)
    advice = median(timed(explainer.advise, row)[1] for row in rows)
    proved = sum(answer.result.proved for answer in answers)
    return [f"{seconds:.1f}", proved, *map(ms, (median(times), mean(times), together, advice))]


if __name__ == "__main__":
    main()
