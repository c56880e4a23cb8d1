"""A team's policy file, and how options that are given beside it override it.

A policy is a TOML file with declarations about a model and defaults for questions. An *option* is
a keyword of the Python API, or its counterpart on the command line.

The *declarations* say which columns hold `whole` numbers, are `dummies` of one category, are
`linked` so that they change together, or are `derived` by a formula. Each is inferred from the data
unless it is declared or denied.

*Advice* is a change of a row that gives the wanted outcome and meets further *conditions*. For
example, it reaches the score `aim`, sets numbers to multiples of `steps`, and holds for the models
that `also` lists too.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from contrastive import InputError, Kind, unknown
from contrastive.request import stated_keywords
from contrastive.textfiles import load_toml
from contrastive.variables import Costs, Limits, as_list
from contrastive_trees.questions import keywords as types
from contrastive_trees.questions.advice import OFF, Advice
from contrastive_trees.questions.keywords import ByName, Number, Off, On, Text, expected
from contrastive_trees.questions.request import Request
from contrastive_trees.readers.files import load_model
from contrastive_trees.translation.inference import Declarations

_NumberOrOff = Annotated[Number | Off, expected("a number, or false")]
_NamesOrOn = Annotated[types.Names | On, expected("a list of column names")]
_CHECK_TYPES = types.AUDIT_TYPES | {
    "name": Annotated[Text | Number, expected("a text")],
    "ignores": _NamesOrOn,
    "effect": _NamesOrOn,
    "monotone": Annotated[types.Name | On, expected("a column's name")],
    "always": types.Label,
    "agrees": Text,
    "highest": On,
    "lowest": On,
}
"""The keys of a `[[check]]`. The audit checks which of them go together."""
_FILE_TYPES = types.TABLE_TYPES | {
    "objective": Text,
    "aim": _NumberOrOff,
    "overshoot": _NumberOrOff,
    "steps": Annotated[
        ByName[_NumberOrOff] | Off, expected("false, or a mapping from each column to its step")
    ],
    "also": Annotated[types.Texts | Off, expected("a list of model files")],
    "labels": ByName[Text],
    "units": ByName[Text],
    "check": list[types.table_of(_CHECK_TYPES, extra="allow")],  # type: ignore[misc]
}
"""The types of the keys that have no option, or another type than their option.

