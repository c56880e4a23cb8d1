"""From the command's options to a model and its data."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn import datasets

from contrastive import InputError, prose, unknown
from contrastive.cli.common import warn
from contrastive_trees.app.cli.settings import declarations_from
from contrastive_trees.app.reports.provenance import Arguments, TableExplainer
from contrastive_trees.app.tables.reading import Table, TableFormat, column_named, read_table
from contrastive_trees.app.training import naming_rows, repeating_target, train
from contrastive_trees.pipeline.adding import may_add
from contrastive_trees.pipeline.model import Model
from contrastive_trees.questions.policy import Policy, read_policy
from contrastive_trees.readers.files import load_model
from contrastive_trees.spelling import NUMBER, folded_name

BUNDLED = ("iris", "wine", "breast_cancer", "digits")
_LABELS = ("id_column", "group_by")


def explainer_for(arguments: Arguments) -> TableExplainer:
    policy = read_policy(arguments["policy"], arguments["trust"])
    categorical = policy.names("categorical", arguments["categorical"])
    arguments = {**arguments, "categorical": list(map(str, categorical))}
    if arguments["model"] is None:
        table = _table(arguments)
        explainer = _trained(table, arguments, policy)
    else:
        if arguments["depth"]:
            raise InputError("--depth is for training; it does not go with --model")
        fitted = load_model(arguments["model"], arguments["trust"])
        model = Model(fitted[1:] if may_add(fitted) else fitted)
        features = _features(table := _table(arguments, model), arguments, model)
        as_spelt = set(map(folded_name, arguments["categorical"]))
        inputs = set(map(folded_name, model.column_names or features))
        explainer = TableExplainer(
            fitted,
            features,
            **declarations_from(arguments),
            # The policy may list columns of the file that the model does not take.
            policy=replace(policy, table={**policy.table, "categorical": []}),
            missing=_marker(arguments, model),
            categorical=[name for name in features if folded_name(name) in as_spelt & inputs],
        )
    explainer.groups, explainer.digest = table.labels.get(arguments["group_by"]), table.digest
    return explainer


def _features(table: Table, arguments: Arguments, model: Model) -> Any:
    """A model with names picks its own columns. One without takes all that it is given."""
    frame = table.frame

    def has_spare() -> bool:
        return model.column_names is None and len(frame.columns) > model.column_count

    if arguments["target"] or (has_spare() and arguments["data"] in BUNDLED):
        frame = frame.drop(columns=_target(frame, arguments))
    return frame.drop(columns=_ids(table, arguments), errors="ignore") if has_spare() else frame


def _ids(table: Table, arguments: Arguments) -> list[str]:
    return [] if (given := arguments["id_column"]) is None else [table.labels[given].name]


def _marker(arguments: Arguments, model: Model) -> float | None:
    """XGBoost's own files do not keep its marker, so a number given as --missing stands for it."""
    if not model.family.forgets_marker or model.steps or model.family.absent is not None:
        return None
    numbers = (x for x in arguments["missing"] if NUMBER.fullmatch(x) or x.lower() == "nan")
    return next(map(float, numbers), None)


def row_numbers(text: str, count: int) -> range:
    try:
        start, stop = ("", "") if text == "all" else text.split(":")
        rows = range(int(start or 0), int(stop or count))
    except ValueError:
        raise InputError(f"--rows takes 'all' or a range such as 0:100, not {text!r}") from None
    if not 0 <= rows.start < rows.stop <= count:
        raise InputError(f"--rows {text} is out of range: the rows are 0:{count}")
    return rows


def _table(arguments: Arguments, model: Model | None = None) -> Table:
    """With the ids as its index, and the columns of --id and --group-by as its labels."""
    name = arguments["data"]
    wanted = [arguments[key] for key in _LABELS if arguments[key] is not None]
    if not Path(name).exists() and name.isidentifier():
        table = _bundled(arguments, wanted)
    else:
        table = read_table(Path(name), _format(arguments, model, wanted))
    if (ids := table.labels.get(arguments["id_column"])) is not None:
        # As objects, they are taken for ids even if they happen to count from 0.
        table.frame.index = pd.Index(ids, dtype=object).rename(None)
    return table


def _bundled(arguments: Arguments, wanted: list[str]) -> Table:
    if (name := arguments["data"]) not in BUNDLED:
        raise unknown("file or data set", name, BUNDLED)
    if arguments["sheet"] is not None:
        raise InputError(f"--sheet is for Excel workbooks, and {name} is none")
    bundle = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = bundle.data.assign(target=[bundle.target_names[n].item() for n in bundle.target])
    labels = {each: frame[column_named(each, list(frame))] for each in wanted}
    dropped = [column_named(each, list(frame)) for each in arguments["drop"]]
    digest = sha256(frame.to_csv(index=False, lineterminator="\n").encode()).hexdigest()
    return Table(frame.drop(columns=dropped), labels, digest)


def _format(arguments: Arguments, model: Model | None, labels: list[str]) -> TableFormat:
    spare = ("target", "id_column") if model else ("id_column",)
    return TableFormat(
        **{key: arguments[key] for key in ("drop", "sheet", "missing", "categorical", "decimal")},
        spare=[arguments[key] for key in spare if arguments[key] is not None],
        labels=labels,
        expected=model.expected() if model else None,
        keep_stray_text=bool(model and arguments["rows"]),
    )


def _target(frame: Any, arguments: Arguments) -> Any:
    if frame.columns.empty:
        raise InputError("every column is dropped")
    return column_named(arguments["target"] or frame.columns[-1], list(frame))


def _trained(table: Table, arguments: Arguments, policy: Policy) -> TableExplainer:
    if arguments["target"] and _target(table.frame, arguments) in _ids(table, arguments):
        raise InputError("--id and --target name the same column")
    frame = table.frame.drop(columns=_ids(table, arguments), errors="ignore")
    target = _target(frame, arguments)
    features, kept = frame.drop(columns=target), set(map(folded_name, arguments["categorical"]))
    for name in (name for name in naming_rows(features) if folded_name(name) not in kept):
        warn(f"note: {name!r} differs in every row, so it is left out; --id shows it in the output")
        features = features.drop(columns=name)
    rows, wanted = features.reset_index(drop=True), frame[target].reset_index(drop=True)
    ends = [end for text in arguments["score"] for end in pd.to_numeric(text.split(":"), "coerce")]
    is_quantity = any(end < 0 or end > 1 for end in ends)  # No probability is.
    trained = train(rows, wanted, arguments["depth"], is_quantity)
    kind, merit = "tree", f"accuracy {prose.share(trained.accuracy, 1)}"
    if trained.is_regression:
        kind, merit = "regression tree", f"R² {trained.accuracy:.3f}"
    warn(f"Trained a {kind} of depth {trained.depth} for {target!r}: held-out {merit}.")
    for name in repeating_target(rows, wanted):
        warn(f"warning: the column {name!r} repeats the target; leave it out with --drop")
    return TableExplainer(trained.model, features, **declarations_from(arguments), policy=policy)
