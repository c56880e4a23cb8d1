"""Reads a case from any form in which users give one, and converts between values and atoms.

A *case* gives a value to each variable of a rulebook, and a *partial* case only to some. A *flag*
is a Boolean variable, and is its own atom. An *axis* is a number or an enumeration, whose atoms
are comparisons such as `age <= 17`.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property, partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from unicodedata import normalize

from contrastive.checks.probe import Probe
from contrastive.errors import InputError, listed
from contrastive.extension.registry import installed
from contrastive.formats.problem_files import load_json, read_formula
from contrastive.logic.configuration import (
    MODULE,
    NO,
    YES,
    Configuration,
    OptionVariables,
    with_and_without_prefix,
)
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Assignment, Formula, all_of
from contrastive.logic.terms import formula_of, literals_of
from contrastive.prose import counted
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.arithmetic.refining import real_values, with_arithmetic
from contrastive.rulesets.computing import computed_values, division_notes
from contrastive.textfiles import load_toml
from contrastive.variables import Variable
from contrastive.variables.quotients import plain_number


class Row(Protocol):
    """Anything that pairs names with values, such as a mapping or a row of a DataFrame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


CaseSource = Row | tuple[Any, ...] | str | PathLike[str] | None
"""A case as users give it: a table of values, a named tuple, or the path of a file."""
Values = dict[str, Any]
"""The values of variables, by name."""
_FRACTION = re.compile(r"-?[0-9]{1,300}/[1-9][0-9]{0,299}")
_TABLE_LOADERS = {".json": load_json, ".toml": load_toml}


class Case(NamedTuple):
    """The values of a case, and notes for the user on how they were read."""

    values: Values
    notes: list[str]
    options: OptionVariables | None = None
    """The flags of each option, if the case is written in Kconfig's terms."""


def read_case(book: Rulebook, *layers: CaseSource, is_partial: bool = False) -> Case:
    """Returns the case that the layers give. A later layer replaces the values of an earlier one.

    Unless `is_partial`, the case has a value for every variable.
    """
    builder = _CaseBuilder(book, is_partial)
    for layer in layers:
        if isinstance(layer, str | PathLike):
            builder.add_file(Path(layer))
        elif layer is not None:
            builder.add_table(pairs_of(layer))
    return builder.case()


