"""A question as its user states it: the keys of a problem file, checked and parsed.

The *fact* is what is the case, and the *foil* what was expected instead. `task.py` has the paper's
definitions, and turns a problem into the bounds that a backend must meet.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any
from unicodedata import normalize

from contrastive.errors import BadValueError, InputError, unknown
from contrastive.ir.binding import Binding
from contrastive.ir.comparisons import RuleVariables
from contrastive.ir.costs import LiteralCosts, both_signs, in_ten_thousandths, in_units, read_costs
from contrastive.ir.objective import Choice, Criteria, Objective
from contrastive.ir.shorthands import (
    Only,
    definition_error,
    expand_definitions,
    expand_only_tables,
    match_configurations,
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
"""A formula as users give it: text, a constant, an `only` table, or a list that must all hold."""
FORMULA_KEYS = ("fact", "foil", "instance", "other", "background", "allowed")
"""The keys of a problem whose values are formulas."""

_LONGEST_SHOWN = 80


class Kind(Choice):
    """Which of the paper's five problems is asked."""

    CONTRASTIVE = "contrastive"  # Definition 3.1
    """Why the fact in this case, and the foil in that one?"""
    GLOBAL = "global"  # Definition 3.3
    """How do the fact and the foil differ, over all cases?"""
    SEPARATOR = "separator"  # Definition 3.5
    """Which formula follows from the fact, and contradicts the foil?"""
    COUNTERFACTUAL = "counterfactual"  # Definition 3.7
    """Why the fact in this case, and what would give the foil?"""
    DIFFERENCE = "difference"  # Definition 3.8
    """What must change in this case to get the foil?"""

    @property
    def is_counterfactual(self) -> bool:
        """Whether the second case is found by the solver, and not given."""
        return self in (Kind.COUNTERFACTUAL, Kind.DIFFERENCE)

    @property
    def has_instance(self) -> bool:
        """Whether the question is about one case, and not about all."""
        return self not in (Kind.GLOBAL, Kind.SEPARATOR)


class Vocabulary(frozenset[Literal]):
    """Literals that are already checked, so that many problems can share them at no cost."""


