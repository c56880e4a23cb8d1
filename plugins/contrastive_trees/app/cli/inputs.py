"""Makes the explainer for a command: it reads the table, and loads the model or trains a tree.

*Declarations* are what the user says about the columns, such as `--whole` or `--derived`. They come
from the options and from the *policy*, which is the TOML file of `--policy`.
"""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn import datasets

from contrastive import InputError, prose, unknown
from contrastive.cli.common import warn
from contrastive.cli.limits import values_in
from contrastive.grids import refuse_sheet
from contrastive.grids.numerals import NUMBER
from contrastive_trees.app.reports.provenance import Arguments, TableExplainer
from contrastive_trees.app.tables.reading import Table, TableFormat, column_named, read_table
from contrastive_trees.app.training import copies_of_target, id_like_columns, train
from contrastive_trees.pipeline.adding import may_add_columns
from contrastive_trees.pipeline.model import Model
from contrastive_trees.questions.classes import CommandLineNames
from contrastive_trees.questions.policy import Policy, read_policy
from contrastive_trees.readers.files import load_model
from contrastive_trees.spelling import folded_name

BUNDLED = ("iris", "wine", "breast_cancer", "digits")
"""The data sets of scikit-learn that a command takes by name."""


def explainer_for(arguments: Arguments) -> TableExplainer:
    """Returns the explainer for a command's data, model, policy and declarations."""
    policy = read_policy(arguments["policy"], arguments["trust"])
    categorical = policy.names("categorical", arguments["categorical"])
    arguments = {**arguments, "categorical": list(map(str, categorical))}
    if arguments["model"] is None:
        table = _table(arguments)
        explainer = _with_trained_tree(table, arguments, policy)
    else:
        if arguments["depth"]:
            raise InputError("--depth is for training; it does not go with --model")
        fitted = load_model(arguments["model"], arguments["trust"])
        # A first step that adds columns cannot be traced. The second one names the columns then.
        model = Model(fitted[1:] if may_add_columns(fitted) else fitted)
        table = _table(arguments, model)
        features = _features(table, arguments, model)
        # The options and the policy may list columns of the file that the model does not take.
        inputs = set(map(folded_name, model.column_names or features))
        categorical_inputs = inputs.intersection(map(folded_name, arguments["categorical"]))
        explainer = TableExplainer(
            fitted,
            features,
            **_declarations(arguments),
            policy=replace(policy, table={**policy.table, "categorical": []}),
            missing=_missing_marker(arguments, model),
            categorical=[name for name in features if folded_name(name) in categorical_inputs],
        )
    explainer.groups = table.labels.get(arguments["group_by"])
    explainer.digest = table.digest
    return explainer


def _features(table: Table, arguments: Arguments, model: Model) -> Any:
    """Returns the table's columns for the model.

    A model with names picks its own. One without takes all that it is given, so the target and the
    ids are dropped if there are too many.
    """
    frame = table.frame

    def has_too_many() -> bool:
        return model.column_names is None and len(frame.columns) > model.column_count

    if arguments["target"] or (has_too_many() and arguments["data"] in BUNDLED):
        frame = frame.drop(columns=_target(frame, arguments))
    if has_too_many():
        frame = frame.drop(columns=_id_columns(table, arguments), errors="ignore")
    return frame


def _id_columns(table: Table, arguments: Arguments) -> list[str]:
    """Returns a list of the column that `--id` names, which is empty without that option."""
    name = arguments["id_column"]
    return [] if name is None else [table.labels[name].name]


def _missing_marker(arguments: Arguments, model: Model) -> float | None:
    """Returns the number, such as -999, that the model takes for a missing value, or None.

    XGBoost's files do not keep that number, so for them it is the first number in `--missing`.
    """
    if not model.family.forgets_marker or model.steps or model.family.absent is not None:
        return None
    texts = (
        text for text in arguments["missing"] if NUMBER.fullmatch(text) or text.lower() == "nan"
    )
    return next(map(float, texts), None)


def _table(arguments: Arguments, model: Model | None = None) -> Table:
    """Reads the data. Its index is the column of --id, and its `labels` also have --group-by."""
    name = arguments["data"]
    label_columns = _option_values(arguments, "id_column", "group_by")
    if not Path(name).exists() and name.isidentifier():
        table = _bundled_table(arguments, label_columns)
    else:
        spare_options = ("target", "id_column") if model else ("id_column",)
        table_format = TableFormat(
            drop=arguments["drop"],
            sheet=arguments["sheet"],
            missing=arguments["missing"],
            categorical=arguments["categorical"],
            decimal=arguments["decimal"],
            spare=_option_values(arguments, *spare_options),
            labels=label_columns,
            expected=model.expected() if model else None,
            keep_stray_text=bool(model and arguments["rows"]),
        )
        table = read_table(Path(name), table_format)
    ids = table.labels.get(arguments["id_column"])
    if ids is not None:
        # As objects, they are taken for ids even if they happen to count from 0.
        table.frame.index = pd.Index(ids, dtype=object).rename(None)
    return table


