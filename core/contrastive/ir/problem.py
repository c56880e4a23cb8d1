"""A question as its user states it: the keys of a problem file, checked and parsed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property, partial
from typing import Any
from unicodedata import normalize

from contrastive.errors import BadValueError, InputError, unknown
from contrastive.ir.binding import Binding
from contrastive.ir.comparisons import RuleVariables
from contrastive.ir.costs import LiteralCosts, in_ten_thousandths, in_units, read_costs
from contrastive.ir.objective import Criteria, Objective
from contrastive.ir.shorthands import (
    Only,
    completed,
    definition_error,
    expanded,
    matched,
    mend_listed_names,
)
from contrastive.logic.configuration import Configuration
from contrastive.logic.digest import digest_of, hashed
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import FALSE, TRUE, Formula, Opaque, all_of, short_text, walk
from contrastive.logic.notation import CONSTANTS, Op
from contrastive.logic.sharing import with_definitions
from contrastive.logic.sources import Loaded, outline
from contrastive.logic.syntax import parse
from contrastive.logic.terms import conjunction
from contrastive.rules import RulesSource

FormulaLike = Formula | str | bool | Mapping[str, Iterable[str]] | Iterable["FormulaLike"]
FORMULA_KEYS = ("fact", "foil", "instance", "other", "background", "allowed")

_LONGEST_SHOWN = 80


class Kind(StrEnum):
    CONTRASTIVE = "contrastive"  # Definition 3.1
    GLOBAL = "global"  # Definition 3.3
    SEPARATOR = "separator"  # Definition 3.5
    COUNTERFACTUAL = "counterfactual"  # Definition 3.7
    DIFFERENCE = "difference"  # Definition 3.8

    @classmethod
    def named(cls, name: object) -> Kind:
        if name not in list(cls):
            raise unknown("kind", name, cls)
        return cls(str(name))

    @property
    def is_counterfactual(self) -> bool:
        """Whether the second case is found by the solver, and not given."""
        return self in (Kind.COUNTERFACTUAL, Kind.DIFFERENCE)

    @property
    def has_instance(self) -> bool:
        return self not in (Kind.GLOBAL, Kind.SEPARATOR)


class Vocabulary(frozenset[Literal]):
    """Literals that are already checked, so that many problems can share them at no cost."""


@dataclass(frozen=True, init=False)
class Problem:
    """Why the fact and not the foil? A formula may be text, a `Formula` or a list of them."""

    kind: Kind
    fact: Formula
    foil: Formula
    instance: Formula | None
    other: Formula | None
    background: Formula
    allowed: Formula | None
    vocabulary: Vocabulary | None
    max_width: int | None
    fact_label: str | None
    foil_label: str | None
    labels: Mapping[str, str]
    expect: Mapping[str, float | str]
    objective: Objective
    costs: LiteralCosts | None

    # These follow from the keys above. They have no annotation, which would make them keys too.
    is_opaque = False
    criteria = Criteria()
    """What is minimised, in order."""
    notes = tuple[str, ...]()
    """What the user should check, such as a name that no loaded file knows."""
    helpers = frozenset[str]()
    """The atoms that stand for the helper variables of files."""

    def __init__(
        self,
        kind: Kind | str,
        fact: FormulaLike,
        foil: FormulaLike | None = None,
        *,
        instance: FormulaLike | None = None,
        other: FormulaLike | None = None,
        background: FormulaLike | None = None,
        allowed: FormulaLike | None = None,
        vocabulary: Iterable[str | Literal] | None = None,
        max_width: int | None = None,
        fact_label: str | None = None,
        foil_label: str | None = None,
        labels: Mapping[str, str] | None = None,
        expect: Mapping[str, float | str] | None = None,
        objective: Objective | str | None = None,
        costs: Mapping[str, float] | Mapping[Literal, float] | LiteralCosts | None = None,
        define: Mapping[str, FormulaLike] | None = None,
    ) -> None:
        with under_key("kind", prefix=False):
            kind = Kind.named(kind)
        _check_use(kind, instance=instance, other=other, allowed=allowed)
        values: dict[str, Any] = {"kind": kind}
        tables: list[Only] = []
        formula = partial(_formula, tables=tables)
        for key, read, value, default in (
            ("fact", formula, fact, None),
            ("foil", formula, foil, None),
            ("instance", formula, instance, None),
            ("other", formula, other, None),
            ("background", formula, background, TRUE),
            ("allowed", formula, allowed, None),
            ("vocabulary", _vocabulary, vocabulary, None),
            ("max_width", _width, max_width, None),
            ("fact_label", _text, fact_label, None),
            ("foil_label", _text, foil_label, None),
            ("labels", _labels, labels, {}),
            ("expect", _expectation, expect, {}),
        ):
            values[key] = default
            if value is not None or key == "fact":
                with under_key(key):
                    values[key] = read(value)
        rules = {"background": background, "allowed": allowed}
        typed = [key for key, value in rules.items() if _is_text(value)]
        notes, rule_variables = _spell_out(values, define, tables, typed)
        values["foil"] = values["foil"] or ~values["fact"]
        vars(self).update(values)
        self._bind(typed)
        vars(self)["notes"] = (*self.notes, *notes)
        if rule_variables:
            vars(self)["background"] = rule_variables.with_laws(self.background)
        self._aim(objective, costs)

    def _aim(self, objective: object, costs: object) -> None:
        """Check the objective and the costs against the other keys."""
        with under_key("objective", prefix=False):
            objective = Objective.SIZE if objective is None else Objective.named(objective)
            if objective is Objective.COST and not self.kind.is_counterfactual:
                raise InputError("the objective 'cost' needs the kind counterfactual or difference")
            if objective is Objective.COST and self.max_width != 1:
                raise InputError("the objective 'cost' needs max_width = 1")
        if costs is None and objective is Objective.COST:
            costs = LiteralCosts()
        if costs is not None and not isinstance(costs, LiteralCosts):
            real = dict.fromkeys(name for name in self.atoms if name not in self.helpers)
            with under_key("costs"):
                costs = read_costs(costs, real, [each.name for each in fields(self)])
        if costs is None and "cost" in self.expect:
            raise BadValueError("expect: it names a cost, but there are no [costs]", "expect")
        vars(self).update(objective=objective, costs=costs, criteria=Criteria(objective, costs))

    def _bind(self, typed: list[str]) -> None:
        """Check the names of files and of `typed` rules, and keep helpers out of explanations."""
        nodes = outline(all_of(self.formulas.values()))
        vars(self)["is_opaque"] = any(isinstance(node, Opaque) for node in nodes)
        if not typed and not any(isinstance(node, Loaded) for node in nodes):
            return
        binding = Binding(self.formulas, {literal.atom for literal in self.vocabulary or ()})
        binding.refuse_exposed_helpers(self.kind)
        binding.refuse_stray_rules(typed, {label.removeprefix("~") for label in self.labels})
        vars(self).update(notes=tuple(binding.notes()), helpers=binding.helpers)
        if binding.helpers and self.vocabulary is None:
            real = (name for name in self.atoms if name not in binding.helpers)
            literals = (Literal(name, sign) for name in real for sign in (True, False))
            vars(self)["vocabulary"] = Vocabulary(literals)

    def __repr__(self) -> str:
        formulas = "".join(
            f", {key}: {short_text(formula, _LONGEST_SHOWN) or '(too long to show)'}"
            for key, formula in self.formulas.items()
        )
        return f"<Problem, {self.kind}{formulas}>"

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any]) -> Problem:
        known = _keys()
        for key in keys:
            if key not in known:
                raise BadValueError(str(unknown("key", key, known)), key)
        for key in ("kind", "fact"):
            if keys.get(key) is None:
                raise InputError(f"the key {key!r} is missing")
        return cls(**keys)

    def to_dict(self) -> dict[str, Any]:
        """The keys of a problem file that states this problem."""
        keys: dict[str, Any] = {"kind": str(self.kind)}
        parts = {
            key: [formula] if key in ("fact", "foil") or len(each) < 2 else each
            for key, formula in self.formulas.items()
            for each in [formula.conjuncts()]
        }
        texts, definitions = with_definitions(
            [part for each in parts.values() for part in each], {*self.atoms, *self.labels}
        )
        for key, each in parts.items():
            keys[key], texts = texts[: len(each)] if len(each) > 1 else texts[0], texts[len(each) :]
        if self.vocabulary is not None:
            keys["vocabulary"] = [str(literal) for literal in sorted(self.vocabulary)]
        if self.objective is not Objective.SIZE:
            keys["objective"] = str(self.objective)
        if self.costs is not None:
            keys["costs"] = self.costs.to_dict(self.atoms)
        for key in ("max_width", "fact_label", "foil_label", "labels", "expect"):
            if value := getattr(self, key):
                keys[key] = dict(value) if isinstance(value, Mapping) else value
        return {**keys, "define": definitions} if definitions else keys

    @property
    def formulas(self) -> dict[str, Formula]:
        """The formulas that the problem has, by key."""
        stated = {key: getattr(self, key) for key in FORMULA_KEYS}
        if self.background == TRUE:
            del stated["background"]
        return {key: formula for key, formula in stated.items() if formula is not None}

    @cached_property
    def digest(self) -> str | None:
        """The SHA-256 of all that decides the answer. None if that is worked out on demand."""
        if self.is_opaque or (self.costs and type(self.costs) is not LiteralCosts):
            return None
        formulas = (f"{key}={digest_of(formula)}" for key, formula in self.formulas.items())
        vocabulary = None if self.vocabulary is None else sorted(map(str, self.vocabulary))
        costs = self.costs and sorted(self.costs.listed.items())
        rest = (self.max_width, vocabulary, costs)
        return hashed([self.kind, self.objective, *formulas, *map(repr, rest)])

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        names = all_of(self.formulas.values()).atoms()
        return tuple(dict.fromkeys([*names, *sorted(name for name, _ in self.vocabulary or ())]))


@contextmanager
def under_key(key: str, prefix: bool = True) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise BadValueError(f"{key}: {error}" if prefix else str(error), key) from None


def _check_use(kind: Kind, **given: object) -> None:
    used = {
        "instance": kind.has_instance,
        "other": kind is Kind.CONTRASTIVE,
        "allowed": kind.is_counterfactual,
    }
    for key, value in given.items():
        if value is not None and not used[key]:
            raise BadValueError(f"the kind '{kind}' does not use the key {key!r}", key)
        if value is None and used[key] and key != "allowed":
            raise InputError(f"the kind '{kind}' needs the key {key!r}")


def _is_text(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, str) for item in items)


def _keys() -> list[str]:
    return [*(each.name for each in fields(Problem)), "define"]


def _spell_out(
    values: dict[str, Any], define: object, tables: list[Only], typed: list[str]
) -> tuple[list[str], RuleVariables | None]:
    """Replaces definitions, configurations, comparisons and `only` tables in `values`.

    Returns the notes on them, and the variables of any files of rules.
    """
    formulas = {key: values[key] for key in FORMULA_KEYS if values[key] is not None}
    vocabulary = {literal.atom for literal in values["vocabulary"] or ()}
    if define is not None:
        formulas = expanded(formulas, _definitions(define, tables), vocabulary, _keys())
    files = _files_in(formulas.values())
    if any(isinstance(file, Configuration) for file in files):
        formulas = matched(formulas)
    if tables:
        mend_listed_names(formulas, vocabulary)
    rule_variables = None
    if any(isinstance(file.source, RulesSource) for file in files):
        rule_variables = RuleVariables(files)
        formulas = rule_variables.restated(formulas, vocabulary)
    notes: list[str] = []
    if tables:
        # Once `only` names every atom, a misspelt rule would seem to touch the question.
        labelled = {label.removeprefix("~") for label in values["labels"]}
        Binding(formulas, vocabulary).refuse_stray_rules(typed, labelled)
        formulas, notes = completed(formulas, vocabulary)
    values.update(formulas)
    return notes, rule_variables


def _files_in(formulas: Iterable[Formula]) -> list[Loaded]:
    root = Formula(Op.AND, tuple(formulas))
    nodes = walk(root, enter=lambda node: not node.is_compact and not isinstance(node, Loaded))
    return [node for node in nodes if isinstance(node, Loaded)]


def _definitions(define: object, tables: list[Only]) -> dict[str, Formula]:
    if not isinstance(define, Mapping) or not all(isinstance(name, str) for name in define):
        raise BadValueError("define: expected a table from names to formulas", "define")
    definitions = {}
    for name, value in define.items():
        try:
            if name.lower() in CONSTANTS or name != name.strip() or not name:
                raise InputError("this cannot be a name")
            definitions[normalize("NFC", name)] = _formula(value, tables)
        except InputError as error:
            hint = "; move that key above [define]" if name in _keys() else ""
            raise definition_error(name, f"{error}{hint}") from None
    return definitions


def _formula(value: object, tables: list[Only]) -> Formula:
    """Each `only` table that is met is added to `tables`."""
    if isinstance(value, Formula):
        return value
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, str):
        return parse(value)
    if isinstance(value, Mapping):
        tables.append(Only(value))
        return tables[-1]
    if not isinstance(value, Iterable) or isinstance(value, bytes):
        raise InputError(f"expected a formula or a list of formulas, found {value!r:.60}")
    conjuncts = []
    for number, item in enumerate(value, start=1):
        try:
            conjuncts.append(_formula(item, tables))
        except InputError as error:
            raise InputError(f"item {number}: {error}") from None
    return conjunction(conjuncts)


def _vocabulary(value: object) -> Vocabulary:
    if isinstance(value, Vocabulary):
        return value
    if not isinstance(value, Iterable) or isinstance(value, str | Mapping):
        raise InputError('expected a list of literals, such as ["a", "~a"]')
    return Vocabulary(each if isinstance(each, Literal) else Literal.parse(each) for each in value)


def _width(value: object) -> int:
    if type(value) is not int or value < 1:
        raise InputError(f"expected a whole number from 1 up, found {value!r}")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"expected text in quotes, found {value!r}")
    return value


def _labels(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise InputError("expected a table from atoms to words")
    for name, label in value.items():
        # In TOML, a key that is typed below [labels] lands in it.
        misplaced = name in (*FORMULA_KEYS, "vocabulary", "max_width", "objective")
        if not isinstance(label, str):
            hint = "; move that key above [labels]" if misplaced else ""
            raise InputError(f"the label of {name!r} must be text{hint}")
    return dict(value)


def _expectation(value: object) -> dict[str, float | str]:
    if not isinstance(value, Mapping):
        raise InputError("expected a table with size and shared_size, or status")
    checked, known = dict(value), ("status", "size", "shared_size", "cost")
    for key, expected in value.items():
        if key not in known:
            raise unknown("key", key, known)
        if key == "status" and expected not in ("optimal", "unsolvable"):
            raise unknown("status", expected, ("optimal", "unsolvable"))
        if key == "cost":
            with under_key(key):
                checked[key] = in_units(in_ten_thousandths(expected))
        elif key != "status" and (type(expected) is not int or expected < 0):
            raise InputError(f"{key} must be a whole number, not {expected!r}")
    return checked
