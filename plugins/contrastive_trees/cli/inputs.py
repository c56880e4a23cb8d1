"""From the command's options to a model and its data."""

from pathlib import Path
from typing import Any

import pandas as pd
from sklearn import datasets

from contrastive import InputError, prose, unknown
from contrastive.cli.common import warn
from contrastive_trees.cli.settings import declarations_from
from contrastive_trees.data.tables import TableFormat, read_labelled
from contrastive_trees.explainer import Explainer
from contrastive_trees.models.loading import load_model
from contrastive_trees.models.model import Model
from contrastive_trees.models.training import naming_rows, repeating_target, train
from contrastive_trees.reports.provenance import Arguments

BUNDLED = ("iris", "wine", "breast_cancer", "digits")
_LABELS = ("id_column", "group_by")


class TableExplainer(Explainer):
    """It also knows the file's column that gives each row its group, by row position."""

    groups: Any = None


def explainer_for(arguments: Arguments) -> TableExplainer:
    if arguments["model"] is None:
        table, labels = _table(arguments)
        explainer = _trained(table, arguments)
    else:
        if arguments["depth"]:
            raise InputError("--depth is for training; it does not go with --model")
        fitted = load_model(arguments["model"], arguments["trust"])
        model = Model(fitted)
        table, labels = _table(arguments, model)
        explainer = TableExplainer(
            fitted,
            _features(table, arguments, model),
            **declarations_from(arguments),
            missing=_marker(arguments, model),
        )
    explainer.groups = labels.get(arguments["group_by"])
    return explainer


def _features(table: Any, arguments: Arguments, model: Model) -> Any:
    """A model with names picks its own columns. One without takes all that it is given."""

    def has_spare() -> bool:
        return model.column_names is None and len(table.columns) > model.column_count

    if arguments["target"] or (has_spare() and arguments["data"] in BUNDLED):
        table = table.drop(columns=_target(table, arguments))
    if has_spare() and arguments["id_column"] in table.columns:
        table = table.drop(columns=arguments["id_column"])
    return table


def _marker(arguments: Arguments, model: Model) -> float | None:
    """XGBoost's own files do not keep its marker, so a number given as --missing stands for it."""
    if not model.family.forgets_marker or model.steps or model.family.absent is not None:
        return None
    numbers = pd.to_numeric(pd.Series(arguments["missing"], dtype=object), errors="coerce").dropna()
    return float(numbers.iloc[0]) if len(numbers) else None


def row_numbers(text: str, count: int) -> range:
    try:
        start, stop = ("", "") if text == "all" else text.split(":")
        rows = range(int(start or 0), int(stop or count))
    except ValueError:
        raise InputError(f"--rows takes 'all' or a range such as 0:100, not {text!r}") from None
    if not 0 <= rows.start < rows.stop <= count:
        raise InputError(f"--rows {text} is out of range: the rows are 0:{count}")
    return rows


def _table(arguments: Arguments, model: Model | None = None) -> tuple[Any, dict[str, Any]]:
    """The table, with the ids as its index, and the columns of --id and --group-by."""
    name = arguments["data"]
    wanted = [arguments[key] for key in _LABELS if arguments[key] is not None]
    if not Path(name).exists() and name.isidentifier():
        table, labels = _bundled(arguments, wanted)
    else:
        table, labels = read_labelled(Path(name), _format(arguments, model, wanted))
    if arguments["id_column"] is not None:
        # As objects, they are taken for ids even if they happen to count from 0.
        table.index = pd.Index(labels[arguments["id_column"]], dtype=object).rename(None)
    return table, labels


def _bundled(arguments: Arguments, wanted: list[str]) -> tuple[Any, dict[str, Any]]:
    if (name := arguments["data"]) not in BUNDLED:
        raise unknown("file or data set", name, BUNDLED)
    if arguments["sheet"] is not None:
        raise InputError(f"--sheet is for Excel workbooks, and {name} is none")
    bundle = getattr(datasets, f"load_{name}")(as_frame=True)
    table = bundle.data.assign(target=[bundle.target_names[n].item() for n in bundle.target])
    for column in {*arguments["drop"], *wanted} - set(table.columns):
        raise unknown("column", column, table.columns)
    return table.drop(columns=list(arguments["drop"])), {each: table[each] for each in wanted}


def _format(arguments: Arguments, model: Model | None, labels: list[str]) -> TableFormat:
    names = model and model.column_names
    return TableFormat(
        drop=arguments["drop"],
        spare=() if names or arguments["id_column"] is None else [arguments["id_column"]],
        sheet=arguments["sheet"],
        labels=labels,
        missing=arguments["missing"],
        categorical=arguments["categorical"],
        decimal=arguments["decimal"],
        known={names[c]: known for c, known in model.categories.items()} if model and names else {},
        needed=[name for c, name in enumerate(names) if c not in model.dropped]
        if model and names
        else None,
        keep_stray_text=bool(model and arguments["rows"]),
    )


def _target(table: Any, arguments: Arguments) -> Any:
    if table.columns.empty:
        raise InputError("every column is dropped")
    target = arguments["target"] or table.columns[-1]
    if target not in table.columns:
        raise unknown("column", target, table.columns)
    return target


def _trained(table: Any, arguments: Arguments) -> TableExplainer:
    if arguments["id_column"] is not None and arguments["id_column"] == arguments["target"]:
        raise InputError("--id and --target name the same column")
    table = table.drop(columns=arguments["id_column"] or [], errors="ignore")
    target = _target(table, arguments)
    features = table.drop(columns=target)
    for name in (name for name in naming_rows(features) if name not in arguments["categorical"]):
        warn(f"note: {name!r} differs in every row, so it is left out; --id shows it in the output")
        features = features.drop(columns=name)
    rows, wanted = features.reset_index(drop=True), table[target].reset_index(drop=True)
    ends = [end for text in arguments["score"] for end in pd.to_numeric(text.split(":"), "coerce")]
    is_quantity = any(end < 0 or end > 1 for end in ends)  # No probability is.
    trained = train(rows, wanted, arguments["depth"], is_quantity)
    kind, merit = "tree", f"accuracy {prose.share(trained.accuracy, 1)}"
    if trained.is_regression:
        kind, merit = "regression tree", f"R² {trained.accuracy:.3f}"
    warn(f"Trained a {kind} of depth {trained.depth} for {target!r}: held-out {merit}.")
    for name in repeating_target(rows, wanted):
        warn(f"warning: the column {name!r} repeats the target; leave it out with --drop")
    return TableExplainer(trained.model, features, **declarations_from(arguments))