@dataclass(frozen=True, init=False)
class Problem:
    """The question "why the fact and not the foil?". The arguments are the keys of a problem file.

    A formula may be text, a `Formula`, or a list of those that must all hold. Raises InputError,
    with the key's name, for a value that is not valid.
    """

    kind: Kind
    fact: Formula
    """What is the case."""
    foil: Formula
    """The alternative that is asked about. By default, the negation of the fact."""
    instance: Formula | None
    """The case that is asked about, which is the paper's S."""
    other: Formula | None
    """The second case of the kind `contrastive`, which is the paper's S′."""
    background: Formula
    """What holds in every case."""
    allowed: Formula | None
    """What the counterfactual case must satisfy."""
    vocabulary: Vocabulary | None
    """The literals that an explanation may use. None permits all."""
    max_width: int | None
    """The most literals in one clause of an explanation."""
    fact_label: str | None
    """The words that are printed for the fact."""
    foil_label: str | None
    """The words that are printed for the foil."""
    labels: Mapping[str, str]
    """The words that are printed for atoms and literals."""
    expect: Mapping[str, float | str]
    """The status, sizes or cost that the answer should have, for tests and benchmarks."""
    objective: Objective
    """What is minimised first."""
    costs: LiteralCosts | None
    """What each literal costs in the second case. None if there are no costs."""

    # These follow from the keys above. They have no annotation, which would make them keys too.
    is_opaque = False
    """Whether a formula is opaque: a plugin's own object, such as a model's class."""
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
        _check_keys_of_kind(kind, instance=instance, other=other, allowed=allowed)
        values: dict[str, Any] = {"kind": kind}
        only_tables: list[Only] = []
        read_formula = partial(_formula, tables=only_tables)
        for key, read, value, default in (
            ("fact", read_formula, fact, None),
            ("foil", read_formula, foil, None),
            ("instance", read_formula, instance, None),
            ("other", read_formula, other, None),
            ("background", read_formula, background, TRUE),
            ("allowed", read_formula, allowed, None),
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
        typed_keys = [key for key, value in rules.items() if _has_text(value)]
        notes, rule_variables = _expand_shorthands(values, define, only_tables, typed_keys)
        values["foil"] = values["foil"] or ~values["fact"]
        vars(self).update(values)
        self._check_names(typed_keys)
        vars(self)["notes"] = (*self.notes, *notes)
        if rule_variables:
            vars(self)["background"] = rule_variables.with_laws(self.background)
        self._set_objective(objective, costs)

    def _set_objective(self, objective: object, costs: object) -> None:
        """Checks the objective and the costs against the other keys, and stores them."""
        with under_key("objective", prefix=False):
            objective = Objective.SIZE if objective is None else Objective.named(objective)
            if objective is Objective.COST and not self.kind.is_counterfactual:
                raise InputError("the objective 'cost' needs the kind counterfactual or difference")
            if objective is Objective.COST and self.max_width != 1:
                raise InputError("the objective 'cost' needs max_width = 1")
        if costs is None and objective is Objective.COST:
            costs = LiteralCosts()
        if costs is not None and not isinstance(costs, LiteralCosts):
            real_atoms = dict.fromkeys(name for name in self.atoms if name not in self.helpers)
            with under_key("costs"):
                costs = read_costs(costs, real_atoms, [field.name for field in fields(self)])
        if costs is None and "cost" in self.expect:
            raise BadValueError("expect: it names a cost, but there are no [costs]", "expect")
        vars(self).update(objective=objective, costs=costs, criteria=Criteria(objective, costs))

    def _check_names(self, typed: list[str]) -> None:
        """Checks the names in files and in `typed` rules, and keeps helpers out of explanations."""
        nodes = outline(all_of(self.formulas.values()))
        vars(self)["is_opaque"] = any(isinstance(node, Opaque) for node in nodes)
        if not typed and not any(isinstance(node, Loaded) for node in nodes):
            return
        binding = Binding(self.formulas, {literal.atom for literal in self.vocabulary or ()})
        binding.refuse_exposed_helpers(self.kind)
        binding.refuse_stray_rules(typed, {label.removeprefix("~") for label in self.labels})
        vars(self).update(notes=tuple(binding.notes()), helpers=binding.helpers)
        if binding.helpers and self.vocabulary is None:
            real_atoms = (name for name in self.atoms if name not in binding.helpers)
            vars(self)["vocabulary"] = Vocabulary(both_signs(real_atoms))

    def __repr__(self) -> str:
        formulas = "".join(
            f", {key}: {short_text(formula, _LONGEST_SHOWN) or '(too long to show)'}"
            for key, formula in self.formulas.items()
        )
        return f"<Problem, {self.kind}{formulas}>"

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any]) -> Problem:
        """Returns the problem that a file's keys state. Raises InputError for a wrong key."""
        valid_keys = _file_keys()
        for key in keys:
            if key not in valid_keys:
                raise BadValueError(str(unknown("key", key, valid_keys)), key)
        for key in ("kind", "fact"):
            if keys.get(key) is None:
                raise InputError(f"the key {key!r} is missing")
        return cls(**keys)

    def to_dict(self) -> dict[str, Any]:
        """Returns the keys of a problem file that states this problem."""
        keys: dict[str, Any] = {"kind": str(self.kind)}
        parts_by_key = {key: _written_parts(key, formula) for key, formula in self.formulas.items()}
        texts, definitions = with_definitions(
            [part for parts in parts_by_key.values() for part in parts], {*self.atoms, *self.labels}
        )
        for key, parts in parts_by_key.items():
            keys[key] = texts[: len(parts)] if len(parts) > 1 else texts[0]
            texts = texts[len(parts) :]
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
        settings = (self.max_width, vocabulary, costs)
        return hashed([self.kind, self.objective, *formulas, *map(repr, settings)])

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        """The atoms of the formulas in order of appearance, then those only in the vocabulary."""
        names = all_of(self.formulas.values()).atoms()
        return tuple(dict.fromkeys([*names, *sorted(name for name, _ in self.vocabulary or ())]))


@contextmanager
def under_key(key: str, prefix: bool = True) -> Iterator[None]:
    """Attributes an InputError in the block to a key, so that its line can be reported.

    With `prefix`, the message starts with the key.
    """
    try:
        yield
    except InputError as error:
        raise BadValueError(f"{key}: {error}" if prefix else str(error), key) from None


def _check_keys_of_kind(kind: Kind, **values: object) -> None:
    """Raises InputError if a key that the kind needs is missing, or one that it ignores is set."""
    is_used = {
        "instance": kind.has_instance,
        "other": kind is Kind.CONTRASTIVE,
        "allowed": kind.is_counterfactual,
    }
    for key, value in values.items():
        if value is not None and not is_used[key]:
            raise BadValueError(f"the kind '{kind}' does not use the key {key!r}", key)
        if value is None and is_used[key] and key != "allowed":
            raise InputError(f"the kind '{kind}' needs the key {key!r}")


