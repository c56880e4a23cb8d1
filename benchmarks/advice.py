"""Measures whether advice holds when it is followed: `python -m benchmarks.advice CSV...`.

With `--ratios`, it also times `advise` on made-up tables in which a ratio and its parts may move.
"""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

from benchmarks.common import ms, run_peer, show, timed, use_one_core
from contrastive_trees import Explainer

_MODELS = {
    "lightgbm": LGBMClassifier(n_estimators=500, n_jobs=1, random_state=0, verbose=-1),
    "xgboost": XGBClassifier(n_estimators=500, max_depth=4, learning_rate=0.1, n_jobs=1),
    "forest": RandomForestClassifier(random_state=0),
}
_RETRAININGS = 5
_FEE_PER_CHANGE = 1000
"""So high that treecf, too, changes the fewest features."""
_HEADINGS = (
    "question",
    "found",
    "proved",
    "works",
    "overshot",
    "retrained",
    "features",
    "distance",
    "ms",
)
_RATIO_ROWS, _RATIO_TREES = 4000, 300


class _Outcome(NamedTuple):
    """What one method gave for one row."""

    changed_row: Any
    """None if it found no change."""
    seconds: float
    is_proved: bool


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rows", "count", default=30, show_default=True)
@click.option("--model", "names", multiple=True, default=list(_MODELS), show_default=True)
@click.option("--time-limit", default=5, show_default=True)
@click.option("--peers", is_flag=True, help="Also DiCE and treecf.")
@click.option("--ratios", is_flag=True, help="Time advice on made-up tables with a ratio column.")
def main(
    paths: list[Path], count: int, names: list[str], time_limit: int, peers: bool, ratios: bool
) -> None:
    """Tables with the class last. The rarer class of Adult, and `good` credit, are the foil."""
    use_one_core()
    lines = []
    for path, name in product(paths, names):
        trial = _Trial(path, _MODELS[name], count)
        for method, outcomes in trial.outcomes(time_limit, peers):
            lines.append((f"{path.stem}, {name}: {method}", *trial.figures(outcomes)))
    if lines:
        show(_HEADINGS, lines)
    if ratios:
        headings = ("question", "proved", "total cost", "median CPU ms", "mean CPU ms")
        show(headings, _ratio_timings(count, time_limit))


class _Trial:
    """One model on one table. Categories are coded as numbers, which every model and peer takes."""

    def __init__(self, path: Path, unfitted: Any, count: int) -> None:
        table = pd.read_csv(path)
        data, labels = table.iloc[:, :-1], table.iloc[:, -1]
        self._is_category = ~data.columns.isin(data.select_dtypes("number").columns)
        codes = {
            name: pd.factorize(data[name], use_na_sentinel=False)[0]
            for name in data.columns[self._is_category]
        }
        self._table = data.assign(**codes).to_numpy(float)
        classes = (labels == labels.max()).to_numpy(int)
        self._model = clone(unfitted).fit(self._table, classes)
        random = np.random.default_rng(0)
        samples = (
            random.permutation(len(data))[: len(data) * 9 // 10] for _ in range(_RETRAININGS)
        )
        self._retrained = [
            clone(unfitted).fit(self._table[sample], classes[sample]) for sample in samples
        ]
        declined = np.flatnonzero(self._model.predict(self._table) == 0)
        self._rows = random.choice(declined, count, replace=False)
        self._scales = self._table.std(axis=0)

    def outcomes(self, time_limit: int, has_peers: bool) -> Iterator[tuple[str, list[_Outcome]]]:
        """Yields the name of every method, with its outcomes on the declined rows."""
        explainer = Explainer(self._model, self._table)
        yield "difference", self._run(explainer.explain, time_limit)
        yield "advise", self._run(explainer.advise, time_limit)
        if has_peers:
            yield "DiCE", self._run_dice()
        if has_peers and isinstance(self._model, XGBClassifier):
            yield "treecf", self._run_treecf(time_limit)

    def _run(self, method: Callable[..., Any], time_limit: int) -> list[_Outcome]:
        method(int(self._rows[0]), time_limit=time_limit)  # Loads the compiled search.
        runs = (timed(method, int(row), time_limit=time_limit) for row in self._rows)
        return [
            _Outcome(answer.example and [*answer.example.values()], seconds, answer.result.proved)
            for answer, seconds in runs
        ]

    def _run_dice(self) -> list[_Outcome]:
        job = {"model": self._model, "table": self._table, "rows": self._rows}
        job["categories"] = np.flatnonzero(self._is_category).tolist()
        (results,) = run_peer("dice", ["dice-ml", "lightgbm", "xgboost"], [job])
        return [_Outcome(row, seconds, is_proved=False) for row, seconds in results]

    def _run_treecf(self, time_limit: int) -> list[_Outcome]:
        questions = [(self._table[row].tolist(), 1, 0.5, _FEE_PER_CHANGE) for row in self._rows]
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "model.json")
            self._model.save_model(path)
            job = {"model": str(path), "scales": self._scales.tolist(), "questions": questions}
            (results,) = run_peer("treecf", ["treecf"], [job | {"time_limit": time_limit}])
        return [
            _Outcome(answer["row"], answer["seconds"], bool(answer["changes"]))
            for answer in results["answers"]
        ]

    def figures(self, outcomes: list[_Outcome]) -> list[object]:
        """Returns one method's line of the table, without its name."""
        is_found = [bool(outcome.changed_row) for outcome in outcomes]
        old = self._table[self._rows[is_found]]
        changed_rows = [outcome.changed_row for outcome in outcomes if outcome.changed_row]
        new = np.array(changed_rows, float).reshape(old.shape)
        counts = [len(new), sum(outcome.is_proved for outcome in outcomes)]
        duration = ms(median(outcome.seconds for outcome in outcomes))
        if not len(new):
            return [*counts, *["-"] * 5, duration]
        shares = (
            self._model.predict(new).mean(),
            mean(map(self._survives_overshoot, old, new)),
            np.mean([model.predict(new) for model in self._retrained]),
        )
        distances = np.where(self._is_category, new != old, abs(new - old) / self._scales)
        return [
            *counts,
            *(f"{share:.0%}" for share in shares),
            f"{(new != old).sum(axis=1).mean():.2f}",
            f"{np.median(distances.sum(axis=1)):.2f}",
            duration,
        ]

    def _survives_overshoot(self, old: Any, new: Any) -> bool:
        """Returns whether a change works in 200 trials whose numbers go up to a quarter further."""
        shares = np.random.default_rng(0).choice(np.linspace(0, 0.25, 26), (200, len(old)))
        overshoots = np.trunc(shares * (new - old)) * ~self._is_category
        return bool(self._model.predict(new + overshoots).all())


