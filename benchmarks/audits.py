"""Audits on one core, what their second proof costs, and `effect` beside Veritas.

Run it as `python -m benchmarks.audits ADULT_CSV`.
"""

import gc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any
from unittest.mock import patch

import click
import pandas as pd
from xgboost import XGBClassifier

from benchmarks.common import ROOT, ms, run_peer, show, timed, use_one_core
from contrastive_trees import Audit, Explainer, load_model
from contrastive_trees.audits.checks.proof import SecondProof

_HEADINGS = ("model", "features", "ignores, worst ms", "monotone", "effect, median", "proved")
_RATIO_HEADINGS = ("model", "with ÷ without the second proof, all questions", "worst question")
_SECOND_PROOF = ("confirm_never", "confirmed_bound", "confirm_value")
"""The methods of `SecondProof` that a question calls."""


class _CpuTimes:
    """The CPU time of each question that it runs, and how much of that the second proof takes."""

    def __init__(self) -> None:
        self._totals: list[float] = []
        self._second_proofs: list[float] = []

    def run(self, ask: Callable[[], Any]) -> tuple[Any, float]:
        """Returns a question's finding, and the seconds that passed."""
        self._second_proofs.append(0.0)
        methods = {name: self._counted(getattr(SecondProof, name)) for name in _SECOND_PROOF}
        with patch.multiple(SecondProof, **methods):
            started = process_time()
            finding, seconds = timed(ask)
            self._totals.append(process_time() - started)
        return finding, seconds

    def _counted(self, method: Callable[..., Any]) -> Any:
        """Returns the method, made to add its CPU time to that of the current second proof."""

        def counted(*arguments: Any, **keywords: Any) -> Any:
            started = process_time()
            try:
                return method(*arguments, **keywords)
            finally:
                self._second_proofs[-1] += process_time() - started

        return counted

    def ratios(self) -> list[str]:
        """Returns the time with the second proof over that without: in all, and at worst."""
        times = list(zip(self._totals, self._second_proofs, strict=True))
        overall = sum(self._totals) / (sum(self._totals) - sum(self._second_proofs))
        worst = max(total / (total - second_proof) for total, second_proof in times)
        return [f"{overall:.2f}", f"{worst:.2f}"]


@click.command()
@click.argument("adult", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--time-limit", default=10, show_default=True)
@click.option("--features", "count", default=6, show_default=True, help="Evenly spaced ones.")
@click.option("--peers", is_flag=True, help="Also Veritas.")
def main(adult: Path, time_limit: int, count: int, peers: bool) -> None:
    """The models of configs/ensembles, and 500 trees on the census table with coded categories."""
    use_one_core()
    lines, ratios, second_proof_lines = [], [], []
    for name, model, data in _models(adult):
        explainer = Explainer(model, data)
        audit, names = Audit(explainer), explainer.schema.names
        columns = sorted({step * len(names) // count for step in range(count)})
        audit.effect(names[:1], time_limit=0.01)  # Loads the compiled search.
        # A full collection of the imported libraries would outlast the questions that it hit.
        gc.collect()
        gc.freeze()
        cpu_times = _CpuTimes()
        ignores, monotone, effects = (
            [
                cpu_times.run(partial(ask, names[column], time_limit=time_limit))
                for column in columns
            ]
            for ask in (partial(audit.ignores, between=(0.2, 0.8)), audit.monotone, audit.effect)
        )
        second_proof_lines.append([name, *cpu_times.ratios()])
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
    show(_RATIO_HEADINGS, second_proof_lines)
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
