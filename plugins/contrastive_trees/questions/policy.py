"""A team's policy file: its cut-off, declarations, limits, costs, advice and words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from contrastive import InputError, Kind, unknown
from contrastive.textfiles import load_toml
from contrastive.variables import Costs, Limits, as_list
from contrastive_trees.questions.advice import OFF, Advice
from contrastive_trees.questions.request import Request
from contrastive_trees.readers.files import load_model

_NUMBER, _NAMES = (int, float), (str, list)
_DECLARED: dict[str, Any] = {
    "threshold": _NUMBER, "class_names": (dict, list), "missing": _NUMBER, "categorical": list,
    "whole": (list, dict), "dummies": (bool, dict), "linked": (bool, list), "unlinked": list,
    "derived": (bool, dict),
}  # fmt: skip
_KEYS = _DECLARED | {
    "foil": object, "score": list, "objective": str, "limits": dict, "costs": dict,
    "aim": _NUMBER, "overshoot": _NUMBER, "steps": (bool, dict), "familiar": bool, "also": _NAMES,
    "groups": dict, "labels": dict, "units": dict, "check": list,
}  # fmt: skip


@dataclass(frozen=True)
class Policy:
    """What is given beside it wins."""

    table: Mapping[str, Any] = field(default_factory=dict)
    path: Path = Path()
    trust: bool = False
    """Whether a model of `also` may be a file that can run code."""

    def __post_init__(self) -> None:
        _check_keys(self.table, _KEYS, "key")
        for key, kind in (("groups", list), ("labels", str), ("units", str)):
            _check_keys(self.section(key), dict.fromkeys(self.section(key), kind), key)
        for key, owner in (("limits", Limits), ("costs", Costs)):
            kinds = {x.name: _kinds_like(getattr(owner(), x.name)) for x in fields(owner)}
            _check_keys(self.section(key), kinds, f"key of [{key}]")
        Costs(**self.section("costs"))
        self.advice(also=())

    def section(self, key: str) -> dict[str, Any]:
        return dict(self.table.get(key, {}))

    def declared(self, **given: Any) -> dict[str, Any]:
        """The keywords of an explainer."""
        for key in given.keys() & self.table.keys():
            own = self.table[key]
            if given[key] is None or given[key] is True or given[key] in ((), [], {}):
                given[key] = own
            elif type(given[key]) is dict and isinstance(own, dict):
                given[key] = own | given[key]
        return given

    def request(self, has_row: bool, **given: Any) -> Request:
        """None is a keyword that was not given. The policy fills in what the kind uses."""
        own = {key: self.table[key] for key in ("foil", "score") if key in self.table}
        if any(given.get(key) is not None for key in ("foil", "score", "other_row")):
            own = {}
        kind = Kind.named(given.get("kind") or Kind.DIFFERENCE)
        is_change = has_row and given.get("other_row") is None and kind.is_counterfactual
        if is_change and "limits" in self.table:
            given["limits"] = _joined(Limits(**self.section("limits")), given.get("limits"))
        if is_change and kind is Kind.DIFFERENCE and given.get("count") != "tests":
            own["objective"] = self.table.get("objective")
            if "costs" in self.table:
                given["costs"] = _joined(Costs(**self.section("costs")), given.get("costs"))
        stated = [*own.items(), *given.items()]
        return Request(**{key: x for key, x in stated if x is not None or key == "time_limit"})

    def advice(self, **given: Any) -> Advice:
        """In the file, `false` turns a condition off."""
        own = {key: OFF[key] if x is False else x for key, x in self.table.items() if key in OFF}
        if isinstance(steps := own.get("steps"), dict):
            own["steps"] = {name: None if x is False else x for name, x in steps.items()}
        if "also" not in given:
            own["also"] = self._models
        return Advice(**own | given)

    @property
    def model_files(self) -> list[Path]:
        return [self.path.parent / str(name) for name in as_list(self.table.get("also", ()))]

    @cached_property
    def _models(self) -> list[Any]:
        return [load_model(path, self.trust) for path in self.model_files]


def read_policy(path: str | PathLike[str] | Policy | None, trust: bool = False) -> Policy:
    if path is None or isinstance(path, Policy):
        return path or Policy()
    table = load_toml(Path(path))
    try:
        return Policy(_unbounded(table), Path(path), trust)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _unbounded(value: Any) -> Any:
    """TOML has no None, so `inf` stands for the open end of a range."""
    if isinstance(value, dict):
        return {key: _unbounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [None if x in (math.inf, -math.inf) else x for x in value]
    return value


def _kinds_like(default: Any) -> Any:
    return dict if isinstance(default, dict) else _NUMBER if isinstance(default, float) else _NAMES


def _check_keys(table: Mapping[str, Any], kinds: Mapping[str, Any], what: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise unknown(what, key, kinds)
        if not isinstance(value, kinds[key]):
            raise InputError(f"{key!r} cannot be {value!r:.60}")


def _joined(own: Any, given: Any) -> Any:
    """Limits or costs. Lists add up, so that no option thaws what the policy freezes."""
    if type(given) is not type(own):
        return own if given is None else given
    changes, usual = dict[str, Any](), type(own)()
    for key, value in vars(given).items():
        if isinstance(value, Mapping):
            changes[key] = {**getattr(own, key), **value}
        elif getattr(usual, key) == ():
            changes[key] = [*as_list(getattr(own, key)), *as_list(value)]
        elif value is not getattr(usual, key):
            changes[key] = value
    return replace(own, **changes)
