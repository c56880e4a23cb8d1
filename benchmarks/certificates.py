"""What certificates of models cost, on one core: `python -m benchmarks.certificates`."""

import json
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import click

import contrastive_checker
from benchmarks.common import ROOT, ms, show, timed, use_one_core
from contrastive_trees import Audit, Costs, Explainer, load_model

_HEADINGS = (
    "claims",
    "certified",
    "answer, median ms",
    "certificate",
    "ratio",
    "worst ratio",
    "check, worst ms",
    "most boxes",
    "largest kB",
)


class _Run(NamedTuple):
    """One answer with its certificate. The times are in seconds."""

    answering: float
    certifying: float
    checking: float
    is_certified: bool
    boxes: int
    size: int


@click.command()
def main() -> None:
    """The default question on each saved row of configs/ensembles, and each proved `ignores`."""
    use_one_core()
    runs: dict[str, list[_Run]] = {}
    for name, answer, seconds in _answers():
        certificate, certifying = timed(answer.certificate)
        text = json.dumps(certificate, separators=(",", ":"))
        sentences, checking = timed(contrastive_checker.check, json.loads(text))
        proofs = [claim["proof"] for claim in certificate["claims"]]
        boxes = sum(proof.count("closed") for proof in proofs)
        run = _Run(seconds, certifying, checking, bool(sentences), boxes, len(text))
        runs.setdefault(name, []).append(run)
    runs["all changes"] = [run for name in runs if "change" in name for run in runs[name]]
    runs["all ignores"] = [run for name in runs if "ignores" in name for run in runs[name]]
    show(_HEADINGS, (_line(name, runs[name]) for name in runs))


def _answers() -> Iterator[tuple[str, Any, float]]:
    """Yields the sort of each answer or finding, the thing itself, and its seconds."""
    for number, path in enumerate(sorted(ROOT.glob("configs/ensembles/*.ubj"))):
        case = json.loads(path.with_suffix(".json").read_text())
        explainer, costs = Explainer(load_model(path)), Costs(scales=case["scales"])
        audit, rows = Audit(explainer), [question["row"] for question in case["questions"]]
        if not number:  # Loads the compiled code. Each model's first certificate is timed.
            Explainer(load_model(path)).explain(rows[0]).certificate()
            audit.effect(list(case["audit"])[:1])
        for row in rows:
            yield f"{path.stem}: change", *timed(explainer.explain, row, costs=costs)
        for feature, known in case["audit"].items():
            if not known["flips"]:
                yield f"{path.stem}: ignores", *timed(audit.ignores, [feature], (0.2, 0.8))


def _line(name: str, runs: list[_Run]) -> tuple[object, ...]:
    """Returns the table's line for some runs."""
    ratios = [run.certifying / run.answering for run in runs]
    return (
        name,
        f"{sum(run.is_certified for run in runs)} of {len(runs)}",
        ms(median(run.answering for run in runs)),
        ms(median(run.certifying for run in runs)),
        f"{median(ratios):.1f}",
        f"{max(ratios):.0f}",
        ms(max(run.checking for run in runs)),
        max(run.boxes for run in runs),
        max(run.size for run in runs) // 1000,
    )


if __name__ == "__main__":
    main()
