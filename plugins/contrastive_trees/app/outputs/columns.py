"""The columns that every form of the table has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs import words
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import for_json

FIXED: dict[str, type] = {
    "id": str, "row": int, "status": str, "predicted": str, "foil": str,
    "predicted_name": str, "foil_name": str, "outcome": str, "changes": str, "factors": str,
    "obstacles": str, "bare_changes": str, "bare_score": float,
    "score": float, "example_score": float, "points": float, "example_points": float,
    "cost": float, "alternative": int,
    "changed": str, "because": str, "instead": str, "shared": str, "cause": str,
    "size": int, "shared_size": int, "lower_bound": float, "seconds": float, "assumptions": str,
}  # fmt: skip
"""In order, each with the type that it has if it is empty."""
Basis = Mapping[str, Iterable[tuple[str, str]]]
"""What answers rest on: under each heading, terms with their texts."""
_IF_GIVEN = (
    "id", "predicted_name", "foil_name", "factors", "points", "example_points",
    "obstacles", "bare_changes", "bare_score",
)  # fmt: skip
_PARTS = {"because": "theta", "instead": "theta_prime", "shared": "chi"}


class Columns:
    def __init__(self, records: Iterable[Record], features: Iterable[Any] = ()) -> None:
        """`features` get their columns even if no row has an answer."""
        found: defaultdict[str, set[type]] = defaultdict(set)
        is_answered = self.has_differences = has_faults = False
        for record in records:
            is_answered |= record.get("size") is not None
            self.has_differences |= record.get("kind") == "difference"
            has_faults |= record["status"] in ("error", "failed")
            for name, value in _cells(record).items():
                found[name].update(() if value is None else [_type_of(value)])
        names = [name for name in FIXED if name in found or name not in _IF_GIVEN]
        names += [name for name in found if name not in FIXED]
        if not is_answered:
            names += [f"{side}: {name}" for name in features for side in ("before", "example")]
        self.types = {name: _common(found[name], FIXED.get(name, str)) for name in names}
        """bool, int, float or str, by the column's name."""
        main = ["id", "row", "outcome", "factors", "score", "example_score", "alternative"]
        main += ["predicted_name" if found["predicted_name"] else "predicted"]
        main += ["points", "example_points", "obstacles", "bare_changes", "bare_score"]
        main += ["changes"] if found["changes"] else ["because", "instead"]
        self.main = {name for name in [*main, *["cause"] * has_faults] if found[name]}
        """Those that a reader needs at first."""

    def rows(self, records: Iterable[Record]) -> Iterator[list[Any]]:
        for cells in map(_cells, records):
            yield [cells.get(name) for name in self.types]


def dtypes_of(types: dict[str, type]) -> dict[str, str]:
    """For pandas, which by itself turns whole numbers into floats beside a missing one."""
    nullable = {bool: "boolean", int: "Int64", float: "float64"}
    return {name: nullable[kind] for name, kind in types.items() if kind in nullable}


def _cells(record: Record) -> dict[str, Any]:
    cells = {name: for_json(record[name]) for name in FIXED if name in record}
    texts = {name: words.conditions(record, part) for name, part in _PARTS.items()}
    texts["changed"] = "; ".join(map(value_text, record.get("changed_features") or ()))
    texts |= {"outcome": words.outcome(record), "changes": words.changes(record)}
    texts["assumptions"] = "; ".join([*record.get("limits", ()), *record.get("assumptions", ())])
    if "obstacles" in record:
        bare = record["bare"] or {}
        texts |= {"obstacles": words.obstacles(record), "bare_changes": words.changes(bare)}
        cells["bare_score"] = bare.get("example_score")
    if "factors" in record:
        texts["factors"] = "; ".join(each["name"] for each in record["factors"])
    if points := record.get("points"):
        for name, own in (("points", points["row"]), ("example_points", points["example"])):
            cells[name] = own and points["base"] + sum(own.values())
    cells |= {name: text or None for name, text in texts.items()}
    example = record.get("example") or {}
    for name, value in (record.get("values") or example | (record.get("before") or {})).items():
        cells |= {f"before: {name}": value, f"example: {name}": example.get(name)}
    return {name: str(x) if isinstance(x, list | dict) else x for name, x in cells.items()}


def _type_of(value: Any) -> type:
    return str if isinstance(value, int) and not -(2**63) <= value < 2**63 else type(value)


def _common(types: set[type], usual: type) -> type:
    if types == {int, float} or (types == {int} and usual is float):
        return float
    return str if len(types) > 1 else next(iter(types), usual)
