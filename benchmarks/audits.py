"""Audits on one core, and `effect` beside Veritas: `python -m benchmarks.audits ADULT_CSV`."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import click
import pandas as pd
from xgboost import XGBClassifier

from benchmarks.common import ROOT, ms, run_peer, show, timed, use_one_core
from contrastive_trees import Audit, Explainer, load_model

_HEADINGS = ("model", "features", "ignores, worst ms", "monotone", "effect, median", "proved")


@click.command()
@click.argument("adult", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--time-limit", default=10, show_default=True)
@click.option("--features", "count", default=6, show_default=True, help="Evenly spaced ones.")
@click.option("--peers", is_flag=True, help="Also Veritas.")
def main(adult: Path, time_limit: int, count: int, peers: bool) -> None:
    """The models of configs/ensembles, and 500 trees on the census table with coded categories."""
    use_one_core()
    lines, ratios = [], []
    for name, model, data in _models(adult):
        explainer = Explainer(model, data)
        audit, names = Audit(explainer), explainer.schema.names
        columns = sorted({step * len(names) // count for step in range(count)})
        audit.effect(names[:1], time_limit=0.01)  # Loads the compiled search.
        ignores, monotone, effects = (
            [timed(ask, names[column], time_limit=time_limit, **keys) for column in columns]
            for ask, keys in (
                (audit.ignores, {"between": (0.2, 0.8)}),
                (audit.monotone, {}),
                (audit.effect, {}),
            )
        )
        worst = (ms(max(seconds for _, seconds in runs)) for runs in (ignores, monotone))
        proved = sum(effect.proved for effect, _ in effects)
        line = [name, len(columns), *worst, ms(median(seconds for _, seconds in effects)), proved]
        if peers:
            peer_answers = _of_veritas(model, columns, time_limit)
            values_differ = []
            for (effect, seconds), peer in zip(effects, peer_answers, strict=True):
                ratios.append(peer["seconds"] / seconds)
                if peer["value"] is not None and effect.proved:
                    values_differ.append(abs(effect.value - peer["value"]) > 1e-3)
            peer_median = median(peer["seconds"] for peer in peer_answers)
            line += [ms(peer_median), len(values_differ), sum(values_differ)]
        lines.append(line)
    show((*_HEADINGS, "Veritas", "proved", "values differ") if peers else _HEADINGS, lines)
    if ratios:
        print(f"Median ratio over {len(ratios)} questions: {median(ratios):.0f}")


def _models(adult: Path) -> Iterator[tuple[str, Any, Any]]:
    """Yields the name of each model, the model, and its data if it has any."""
    for path in sorted(ROOT.glob("configs/ensembles/*.ubj")):
        yield path.stem, load_model(path), None
    table = pd.read_csv(adult)
    words = table.select_dtypes(exclude="number")
    codes = {name: pd.factorize(table[name], use_na_sentinel=False)[0] for name in words}
    coded = table.assign(**codes)
    rows, classes = coded.to_numpy(float)[:, :-1], coded.iloc[:, -1]
    model = XGBClassifier(n_estimators=500, max_depth=4, learning_rate=0.1, n_jobs=1)
    yield "adult-500x4", model.fit(rows, classes), rows


def _of_veritas(model: Any, columns: list[int], time_limit: int) -> Any:
    """Returns Veritas's greatest effect of each column, with its time."""
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "model.json")
        model.save_model(path)
        job = {"model": str(path), "features": columns, "time_limit": time_limit}
        return run_peer("veritas", ["dtai-veritas", "xgboost-cpu<3"], [job])[0]


if __name__ == "__main__":
    main()