def _option_values(arguments: Arguments, *keys: str) -> list[str]:
    """Returns the values of those of these options that the user gave."""
    return [arguments[key] for key in keys if arguments[key] is not None]


def _bundled_table(arguments: Arguments, label_columns: list[str]) -> Table:
    """Returns one of scikit-learn's data sets, with the names of its classes as `target`."""
    name = arguments["data"]
    if name not in BUNDLED:
        raise unknown("file or data set", name, BUNDLED)
    refuse_sheet(name, arguments["sheet"])
    bundle = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = bundle.data.assign(target=[bundle.target_names[code].item() for code in bundle.target])
    labels = {column: frame[column_named(column, list(frame))] for column in label_columns}
    dropped = [column_named(column, list(frame)) for column in arguments["drop"]]
    digest = sha256(frame.to_csv(index=False, lineterminator="\n").encode()).hexdigest()
    return Table(frame.drop(columns=dropped), labels, digest)


def _target(frame: Any, arguments: Arguments) -> Any:
    """Returns the name of the column that `--target` means, or else of the last."""
    if frame.columns.empty:
        raise InputError("every column is dropped")
    return column_named(arguments["target"] or frame.columns[-1], list(frame))


def _with_trained_tree(table: Table, arguments: Arguments, policy: Policy) -> TableExplainer:
    """Trains a tree on the table, tells the user how good it is, and returns its explainer."""
    id_columns = _id_columns(table, arguments)
    if arguments["target"] and _target(table.frame, arguments) in id_columns:
        raise InputError("--id and --target name the same column")
    frame = table.frame.drop(columns=id_columns, errors="ignore")
    target = _target(frame, arguments)
    features = frame.drop(columns=target)
    categorical = set(map(folded_name, arguments["categorical"]))
    for name in id_like_columns(features):
        if folded_name(name) not in categorical:
            warn(
                f"note: {name!r} differs in every row, so it is left out; --id shows it in the "
                "output"
            )
            features = features.drop(columns=name)

    rows = features.reset_index(drop=True)
    outcomes = frame[target].reset_index(drop=True)
    ends = [end for text in arguments["score"] for end in pd.to_numeric(text.split(":"), "coerce")]
    is_quantity = any(end < 0 or end > 1 for end in ends)  # Such a score is no probability.
    trained = train(rows, outcomes, arguments["depth"], is_quantity)
    if trained.is_regression:
        kind, quality = "regression tree", f"R² {trained.accuracy:.3f}"
    else:
        kind, quality = "tree", f"accuracy {prose.share(trained.accuracy, 1)}"
    warn(f"Trained a {kind} of depth {trained.depth} for {target!r}: held-out {quality}.")
    for name in copies_of_target(rows, outcomes):
        warn(f"warning: the column {name!r} repeats the target; leave it out with --drop")
    return TableExplainer(trained.model, features, **_declarations(arguments), policy=policy)


def _declarations(arguments: Arguments) -> dict[str, Any]:
    """Returns the declarations as keywords of `Explainer`. For a None, the policy decides."""
    groups: dict[str, list[str]] = {}
    for text in arguments["dummies"]:
        name, _, columns = text.partition("=")
        groups.setdefault(name, []).extend(values_in(columns))
    formulas = {}
    for text in arguments["derived"]:
        name, sign, formula = text.partition("=")
        if not sign:
            raise InputError(f"--derived takes NAME=FORMULA, not {text!r}")
        formulas[name.strip()] = formula.strip()
    links = [values_in(text) for text in arguments["link"]]
    if (arguments["no_dummies"] and groups) or (arguments["no_links"] and links):
        raise InputError("--no-dummies does not go with --dummies, nor --no-links with --link")
    # A group that lists no columns has those that begin with its name.
    dummies = {name: columns or True for name, columns in groups.items()}
    dummies = _with_denials(dummies, arguments, "dummies")
    return {
        "threshold": arguments["threshold"],
        "whole": _with_denials(dict.fromkeys(arguments["whole"], True), arguments, "whole"),
        # False turns off the search for such columns in the data.
        "dummies": False if arguments["no_dummies"] else (dummies or None),
        "linked": False if arguments["no_links"] else (links or None),
        "unlinked": arguments["unlink"],
        "derived": _with_denials(formulas, arguments, "derived") or None,
        "class_names": CommandLineNames(arguments["class_name"])
        if arguments["class_name"]
        else None,
    }


def _with_denials(declared: dict[str, Any], arguments: Arguments, option: str) -> dict[str, Any]:
    """Returns what an option such as --whole declares, and False for what --not-whole denies."""
    denied = arguments[f"not_{option}"]
    for name in denied:
        if name in declared:
            raise InputError(f"{name!r} is both declared and denied by --not-{option}")
    return declared | dict.fromkeys(denied, False)
