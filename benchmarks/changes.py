"""Side by side with treecf, on one core: `python -m benchmarks.changes`."""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.common import ROOT, ms, run_peer, show, timed, use_one_core
from contrastive_trees import Answer, Costs, Explainer, load_model

_AS_THE_FEWEST = 1000
"""With this fee, treecf's cheapest change is the nearest of the fewest."""
_QUESTIONS = {
    "nearest of the fewest": ("size", 1, None),
    "cheapest": ("cost", 1, None),
    "cheapest, no fee": ("cost", 0, None),
    "cheapest, cut-off 0.2": ("cost", 1, 0.2),
}


@click.command()
@click.option("--time-limit", default=5, show_default=True)
@click.option("--rows", "count", default=10, show_default=True)
def main(time_limit: int, count: int) -> None:
    """Whole calls of `explain` on the models of configs/ensembles."""
    use_one_core()
    ours, jobs = {}, []
    with TemporaryDirectory() as scratch:
        for path in sorted(ROOT.glob("configs/ensembles/*.ubj")):
            case, model = json.loads(path.with_suffix(".json").read_text()), load_model(path)
            rows = [question["row"] for question in case["questions"][:count]]
            model.save_model(as_json := Path(scratch, f"{path.stem}.json"))
            for name, (objective, fee, threshold) in _QUESTIONS.items():
                explainer, costs = (
                    Explainer(model, threshold=threshold),
                    Costs({}, case["scales"], fee),
                )
                ours[path.stem, name] = runs = [
                    timed(explainer.explain, row, objective=objective, costs=costs) for row in rows
                ]
                their_fee = _AS_THE_FEWEST if objective == "size" else fee
                questions = [
                    (list(row.values()), answer.foil, threshold or 0.5, their_fee)
                    for row, (answer, _) in zip(rows, runs, strict=True)
                ]
                job = {"model": str(as_json), "scales": list(case["scales"].values())}
                jobs.append({**job, "questions": questions, "time_limit": time_limit})
        _compare(ours, run_peer("treecf", ["treecf"], jobs))


def _compare(ours: dict[tuple[str, str], list[tuple[Answer, float]]], theirs: Any) -> None:
    table, ratios, finished = [], [], []
    for ((model, name), runs), peer in zip(ours.items(), theirs, strict=True):
        pairs, fee = list(zip(runs, peer["answers"], strict=True)), _QUESTIONS[name][1]
        ratios += [each["seconds"] / seconds for (_, seconds), each in pairs]
        proved = [(answer, seconds, each) for (answer, seconds), each in pairs if each["changes"]]
        finished += [each["seconds"] / seconds for _, seconds, each in proved]
        differing = sum(
            abs(fee * each["changes"][0] + each["changes"][1] - (answer.cost or 0)) > 0.005
            for answer, _, each in proved
        )
        own = [seconds for _, seconds in runs]
        times = map(ms, (median(own), max(own), median(each["seconds"] for _, each in pairs)))
        counts = sum(answer.result.proved for answer, _ in runs), len(proved), differing
        table.append((f"{model}: {name}", *times, *counts))
    show(
        ("question", "median ms", "worst", "treecf's", "proved", "treecf's", "costs differ"), table
    )
    print(f"Median ratio over all {len(ratios)} questions: {median(ratios):.0f}")
    print(f"Over the {len(finished)} that treecf proves: {median(finished):.0f}")


if __name__ == "__main__":
    main()