class _CaseBuilder:
    """Collects the values of a case, under the names that the rulebook has for them."""

    def __init__(self, book: Rulebook, is_partial: bool) -> None:
        self._book = book
        self._is_partial = is_partial
        self._values: Values = {}
        self._notes: list[str] = []
        self._defaults = dict.fromkeys(book.on_by_default, True)
        """The values of flags that are left out. A flag that is not here is then off."""
        self._unstated: set[str] = set()
        """The flags of which a file's format cannot tell the value."""
        self._has_kconfig = False
        self._options: OptionVariables | None = None

    def add_file(self, path: Path) -> None:
        """Adds the values of a JSON, TOML or configuration file."""
        load_table = _TABLE_LOADERS.get(path.suffix.lower())
        if load_table is None:
            self._add_configuration(_read_configuration(path))
            return
        table = load_table(path)
        try:
            self.add_table(table.items())
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def add_table(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        """Adds names and values. Raises InputError if they give one variable two values."""
        entries = list(self._flattened(pairs))
        options = OptionVariables(self._book.flags, stated=(name for name, _ in entries))
        values: Values = {}
        for name, raw_value in entries:
            for variable, value in self._read_entry(name, raw_value, options).items():
                if values.setdefault(variable, value) != value:
                    raise InputError(f"{name!r} is given both {values[variable]!r} and {value!r}")
        self._values |= values

    def case(self) -> Case:
        """Returns the case. Unless it is partial, the flags that were left out are filled in."""
        book = self._book
        values = self._values
        self._notes += notes_on_unnamed(book, values)
        if self._is_partial:
            return Case(values | computed_values(book, values), self._notes, self._options)
        for name, text in book.free.items():
            if name not in values:  # Even a flag, since false would be a guess at its value.
                cause = f"it stands for {text}, which cannot be computed"
                raise InputError(f"the case has no value for {name!r}: {cause}")
        absent = [name for name in book.axes if name not in values and name not in book.computed]
        if absent:
            raise InputError(f"the case has no value for {listed(absent)}")
        values = dict.fromkeys(book.names, False) | self._defaults | values
        values |= computed_values(book, values)
        values |= self._unstated_values(values)
        if book.divisions:
            self._notes += division_notes(book, true_atoms(book, values))
        return Case(values, self._notes, self._options)

    def _unstated_values(self, values: Values) -> Values:
        """Returns values that suit the rules, for the flags that a file's format cannot state."""
        unstated = self._unstated - self._values.keys()
        if not unstated:
            return {}
        stated = {name: value for name, value in values.items() if name not in unstated}
        inferred = _infer_flags(self._book, stated, unstated)
        turned_on = [name for name, is_on in inferred.items() if is_on]
        if turned_on:
            self._notes.append(f"the file cannot state {listed(turned_on)}, taken to be on")
        return inferred

    def _flattened(
        self, pairs: Iterable[tuple[Any, Any]], prefix: str = ""
    ) -> Iterator[tuple[str, Any]]:
        """Yields the names and values of a table, with `only` and nested tables spelt out."""
        for key, value in pairs:
            name = f"{prefix}{key}"
            if key == "only" and isinstance(value, list | tuple | set | frozenset):
                self._defaults = {}
                yield from ((f"{prefix}{flag}", True) for flag in value)
            elif isinstance(value, Mapping) and not self._book.knows(name):
                yield from self._flattened(value.items(), f"{name}.")
            else:
                yield name, value

    def _read_entry(self, name: str, value: Any, options: OptionVariables) -> Values:
        """Returns the values that one entry of a table gives to the rulebook's variables.

        A Kconfig option may set several flags, and an unused or missing value sets nothing.
        """
        book = self._book
        variable = self._variable_named(name)
        if not book.knows(variable) and self._is_unused(name):
            return {}
        if variable in book.computed:
            return {}  # It is computed anew, so that an answer's case can be given again.
        is_input = variable in book.flags or variable in book.axes
        if book.knows(variable) and not is_input:
            raise InputError(f"{name!r} is decided by the rules, so a case cannot set it")
        if variable not in book.axes and isinstance(value, str) and value in (YES, MODULE, NO):
            states = options.values(variable, value)
            # Elsewhere `y` and `n` are plain truth values, and `m` is a mistake.
            is_tristate = self._has_kconfig or (value == MODULE and len(states) > 1)
            if states and is_tristate:
                self._options = self._options or options
                return states
        declaration = book.variable(variable)
        if self._is_partial and is_missing(value) and not declaration.is_nullable:
            return {}
        if book.sums and variable in book.summed_axes():
            value = _exact_if_fraction(value)
        return {variable: read_value(declaration, value)}

    def _is_unused(self, name: str) -> bool:
        """Whether the file of rules has this name, although no rule reads it."""
        layout = self._book.layout
        return self._book.is_unused(name) or (layout is not None and name in layout.ignored)

    def _variable_named(self, name: str) -> str:
        """Returns the rulebook's spelling of a name. An unknown name is only stripped."""
        for spelling in (name, name.strip(), _normal_name(name)):
            if self._book.knows(spelling):
                return spelling
        for spelling in with_and_without_prefix(_normal_name(name)):
            if spelling in self._by_normal_name:
                return self._by_normal_name[spelling]
        return name.strip()

    @cached_property
    def _by_normal_name(self) -> dict[str, str]:
        """Each variable by its normalised name, unless several share that."""
        namesakes = defaultdict(list)
        for name in self._book.names:
            namesakes[_normal_name(name)].append(name)
        return {normal: names[0] for normal, names in namesakes.items() if len(names) == 1}

    def _add_configuration(self, configuration: Configuration) -> None:
        """Adds a configuration's options. Raises InputError if the rulebook has none of them."""
        book = self._book
        path = configuration.source.path
        options = OptionVariables(book.flags, stated=configuration.settings)
        if configuration.is_kconfig:
            self._has_kconfig = True
            self._options = options
            # Kconfig leaves out the options that are not visible, and those are `n`.
            for option in options.by_value:
                self._defaults |= options.values(option, NO)
        if configuration.omits_abstract:
            self._unstated |= book.abstract
        unknown_options = []
        for option, setting in configuration.settings.items():
            values = options.values(self._variable_named(option), setting)
            self._values |= values
            if not values:
                self._unstated.update(options.value_variables(option).values())
                unknown_options.append(option)
        if not unknown_options:
            return
        if len(unknown_options) == len(configuration.settings):
            raise InputError(
                f"{book.file} has none of the options of {path}: {listed(unknown_options)}"
            )
        count = counted(len(unknown_options), "option")
        self._notes.append(f"{book.file} lacks {count} of {path}: {listed(unknown_options)}")


def pairs_of(row: Any) -> Iterable[tuple[Any, Any]]:
    """Returns the names and values of a mapping, named tuple, Series, or DataFrame of one row."""
    if isinstance(row, tuple) and hasattr(row, "_fields"):
        # `DataFrame.itertuples` puts the row's label first.
        pairs = zip(row._fields, row, strict=True)
        return [(name, value) for name, value in pairs if name != "Index"]
    if not hasattr(row, "items"):
        raise InputError(f"a case is a mapping, a row of a DataFrame or a file, not {row!r:.60}")
    if getattr(row, "ndim", 1) == 1:
        return list(row.items())
    if len(row) != 1:
        raise InputError(f"a case is one row, but the table has {len(row):,}")
    return [(name, column.iloc[0]) for name, column in row.items()]


def read_value(variable: Variable, raw: Any) -> Any:
    """Returns the value of a variable that a user means. Raises InputError if there is none."""
    if variable.is_nullable and is_missing(raw):
        return None
    if is_missing(raw) or (isinstance(raw, Collection) and not isinstance(raw, str)):
        raise InputError(f"{variable.name!r} needs a single value, not {raw!r:.60}")
    if variable.is_flag and isinstance(raw, Real) and raw in (0, 1):
        return bool(raw)  # Beside floats, a DataFrame's row has 1.0 for 1.
    return variable.read(raw)


def _exact_if_fraction(raw: Any) -> Any:
    """Returns the number for a `Fraction`, or for a text such as `1/3`, which an answer may print.

    Any other value is returned as it is.
    """
    is_written = isinstance(raw, str) and _FRACTION.fullmatch(raw.strip())
    return plain_number(Fraction(raw)) if is_written or isinstance(raw, Fraction) else raw


def notes_on_unnamed(book: Rulebook, values: Values) -> list[str]:
    """Returns a note for each value that its open enumeration does not list."""
    notes = []
    for name, axis in book.axes.items():
        categories = axis.variable.categories
        if categories and name in values and values[name] not in categories:
            notes.append(f"no rule names the value {values[name]!r} of {name}")
    return notes


def is_missing(value: Any) -> bool:
    """Whether a value is None, or unequal to itself as NaN, NaT and pandas' NA are."""
    if isinstance(value, Collection):
        return False
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA is neither true nor false.
        return True


def _normal_name(name: str) -> str:
    """Returns a name without outer spaces, and with its accents in composed form."""
    return normalize("NFC", name).strip()


def _read_configuration(path: Path) -> Configuration:
    """Returns the settings of a configuration file, or of any file that only lists literals."""
    if installed().reader_of(path) is None:
        raise InputError(f"{path}: a case is a .json, .toml, .config or .xml file")
    formula = read_formula(path)
    if isinstance(formula, Configuration):
        return formula
    settings: dict[str, bool] = {}
    for literal in literals_of(formula):
        if literal is None:
            raise InputError(f"{path} holds rules, and not the values of a case")
        name, is_true = literal
        settings[name] = is_true
    return Configuration(path, settings)


def _infer_flags(book: Rulebook, stated: Values, unstated: set[str]) -> dict[str, bool]:
    """Returns values for the unstated flags that satisfy all rules, if the stated values allow.

    Of rules that clash, the last one is given up. So a feature tree, which comes before its
    constraints, is followed as far as it can be.
    """
    facts = formula_of_values(book, stated)
    formulas = book.formulas(_rules_about(book, unstated | book.helpers))
    probe = probe_of(book)
    while (case_atoms := probe.case([facts, *formulas])) is None:
        clash = probe.clash(facts, formulas)
        assert clash, "the stated values are those of a case, so they do not clash alone"
        del formulas[max(clash)]
    return {name: name in case_atoms for name in book.flags if name in unstated}


def _rules_about(book: Rulebook, flags: set[str]) -> list[Rule]:
    """Returns the rules that mention one of these flags."""
    numbers = {book.flags[name] for name in flags}

    def mentions_one(rule: Rule) -> bool:
        if isinstance(rule.body, Formula):
            return not flags.isdisjoint(rule.body.atoms())
        return any(abs(literal) in numbers for clause in rule.body for literal in clause)

    return [rule for rule in book.rules if mentions_one(rule)]


def probe_of(book: Rulebook, *background: Formula) -> Probe:
    """Returns a SAT solver whose models are the book's cases that meet these formulas.

    The book's rules hold only if they are among the formulas.
    """
    refine = partial(with_arithmetic, book=book) if book.sums else None
    return Probe(book.atoms(), all_of([*background, *book.laws()]), refine)


def pinned(book: Rulebook, values: Values) -> Rulebook:
    """Returns the book with further cuts, so that its atoms tell all about these values.

    No rule tells apart the values of one cell, unless the number stands in a sum. Such a number
    gets a cell with just its value. A book with no sums is returned as it is.
    """
    if not book.sums:
        return book
    book = book.apart()
    for name, axis in book.summed_axes().items():
        if values.get(name) is not None:
            axis.compared(operator.eq, values[name])
    return book


def literals_in(book: Rulebook, values: Values) -> list[Literal]:
    """Returns the literals that these values make true, one for each atom of their variables."""
    literals = [Literal(name, value) for name, value in values.items() if name in book.flags]
    for name, axis in book.axes.items():
        if name in values:
            literals += axis.literals(values[name])
    for total, sum_axis in book.sums.items():
        if values.keys() >= total.factors.keys():
            literals += sum_axis.literals(total.at(values))
    return literals


def formula_of_values(book: Rulebook, values: Values) -> Formula:
    """Returns the conjunction of the literals that these values make true."""
    return formula_of([(literal,) for literal in literals_in(book, values)])


def true_atoms(book: Rulebook, values: Values) -> frozenset[str]:
    """Returns the atoms that these values make true."""
    return frozenset(name for name, is_true in literals_in(book, values) if is_true)


def values_at(
    book: Rulebook, case_atoms: Assignment, near: Values, flags: Iterable[str] | None = None
) -> Values:
    """Returns a case with these true atoms, whose numbers are nearest to `near`, or else to 0.

    It has a value for each of `flags`, which by default are all.
    """
    values = {}
    for name, axis in book.axes.items():
        values[name] = axis.nearest(case_atoms, near.get(name, axis.variable.usual_value))
    if book.sums:
        values |= real_values(book, case_atoms, near | values)
    listed_flags = book.flags if flags is None else flags
    return values | {name: name in case_atoms for name in listed_flags}
