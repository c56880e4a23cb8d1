"""Flattens the answers for many rows into the columns of CSV, Parquet, Excel and DataFrames.

Each answer comes as a *record*, which is its JSON form. The fixed columns come first, and then two
for each feature: its value in the row (`before`), and in the counterfactual (`example`).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from contrastive_trees.answers.labels import as_given
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs import words
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import for_json

FIXED_COLUMNS: dict[str, type] = {
    "id": str, "row": int, "status": str, "predicted": str, "foil": str,
    "predicted_name": str, "foil_name": str, "outcome": str, "changes": str, "factors": str,
    "obstacles": str, "bare_changes": str, "bare_score": float,
    "score": float, "example_score": float, "points": float, "example_points": float,
    "cost": float, "alternative": int,
    "changed": str, "because": str, "instead": str, "shared": str, "cause": str,
    "size": int, "shared_size": int, "lower_bound": float, "seconds": float, "assumptions": str,
    "checked_by": str,
}  # fmt: skip
"""The columns before those of the features, in order, each with the type to use if it is empty.

`because`, `instead` and `shared` hold the conditions of the row's outcome, of the wanted one, and
of both. `bare_*` describe a change that gives the wanted outcome but is not safe advice, and
`obstacles` names the conditions of advice that are in the way. `cause` says why a row failed.
"""
_OPTIONAL = (
    "id", "predicted_name", "foil_name", "factors", "points", "example_points",
    "obstacles", "bare_changes", "bare_score",
)  # fmt: skip
"""The columns that are left out unless some record has them."""
_MAIN = (
    "id", "row", "outcome", "factors", "score", "example_score", "alternative",
    "points", "example_points", "obstacles", "bare_changes", "bare_score",
)  # fmt: skip
"""The columns that a workbook shows at first, if they hold anything."""


class Columns:
    """The names and types of a table's columns, as one pass over its records shows them."""

    def __init__(self, records: Iterable[Record], features: Iterable[Any] = ()) -> None:
        """`features` get their columns even if no row has an answer."""
        seen_types: defaultdict[str, set[type]] = defaultdict(set)
        self.has_differences = False
        """Whether some answer is of the kind `difference`, which says what to change in a row."""
        has_faults = False
        for record in records:
            self.has_differences |= record.get("kind") == "difference"
            has_faults |= record["status"] in ("error", "failed")
            for name, value in _cells(record).items():
                seen_types[name].update(() if value is None else [_storage_type(value)])
        names = [name for name in FIXED_COLUMNS if name in seen_types or name not in _OPTIONAL]
        names += [name for name in seen_types if name not in FIXED_COLUMNS]
        if not seen_types["size"]:  # No row has an answer.
            names += [f"{side}: {name}" for name in features for side in ("before", "example")]
        self.types = {
            name: _common_type(seen_types[name], FIXED_COLUMNS.get(name, str)) for name in names
        }
        """Each column's type, in the order of the columns: bool, int, float or str."""
        main = [*_MAIN, "predicted_name" if seen_types["predicted_name"] else "predicted"]
        main += ["changes"] if seen_types["changes"] else ["because", "instead"]
        if has_faults:
            main.append("cause")
        self.main = {name for name in main if seen_types[name]}
        """The columns that a reader needs at first. A workbook folds the others away."""

    def rows(self, records: Iterable[Record]) -> Iterator[list[Any]]:
        """Yields each record's cells, in the order of `types`."""
        for cells in map(_cells, records):
            yield [cells.get(name) for name in self.types]

    @property
    def dtypes(self) -> dict[str, str]:
        """The types for pandas, which by itself makes whole numbers floats beside a missing one."""
        nullable = {bool: "boolean", int: "Int64", float: "float64"}
        return {name: nullable[kind] for name, kind in self.types.items() if kind in nullable}

    def pandas_metadata(self, schema: Any) -> dict[bytes, bytes]:
        """Returns the metadata by which pandas reads a Parquet file back with the `dtypes`."""
        import pyarrow as pa

        empty_frame = pd.DataFrame(columns=list(self.types), dtype=object).astype(self.dtypes)
        return dict(pa.Table.from_pandas(empty_frame, schema).schema.metadata)


def _cells(record: Record) -> dict[str, Any]:
    """Returns a record's cells by column. An empty one is None, or is left out."""
    texts = {
        "because": words.conditions(record, "theta"),
        "instead": words.conditions(record, "theta_prime"),
        "shared": words.conditions(record, "chi"),
        "changed": "; ".join(map(value_text, record.get("changed_features") or ())),
        "outcome": words.outcome(record),
        "changes": words.changes(record),
        "assumptions": "; ".join(record.get("assumptions", ())),
        "checked_by": ", ".join(record.get("checked_by", ())),
    }
    cells = {
        name: for_json(record[name])
        for name in FIXED_COLUMNS
        if name in record and name not in texts
    }
    if "obstacles" in record:
        bare = record["bare"] or {}
        texts |= {"obstacles": ", ".join(record["obstacles"]), "bare_changes": words.changes(bare)}
        cells["bare_score"] = bare.get("example_score")
    if "factors" in record:
        texts["factors"] = "; ".join(factor["name"] for factor in record["factors"])
    if points := record.get("points"):
        for name, by_term in (("points", points["row"]), ("example_points", points["example"])):
            cells[name] = points["base"] + sum(by_term.values()) if by_term else None
    cells |= {name: text or None for name, text in texts.items()}
    example = record.get("example") or {}
    old_values = record.get("values") or example | (record.get("before") or {})
    for name, value in old_values.items():
        cells |= {f"before: {name}": value, f"example: {name}": example.get(name)}
    return {
        name: str(cell) if isinstance(cell, list | dict) else cell for name, cell in cells.items()
    }


def _storage_type(value: Any) -> type:
    """Returns the type to store a value in. A whole number beyond 64 bits becomes text."""
    return str if isinstance(value, int) and not -(2**63) <= value < 2**63 else type(value)


def _common_type(types: set[type], default: type) -> type:
    """Returns one type that holds values of all these types."""
    if types == {int, float} or (types == {int} and default is float):
        return float
    return str if len(types) > 1 else next(iter(types), default)


def to_frame(records: Iterable[Record]) -> Any:
    """Returns a DataFrame of the records of `explain_rows`, with the columns of `--output`.

    Its index holds the rows' ids, or else their positions, so that it joins with the data.
    """
    records = list(records)
    columns = Columns(records)
    frame = pd.DataFrame(columns.rows(records), columns=list(columns.types), dtype=object)
    frame = frame.astype(columns.dtypes).infer_objects()
    ids = [record.get("id", record["row"]) for record in records]
    # Beside a missing id, pandas would turn whole numbers into floats.
    has_missing_id = any(label is None for label in ids)
    frame.index = pd.Index(list(map(as_given, ids)), dtype=object if has_missing_id else None)
    if "id" not in frame:
        return frame
    levels = frame.index.nlevels
    names = next((record["id_names"] for record in records if "id_names" in record), ["id"])
    frame = frame.drop(columns="id") if levels == 1 else frame
    return frame.rename_axis(names) if len(names) == levels else frame
