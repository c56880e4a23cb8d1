"""The paper's three case studies, rerun: `python -m contrastive_trees.case_studies [GLASS.csv]`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from sklearn import datasets

from contrastive import ContrastiveError, InputError
from contrastive.cli.common import PATH
from contrastive.console import console, table
from contrastive_trees.app.tables.reading import read_table
from contrastive_trees.app.training import train
from contrastive_trees.explainer import Explainer

_DEPTH = 3
_GLASS_FEATURES = ["RI", "Na", "Mg", "Al", "Si", "K", "Ca", "Ba", "Fe"]
_KINDS = ("global", "counterfactual", "difference")


class Study(NamedTuple):
    """One case study: the two classes that it contrasts, its instance and its published results."""

    fact: int
    foil: int
    instance: str
    """Table 1's instance, as a query for a row of the data that has its tests' values."""
    published: tuple[str, str, str]
    """Table 1's sizes (and shared sizes), for each of the kinds."""


STUDIES = {
    "Iris": Study(
        1,
        2,
        "2.45 < `petal length (cm)` <= 4.75 and `petal width (cm)` <= 1.65",
        ("9 (1)", "4 (2)", "5 (3)"),
    ),
    "Wine": Study(
        1,
        2,
        "color_intensity <= 3.82 and proline <= 724.5 and ash <= 3.07 and flavanoids > 1.4",
        ("10 (4)", "5 (2)", "7 (3)"),
    ),
    "Glass": Study(
        1,
        5,
        "Ba <= 0.335 and Al <= 1.42 and 2.785 < Mg < 3.42 and Si > 70.16",
        ("16 (0)", "5 (2)", "9 (5)"),
    ),
}
"""The paper's case studies, by the name of their data set."""


def rerun(name: str, features: Any, target: Any) -> Iterator[tuple[str, ...]]:
    """Trains a study's tree, and yields a line of the printed table for each kind of question."""
    study = STUDIES[name]
    explainer = Explainer(train(features, target, _DEPTH).model, features)
    row = features.query(study.instance).iloc[0]
    for kind, published in zip(_KINDS, study.published, strict=True):
        subject = {"fact": study.fact} if kind == "global" else {"row": row}
        result = explainer.explain(foil=study.foil, kind=kind, count="tests", **subject).result
        yield name, kind, published, f"{result.size} ({result.shared_size})", str(result.status)


def _read_glass(path: Path) -> tuple[Any, Any]:
    """Returns the features and the target of the UCI Glass table."""
    glass = read_table(path).frame
    if not {*_GLASS_FEATURES, "Type"} <= set(glass.columns):
        raise InputError(f"{path} needs the header {','.join(_GLASS_FEATURES)},Type")
    return glass[_GLASS_FEATURES], glass["Type"]


@click.command()
@click.argument("glass", type=PATH, required=False)
def main(glass: Path | None) -> None:
    """Show Table 1's sizes beside ours, in which thresholds are ordered.

    GLASS is the UCI Glass table as CSV. Without it, only Iris and Wine are rerun.
    """
    try:
        data = {
            "Iris": datasets.load_iris(return_X_y=True, as_frame=True),
            "Wine": datasets.load_wine(return_X_y=True, as_frame=True),
            **({"Glass": _read_glass(glass)} if glass else {}),
        }
        rows = [row for name, tables in data.items() for row in rerun(name, *tables)]
    except ContrastiveError as error:
        raise click.ClickException(str(error)) from None
    headings = ("data", "kind", "Table 1: size (shared)", "ordered thresholds", "status")
    console().print(table(headings, rows, words=2))


if __name__ == "__main__":
    main()