TOML has no None, so false means off.
"""
_OPTION_TYPES = types.keyword_types(
    Request.__annotations__ | Advice.__annotations__ | types.CHANGE_TYPES
)
_KEY_TYPES = {
    **types.keyword_types(types.MODEL_TYPES | _FILE_TYPES),
    **{key: _OPTION_TYPES[key] for key in ("foil", "score", "familiar")},
}


@dataclass(frozen=True)
class Policy:
    """The defaults of a team. An option wins over them, key by key and column by column."""

    table: Mapping[str, Any] = field(default_factory=dict)
    """The parsed TOML file. `read_policy` has checked the type of each value."""
    path: Path = Path()
    """The policy's file, which errors name and relative paths start from."""
    trust: bool = False
    """Whether a model of `also` may be a file that can run code."""

    def section(self, key: str) -> dict[str, Any]:
        """Returns one of the file's tables, which is empty if the file lacks it."""
        return dict(self.table.get(key, {}))

    def check_columns(self, columns: Collection[str]) -> None:
        """Raises InputError if the file has a number for a name, and no column is so named."""
        with naming_place(self.path):
            _checked_table(self.table, columns)

    def names(self, key: str, option: Any) -> list[Any]:
        """Returns the columns under the policy's `key`, then those of `option`, each once."""
        return list(dict.fromkeys([*as_list(self.table.get(key, ())), *as_list(option or ())]))

    def declarations(self, columns: Sequence[str], **options: Any) -> Declarations:
        """Returns what the policy and the options declare about the model's `columns`.

        `options` must have `whole`, `dummies`, `derived`, `linked` and `unlinked`, each None if it
        was not given.
        """
        linked, unlinked = self._links(options["linked"], options["unlinked"])
        return Declarations(
            whole=_whole_by_column(self.table.get("whole")) | _whole_by_column(options["whole"]),
            dummies=_by_column(self.table.get("dummies", True), options["dummies"], columns),
            derived=self.derived(options["derived"], columns),
            linked=linked,
            unlinked=unlinked,
        )

    def derived(self, option: Any, columns: Sequence[str] = ()) -> Any:
        """Returns `derived` as the policy and the option state it together.

        If the policy turns inference off, each of `columns` that the option omits is set to False.
        """
        return _by_column(self.table.get("derived", True), option, columns)

    def _links(self, linked: Any, unlinked: Any) -> tuple[Any, list[Any]]:
        """Returns `linked` and `unlinked`, merged. For a column that they name, the options win."""
        policy_linked = self.table.get("linked", True)
        option_links = _link_lists(linked)
        newly_linked = {str(name) for link in option_links for name in link}
        overridden = newly_linked | set(map(str, as_list(unlinked or ())))
        all_unlinked = [
            name for name in self.names("unlinked", None) if str(name) not in newly_linked
        ]
        all_unlinked += as_list(unlinked or ())
        if linked is False or (linked is None and policy_linked is False):
            return False, all_unlinked
        kept = [
            link for link in _link_lists(policy_linked) if overridden.isdisjoint(map(str, link))
        ]
        return [*kept, *option_links] or True, all_unlinked  # True infers the links.

    def groups(self, option: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Returns the named groups of columns that count as one factor, or reason code.

        A column in one of the option's groups is removed from the policy's groups. An empty option
        removes all groups.
        """
        if option is None:
            return self.section("groups")
        if not option:
            return {}
        regrouped = {str(name) for names in option.values() for name in as_list(names)}
        remaining = {
            group: [name for name in as_list(names) if str(name) not in regrouped]
            for group, names in self.section("groups").items()
        }
        return {group: names for group, names in remaining.items() if names} | dict(option)

    def request_fields(
        self, options: Mapping[str, Any], has_row: bool = True, advises: bool = False
    ) -> dict[str, Any]:
        """Returns the fields of a `Request`: the options, validated, and the policy's defaults.

        A default is taken only if the kind of question uses it. `has_row` is false for a question
        about the whole model. With `advises`, the kind is `difference`, and the conditions of
        advice are gathered in the field `advice`.
        """
        # `stated_keywords` drops None, but for a condition of advice (a key of OFF) it means off.
        conditions = {key: options[key] for key in OFF if key in options}
        fields = stated_keywords(options) | conditions
        fields |= {
            key: _OPTION_TYPES[key].checked(fields[key]) for key in fields if key in _OPTION_TYPES
        }
        if advises:
            conditions = {key: fields.pop(key) for key in conditions}
            fields["advice"] = self.advice("score" in fields, **conditions)
            fields["kind"] = Kind.DIFFERENCE
        if not self.table:
            return fields

        lacks_foil = fields.keys().isdisjoint(("foil", "score", "other_row"))
        defaults = ["foil", "score"] if lacks_foil else []
        kind = Kind.named(fields.get("kind") or Kind.DIFFERENCE)
        is_change = has_row and "other_row" not in fields and kind.is_counterfactual
        if is_change and "limits" in self.table:
            fields["limits"] = _merged(Limits(**self.section("limits")), fields.get("limits"))
        if is_change and kind is Kind.DIFFERENCE and fields.get("count") != "tests":
            defaults.append("objective")
            if "costs" in self.table:
                fields["costs"] = _merged(Costs(**self.section("costs")), fields.get("costs"))
        return {key: self.table[key] for key in defaults if key in self.table} | fields

    def advice(self, has_score: bool = False, **options: Any) -> Advice:
        """Returns the conditions of advice.

        `has_score` says that an option asks for a range of scores, which replaces the policy's aim.
        `options` are fields of `Advice`, and override the policy's.
        """
        conditions = {key: self.table[key] for key in OFF if key in self.table}
        conditions |= {key: OFF[key] for key, value in conditions.items() if value is False}
        if has_score:
            conditions.pop("aim", None)
        if "also" not in options:
            conditions["also"] = self._models
        policy_steps = {
            name: None if step is False else step
            for name, step in (conditions.get("steps") or {}).items()
        }
        if policy_steps:
            conditions["steps"] = policy_steps
        if isinstance(options.get("steps"), Mapping):
            options["steps"] = policy_steps | options["steps"]
            options["has_default_steps"] = self.table.get("steps") is not False
        return Advice(**conditions | options)

    @property
    def model_files(self) -> list[Path]:
        """The files that `also` lists, which lie relative to the policy."""
        return [self.path.parent / name for name in as_list(self.table.get("also") or ())]

    @cached_property
    def _models(self) -> list[Any]:
        return [load_model(path, self.trust) for path in self.model_files]


def read_policy(path: str | PathLike[str] | Policy | None, trust: bool = False) -> Policy:
    """Returns the policy in a TOML file. None gives an empty one, and a `Policy` gives itself.

    With `trust`, the model files that `also` lists may be ones that can run code.
    """
    if path is None or isinstance(path, Policy):
        return path or Policy()
    if not isinstance(path, str | PathLike):
        raise InputError(f"'policy' cannot be {path!r:.60}; it must be the path of a TOML file")
    table = load_toml(Path(path))
    with naming_place(path):
        policy = Policy(_checked_table(_with_open_ends(table)), Path(path), trust)
        # This refuses values that have the right type and make no sense, such as a fee below 0.
        Request(**policy.request_fields({"also": ()}, advises=True))
    return policy


@contextmanager
def naming_place(place: str | PathLike[str]) -> Iterator[None]:
    """Puts a place, such as a policy's path, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _checked_table(table: Mapping[str, Any], columns: Collection[str] | None = None) -> Any:
    """Returns a policy's table, or raises an InputError that names the first bad key."""
    for key in table:
        if key not in _KEY_TYPES:
            raise unknown("key", key, _KEY_TYPES)
    return {key: _KEY_TYPES[key].checked(value, columns) for key, value in table.items()}


def _with_open_ends(value: Any) -> Any:
    """Returns a file's value with None at the open ends of its ranges, which TOML spells `inf`."""
    if isinstance(value, list):
        return [None if end in (math.inf, -math.inf) else end for end in value]
    if isinstance(value, dict):
        return {key: _with_open_ends(inner) for key, inner in value.items()}
    return value


def _whole_by_column(whole: Any) -> dict[str, bool]:
    """Returns `whole` as a mapping, whichever of its forms it has."""
    if isinstance(whole, Mapping):
        return dict(whole)
    return dict.fromkeys(map(str, as_list(whole or ())), True)


def _by_column(policy_value: Any, option: Any, columns: Sequence[str]) -> Any:
    """Merges `dummies` or `derived`: true infers them, false does not, and a mapping declares."""
    if option is None or option == {}:
        return policy_value
    if isinstance(policy_value, Mapping):
        if isinstance(option, Mapping):
            # The policy's entries go last, as a `false` there would clash with the option's groups.
            return {
                **option,
                **{name: policy_value[name] for name in policy_value if name not in option},
            }
        return policy_value if option else False
    if policy_value is False and isinstance(option, Mapping):
        return {**option, **{name: False for name in columns if name not in option}}
    return option


def _link_lists(linked: Any) -> list[list[Any]]:
    """Returns the links that `linked` declares. A flat list of names is one link."""
    if not isinstance(linked, list) or not linked:
        return []
    return [linked] if isinstance(linked[0], str) else linked


def _merged(from_policy: Any, option: Any) -> Any:
    """Merges two `Limits` or two `Costs`. Lists are joined, so a frozen column stays frozen."""
    if option is None:
        return from_policy
    defaults = type(from_policy)()
    changes: dict[str, Any] = {}
    for key, value in vars(option).items():
        if isinstance(value, Mapping):
            changes[key] = {**getattr(from_policy, key), **value}
        elif getattr(defaults, key) == ():
            changes[key] = [*as_list(getattr(from_policy, key)), *as_list(value)]
        elif value is not getattr(defaults, key):  # By identity, so that a given fee of 1 wins.
            changes[key] = value
    return replace(from_policy, **changes)
