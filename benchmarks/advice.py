"""Whether advice holds when it is followed: `python -m benchmarks.advice CSV...`."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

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
_RETRAININGS, _AS_THE_FEWEST = 5, 1000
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
Answers = list[tuple[Any, float, bool]]
"""For each row, the changed one, the seconds, and whether it is proved best."""


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rows", "count", default=30, show_default=True)
@click.option("--model", "names", multiple=True, default=list(_MODELS), show_default=True)
@click.option("--time-limit", default=5, show_default=True)
@click.option("--peers", is_flag=True, help="Also DiCE and treecf.")
def main(paths: list[Path], count: int, names: list[str], time_limit: int, peers: bool) -> None:
    """Tables with the class last. The rarer class of Adult, and `good` credit, are the foil."""
    use_one_core()
    lines = []
    for path, name in product(paths, names):
        trial = _Trial(path, _MODELS[name], count)
        for method, answers in trial.answers(time_limit, peers):
            lines.append((f"{path.stem}, {name}: {method}", *trial.figures(answers)))
    show(_HEADINGS, lines)


class _Trial:
    """Categories are coded as numbers, which every model and peer takes."""

    def __init__(self, path: Path, unfitted: Any, count: int) -> None:
        table = pd.read_csv(path)
        data, labels = table.iloc[:, :-1], table.iloc[:, -1]
        self._is_word = ~data.columns.isin(data.select_dtypes("number").columns)
        words = {
            name: pd.factorize(data[name], use_na_sentinel=False)[0]
            for name in data.columns[self._is_word]
        }
        self._table, classes = (
            data.assign(**words).to_numpy(float),
            (labels == labels.max()).to_numpy(int),
        )
        self._model, random = clone(unfitted).fit(self._table, classes), np.random.default_rng(0)
        samples = (
            random.permutation(len(data))[: len(data) * 9 // 10] for _ in range(_RETRAININGS)
        )
        self._retrained = [clone(unfitted).fit(self._table[x], classes[x]) for x in samples]
        declined = np.flatnonzero(self._model.predict(self._table) == 0)
        self._rows, self._scales = (
            random.choice(declined, count, replace=False),
            self._table.std(axis=0),
        )

    def answers(self, time_limit: int, has_peers: bool) -> Iterator[tuple[str, Answers]]:
        explainer = Explainer(self._model, self._table)
        methods: dict[str, Callable[..., Any]] = {
            "difference": explainer.explain,
            "advise": explainer.advise,
        }
        for name, method in methods.items():
            method(int(self._rows[0]), time_limit=time_limit)
            runs = (timed(method, int(row), time_limit=time_limit) for row in self._rows)
            yield name, [(x.example and [*x.example.values()], t, x.result.proved) for x, t in runs]
        if has_peers:
            job = {"model": self._model, "table": self._table, "rows": self._rows}
            job["categories"] = np.flatnonzero(self._is_word).tolist()
            (found,) = run_peer("dice", ["dice-ml", "lightgbm", "xgboost"], [job])
            yield "DiCE", [(row, seconds, False) for row, seconds in found]
        if has_peers and isinstance(self._model, XGBClassifier):
            yield "treecf", self._of_treecf(time_limit)

    def _of_treecf(self, time_limit: int) -> Answers:
        questions = [(self._table[row].tolist(), 1, 0.5, _AS_THE_FEWEST) for row in self._rows]
        with TemporaryDirectory() as scratch:
            self._model.save_model(path := Path(scratch, "model.json"))
            job = {"model": str(path), "scales": self._scales.tolist(), "questions": questions}
            (found,) = run_peer("treecf", ["treecf"], [job | {"time_limit": time_limit}])
        return [(x["row"], x["seconds"], bool(x["changes"])) for x in found["answers"]]

    def figures(self, answers: Answers) -> list[object]:
        is_found = [bool(each[0]) for each in answers]
        old = self._table[self._rows[is_found]]
        new = np.array([each[0] for each in answers if each[0]], float).reshape(old.shape)
        counts = [len(new), sum(each[2] for each in answers)]
        if not len(new):
            return [*counts, *"-----", ms(median(each[1] for each in answers))]
        shares = (
            self._model.predict(new).mean(),
            mean(map(self._survives, old, new)),
            np.mean([model.predict(new) for model in self._retrained]),
        )
        distances = np.where(self._is_word, new != old, abs(new - old) / self._scales).sum(axis=1)
        prices = (new != old).sum(axis=1).mean(), np.median(distances)
        return [
            *counts,
            *(f"{x:.0%}" for x in shares),
            *(f"{x:.2f}" for x in prices),
            ms(median(each[1] for each in answers)),
        ]

    def _survives(self, old: Any, new: Any) -> bool:
        """Each changed number goes up to a quarter further, in 200 random combinations."""
        shares = np.random.default_rng(0).choice(np.linspace(0, 0.25, 26), (200, len(old)))
        return bool(
            self._model.predict(new + np.trunc(shares * (new - old)) * ~self._is_word).all()
        )


if __name__ == "__main__":
    main()