def _written_parts(key: str, formula: Formula) -> Sequence[Formula]:
    """Returns the items that a file lists for a key. The fact and the foil are not split."""
    conjuncts = formula.conjuncts()
    return [formula] if key in ("fact", "foil") or len(conjuncts) < 2 else conjuncts


def _has_text(value: object) -> bool:
    """Whether a key's value was typed as text, at least in part."""
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, str) for item in items)


def _file_keys() -> list[str]:
    """Returns the keys that a problem file may have."""
    return [*(field.name for field in fields(Problem)), "define"]


def _expand_shorthands(
    values: dict[str, Any], define: object, tables: list[Only], typed: list[str]
) -> tuple[list[str], RuleVariables | None]:
    """Replaces definitions, configurations, comparisons and `only` tables in `values`.

    Returns the notes on them, and the variables of any files of rules.
    """
    formulas = {key: values[key] for key in FORMULA_KEYS if values[key] is not None}
    vocabulary = {literal.atom for literal in values["vocabulary"] or ()}
    if define is not None:
        formulas = expand_definitions(
            formulas, _definitions(define, tables), vocabulary, _file_keys()
        )
    files = _files_in(formulas.values())
    if any(isinstance(file, Configuration) for file in files):
        formulas = match_configurations(formulas)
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
        formulas, notes = expand_only_tables(formulas, vocabulary)
    values.update(formulas)
    return notes, rule_variables


def _files_in(formulas: Iterable[Formula]) -> list[Loaded]:
    """Returns the nodes that stand for included files."""
    root = Formula(Op.AND, tuple(formulas))
    nodes = walk(root, enter=lambda node: not node.is_compact and not isinstance(node, Loaded))
    return [node for node in nodes if isinstance(node, Loaded)]


def _definitions(define: object, tables: list[Only]) -> dict[str, Formula]:
    """Returns the parsed formulas of `[define]` by name."""
    if not isinstance(define, Mapping) or not all(isinstance(name, str) for name in define):
        raise BadValueError("define: expected a table from names to formulas", "define")
    definitions = {}
    for name, value in define.items():
        try:
            if name.lower() in CONSTANTS or name != name.strip() or not name:
                raise InputError("this cannot be a name")
            definitions[normalize("NFC", name)] = _formula(value, tables)
        except InputError as error:
            hint = "; move that key above [define]" if name in _file_keys() else ""
            raise definition_error(name, f"{error}{hint}") from None
    return definitions


def _formula(value: object, tables: list[Only]) -> Formula:
    """Returns the formula for a key's value, and adds each `only` table in it to `tables`."""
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
    """Returns the checked list `vocabulary`."""
    if isinstance(value, Vocabulary):
        return value
    if not isinstance(value, Iterable) or isinstance(value, str | Mapping):
        raise InputError('expected a list of literals, such as ["a", "~a"]')
    return Vocabulary(item if isinstance(item, Literal) else Literal.parse(item) for item in value)


def _width(value: object) -> int:
    """Returns the checked value of `max_width`."""
    if type(value) is not int or value < 1:
        raise InputError(f"expected a whole number from 1 up, found {value!r}")
    return value


def _text(value: object) -> str:
    """Returns the value if it is text, and else raises InputError."""
    if not isinstance(value, str):
        raise InputError(f"expected text in quotes, found {value!r}")
    return value


def _labels(value: object) -> dict[str, str]:
    """Returns the checked table `[labels]`."""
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
    """Returns the checked table `[expect]`."""
    if not isinstance(value, Mapping):
        raise InputError("expected a table with size and shared_size, or status")
    checked, valid_keys = dict(value), ("status", "size", "shared_size", "cost")
    for key, expected in value.items():
        if key not in valid_keys:
            raise unknown("key", key, valid_keys)
        if key == "status" and expected not in ("optimal", "unsolvable"):
            raise unknown("status", expected, ("optimal", "unsolvable"))
        if key == "cost":
            with under_key(key):
                checked[key] = in_units(in_ten_thousandths(expected))
        elif key != "status" and (type(expected) is not int or expected < 0):
            raise InputError(f"{key} must be a whole number, not {expected!r}")
    return checked