def _ratio_timings(count: int, time_limit: int) -> Iterator[tuple[object, ...]]:
    """Yields a line for every made-up table and booster. Versions must agree on the total cost."""
    for make_table, name in product((_loans, _mortgages), ("xgboost", "lightgbm")):
        random = np.random.default_rng(0)
        data = make_table(random)
        classes = data.pop("log_odds") + random.logistic(size=len(data)) > 0
        model = clone(_MODELS[name]).set_params(n_estimators=_RATIO_TREES)
        model.fit(data, classes.astype(int))
        declined = np.flatnonzero(model.predict(data) == 0)[:count].tolist()
        explainer = Explainer(model, data)
        explainer.advise(declined[0])  # Loads the compiled search.
        answers, seconds = [], []
        for row in declined:
            started = process_time()
            answers.append(explainer.advise(row, time_limit=time_limit))
            seconds.append(process_time() - started)
        yield (
            f"{make_table.__name__.lstrip('_')}, {name}",
            sum(answer.result.proved for answer in answers),
            f"{sum(answer.cost or 0 for answer in answers):.4f}",
            ms(median(seconds)),
            ms(mean(seconds)),
        )


def _loans(random: np.random.Generator) -> Any:
    """Returns applicants with `dti = debt / income`, and their log-odds of approval."""
    income = random.lognormal(10.7, 0.5, _RATIO_ROWS).astype(int)
    table = pd.DataFrame(
        {
            "income": income,
            "debt": (income * random.beta(2, 4, _RATIO_ROWS)).astype(int),
            "age": random.integers(20, 70, _RATIO_ROWS),
            "years": random.integers(0, 30, _RATIO_ROWS),
            "late": random.poisson(1, _RATIO_ROWS),
        }
    )
    table["dti"] = table.debt / table.income
    merit = 0.8 * np.log(income / 45000) + 0.04 * table.years - 0.4 * table.late
    return table.assign(log_odds=2.4 + merit - 8 * table.dti)


def _mortgages(random: np.random.Generator) -> Any:
    """Returns mortgages with `ltv = loan / value`, rounded, and their log-odds of approval."""
    value = random.lognormal(12.3, 0.4, _RATIO_ROWS).round(-2)
    table = pd.DataFrame(
        {
            "value": value,
            "loan": (value * random.uniform(0.3, 1.1, _RATIO_ROWS)).round(-2),
            "score": random.integers(500, 850, _RATIO_ROWS),
            "rate": random.uniform(2, 9, _RATIO_ROWS).round(2),
            "term": random.choice([10, 15, 20, 30], _RATIO_ROWS),
        }
    )
    table["ltv"] = (table.loan / table.value).round(3)
    return table.assign(log_odds=1.8 + table.score / 120 - 0.2 * table.rate - 9 * table.ltv)


if __name__ == "__main__":
    main()
