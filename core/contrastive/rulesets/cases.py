"""A case: a value for each variable, from any form in which users give one."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from unicodedata import normalize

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
from contrastive.logic.formula import Assignment
from contrastive.logic.terms import literals_of
from contrastive.prose import counted
from contrastive.rules import Rulebook
from contrastive.rulesets.unstated import best_values
from contrastive.textfiles import load_toml


class Row(Protocol):
    """A mapping, or what pairs names with values as one does, such as a row of a DataFrame."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


Given = Row | tuple[Any, ...] | str | PathLike[str] | None
"""A table of values, a named tuple, or a file."""
Values = dict[str, Any]
_TABLE_LOADERS = {".json": load_json, ".toml": load_toml}


class Case(NamedTuple):
    values: Values
    notes: list[str]


def read_case(book: Rulebook, *layers: Given, is_partial: bool = False) -> Case:
    """The case that the layers give. A later layer replaces the values of an earlier one.

    Unless it is partial, the case has a value for every variable.
    """
    builder = _CaseBuilder(book, is_partial)
    for given in layers:
        if isinstance(given, str | PathLike):
            builder.add_file(Path(given))
        elif given is not None:
            builder.add_table(_pairs(given))
    return builder.case()


class _CaseBuilder:
    """Collects the values of a case, under the names that the rulebook has for them."""

    def __init__(self, book: Rulebook, is_partial: bool) -> None:
        self._book = book
        self._is_partial = is_partial
        self._values: Values = {}
        self._notes: list[str] = []
        self._defaults = dict.fromkeys(book.on_by_default, True)
        """The flags that are not simply off if they are left out."""
        self._unstated: set[str] = set()
        """The flags of which a file's format cannot tell the value."""
        self._has_kconfig = False

    def add_file(self, path: Path) -> None:
        load_table = _TABLE_LOADERS.get(path.suffix.lower())
        if load_table is None:
            self._add_configuration(_configuration(path))
            return
        table = load_table(path)
        try:
            self.add_table(table.items())
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def add_table(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        entries = list(self._flattened(pairs))
        options = OptionVariables(self._book.flags, stated=(name for name, _ in entries))
        values: Values = {}
        for name, given in entries:
            for variable, value in self._entry(name, given, options).items():
                if values.setdefault(variable, value) != value:
                    raise InputError(f"{name!r} is given both {values[variable]!r} and {value!r}")
        self._values |= values

    def case(self) -> Case:
        """The case so far. Unless it is partial, the flags that were left out are filled in."""
        book, values = self._book, self._values
        for name, axis in book.axes.items():
            categories = axis.variable.categories
            if categories and name in values and values[name] not in categories:
                self._notes.append(f"no rule names the value {values[name]!r} of {name}")
        if self._is_partial:
            return Case(values, self._notes)
        absent = [name for name in book.axes if name not in values]
        if absent:
            raise InputError(f"the case has no value for {listed(absent)}")
        values = dict.fromkeys(book.names, False) | self._defaults | values
        return Case(values | self._unstated_values(values), self._notes)

    def _unstated_values(self, values: Values) -> Values:
        """Values that suit the rules, for the flags on which a file had to be silent."""
        unstated = self._unstated - self._values.keys()
        if not unstated:
            return {}
        stated = {name: value for name, value in values.items() if name not in unstated}
        inferred = best_values(self._book, literals_in(self._book, stated), unstated)
        turned_on = [name for name, is_on in inferred.items() if is_on]
        if turned_on:
            self._notes.append(f"the file cannot state {listed(turned_on)}, taken to be on")
        return inferred

    def _flattened(
        self, pairs: Iterable[tuple[Any, Any]], prefix: str = ""
    ) -> Iterator[tuple[str, Any]]:
        """The names and values of a table, with `only` and nested tables spelt out."""
        for key, value in pairs:
            name = f"{prefix}{key}"
            if key == "only" and isinstance(value, list | tuple | set | frozenset):
                self._defaults = {}
                yield from ((f"{prefix}{flag}", True) for flag in value)
            elif isinstance(value, Mapping) and not self._book.knows(name):
                yield from self._flattened(value.items(), f"{name}.")
            else:
                yield name, value

    def _entry(self, name: str, given: Any, options: OptionVariables) -> Values:
        """The values that one entry of a table gives to the rulebook's variables."""
        book = self._book
        variable = self._spelt(name)
        if not book.knows(variable) and self._is_unused(name):
            return {}
        is_input = variable in book.flags or variable in book.axes
        if book.knows(variable) and not is_input:
            raise InputError(f"{name!r} is decided by the rules, so a case cannot set it")
        if variable not in book.axes and isinstance(given, str) and given in (YES, MODULE, NO):
            states = options.values(variable, given)
            # Elsewhere `y` and `n` are plain truth values, and `m` is a mistake.
            is_tristate = self._has_kconfig or (given == MODULE and len(states) > 1)
            if states and is_tristate:
                return states
        declaration = book.variable(variable)
        if isinstance(given, Collection) and not isinstance(given, str):
            raise InputError(f"{name!r} needs a single value, not {given!r:.60}")
        if declaration.is_flag and isinstance(given, Real) and given in (0, 1):
            return {variable: bool(given)}  # Beside floats, a DataFrame's row has 1.0 for 1.
        if not _is_missing(given):
            return {variable: declaration.read(given)}
        if not self._is_partial:
            raise InputError(f"{name!r} needs a single value, not {given!r}")
        return {}

    def _is_unused(self, name: str) -> bool:
        """Whether the file of rules has this name, although no rule reads it."""
        layout = self._book.layout
        return self._book.is_unused(name) or (layout is not None and name in layout.ignored)

    def _spelt(self, name: str) -> str:
        """The rulebook's spelling of a name. An unknown name is returned as it is."""
        spellings = (name, name.strip(), _plain(name))
        for spelling in spellings:
            if self._book.knows(spelling):
                return spelling
        for spelling in with_and_without_prefix(_plain(name)):
            if spelling in self._plain_names:
                return self._plain_names[spelling]
        return name.strip()

    @cached_property
    def _plain_names(self) -> dict[str, str]:
        """Each variable by its plain spelling, unless several share that."""
        namesakes = defaultdict(list)
        for name in self._book.names:
            namesakes[_plain(name)].append(name)
        return {plain: names[0] for plain, names in namesakes.items() if len(names) == 1}

    def _add_configuration(self, configuration: Configuration) -> None:
        book, path = self._book, configuration.source.path
        options = OptionVariables(book.flags, stated=configuration.settings)
        if configuration.is_kconfig:
            self._has_kconfig = True
            # Kconfig leaves out the options that are not visible, and those are `n`.
            for option in options.by_value:
                self._defaults |= options.values(option, NO)
        if configuration.omits_abstract:
            self._unstated |= book.abstract
        unknown_options = []
        for option, setting in configuration.settings.items():
            values = options.values(self._spelt(option), setting)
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


def _pairs(given: Any) -> Iterable[tuple[Any, Any]]:
    """The names and values of a mapping, a named tuple, a Series, or a DataFrame of one row."""
    if isinstance(given, tuple) and hasattr(given, "_fields"):
        # `DataFrame.itertuples` puts the row's label first.
        return [pair for pair in zip(given._fields, given, strict=True) if pair[0] != "Index"]
    if not hasattr(given, "items"):
        raise InputError(f"a case is a mapping, a row of a DataFrame or a file, not {given!r:.60}")
    if getattr(given, "ndim", 1) == 1:
        return list(given.items())
    if len(given) != 1:
        raise InputError(f"a case is one row, but the table has {len(given):,}")
    return [(name, column.iloc[0]) for name, column in given.items()]


def _is_missing(value: Any) -> bool:
    """Whether a value is None, or unequal to itself as NaN and pandas' own marks are."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA is neither true nor false.
        return True


def _plain(name: str) -> str:
    return normalize("NFC", name).strip()


def _configuration(path: Path) -> Configuration:
    """The settings of a configuration file, or of any file whose formula is a list of literals."""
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


def literals_in(book: Rulebook, values: Values) -> list[Literal]:
    """What these values make of their variables' atoms."""
    literals = [Literal(name, value) for name, value in values.items() if name in book.flags]
    for name in (name for name in book.axes if name in values):
        literals += book.axes[name].literals(values[name])
    return literals


def true_atoms(book: Rulebook, values: Values) -> frozenset[str]:
    return frozenset(name for name, is_true in literals_in(book, values) if is_true)


def values_at(
    book: Rulebook, true: Assignment, near: Values, flags: Iterable[str] | None = None
) -> Values:
    """The case with these true atoms whose numbers are nearest to those given, or to 0."""
    values = {}
    for name, axis in book.axes.items():
        variable = axis.variable
        usual = (variable.categories or [min(max(0, variable.low), variable.high)])[0]
        values[name] = axis.nearest(true, near.get(name, usual))
    return values | {name: name in true for name in (book.flags if flags is None else flags)}
