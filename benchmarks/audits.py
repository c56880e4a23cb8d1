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
        audit = Audit(explainer := Explainer(model, data))
        names = explainer.schema.names
        places = sorted({n * len(names) // count for n in range(count)})
        audit.effect(names[:1], time_limit=0.01)
        flips, falls, effects = (
            [timed(ask, names[n], time_limit=time_limit, **keys) for n in places]
            for ask, keys in (
                (audit.ignores, {"between": (0.2, 0.8)}),
                (audit.monotone, {}),
                (audit.effect, {}),
            )
        )
        worst = (ms(max(seconds for _, seconds in runs)) for runs in (flips, falls))
        own = ms(median(seconds for _, seconds in effects)), sum(x.proved for x, _ in effects)
        lines.append([name, len(places), *worst, *own])
        if peers:
            theirs = _of_veritas(model, places, time_limit)
            pairs = list(zip(effects, theirs, strict=True))
            ratios += [each["seconds"] / seconds for (_, seconds), each in pairs]
            gaps = [
                abs(x.value - y["value"])
                for (x, _), y in pairs
                if y["value"] is not None and x.proved
            ]
            lines[-1] += [
                ms(median(x["seconds"] for x in theirs)),
                len(gaps),
                sum(x > 1e-3 for x in gaps),
            ]
    show((*_HEADINGS, *("Veritas", "proved", "values differ") * peers), lines)
    if ratios:
        print(f"Median ratio over {len(ratios)} questions: {median(ratios):.0f}")


def _models(adult: Path) -> Iterator[tuple[str, Any, Any]]:
    for path in sorted(ROOT.glob("configs/ensembles/*.ubj")):
        yield path.stem, load_model(path), None
    table = pd.read_csv(adult)
    words = table.select_dtypes(exclude="number")
    coded = table.assign(**{x: pd.factorize(table[x], use_na_sentinel=False)[0] for x in words})
    rows, classes = coded.to_numpy(float)[:, :-1], coded.iloc[:, -1]
    model = XGBClassifier(n_estimators=500, max_depth=4, learning_rate=0.1, n_jobs=1)
    yield "adult-500x4", model.fit(rows, classes), rows


def _of_veritas(model: Any, places: list[int], time_limit: int) -> Any:
    with TemporaryDirectory() as scratch:
        model.save_model(path := Path(scratch, "model.json"))
        job = {"model": str(path), "features": places, "time_limit": time_limit}
        return run_peer("veritas", ["dtai-veritas", "xgboost-cpu<3"], [job])[0]


if __name__ == "__main__":
    main()
