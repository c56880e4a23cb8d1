"""A case: a value for each variable, from any form in which users give one."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from contrastive.errors import InputError, listed
from contrastive.extension.registry import installed
from contrastive.formats.problem_files import load_json, read_formula
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Assignment
from contrastive.logic.terms import literals_of
from contrastive.prose import counted
from contrastive.rules import Rulebook
from contrastive.textfiles import load_toml

Given = Mapping[str, Any] | str | PathLike[str] | None
"""A table of values, or a file."""
Values = dict[str, Any]
_PREFIX = "CONFIG_"


class Case(NamedTuple):
    values: Values
    notes: list[str]


def read_case(book: Rulebook, *layers: Given, is_partial: bool = False) -> Case:
    """A later layer replaces the values of an earlier one."""
    case = Case({}, [])
    for given in filter(None, layers):
        if isinstance(given, Mapping):
            case.values.update(_from_table(book, given))
        elif isinstance(given, str | PathLike):
            _add_file(book, Path(given), case)
        else:
            raise InputError(f"a case is a mapping or a file, not {given!r:.60}")
    for name, axis in book.axes.items():
        if name in case.values and case.values[name] not in (
            axis.variable.categories or [case.values[name]]
        ):
            case.notes.append(f"no rule names the value {case.values[name]!r} of {name}")
    if is_partial:
        return case
    if absent := [name for name in book.axes if name not in case.values]:
        raise InputError(f"the case has no value for {listed(absent)}")
    return case._replace(values=dict.fromkeys(book.names, False) | case.values)


def _add_file(book: Rulebook, path: Path, case: Case) -> None:
    if load := {".json": load_json, ".toml": load_toml}.get(path.suffix.lower()):
        table = load(path)
        try:
            case.values.update(_from_table(book, table))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return
    if installed().reader_of(path) is None:
        raise InputError(f"{path}: a case is a .json, .toml or .config file")
    literals, strangers = literals_of(read_formula(path)), []
    for literal in literals:
        if literal is None:
            raise InputError(f"{path} holds rules, and not the values of a case")
        name, value = literal
        if (own := _option(book, name)) is None:
            strangers.append(name)
        else:
            case.values[own] = value
    if strangers and len(strangers) == len(literals):
        raise InputError(f"{book.file} has none of the options of {path}: {listed(strangers)}")
    if strangers:
        count = counted(len(strangers), "option")
        case.notes.append(f"{book.file} lacks {count} of {path}: {listed(strangers)}")


def _option(book: Rulebook, name: str) -> str | None:
    spellings = (name, name.removeprefix(_PREFIX), _PREFIX + name)
    return next((each for each in spellings if each in book.flags), None)


def _from_table(book: Rulebook, table: Mapping[str, Any]) -> Values:
    values: Values = {}
    for name, given in _flattened(book, table):
        own = name if book.knows(name) else _option(book, name) or normalize("NFC", name)
        if own not in book.flags and own not in book.axes and book.knows(own):
            raise InputError(f"{name!r} is decided by the rules, so a case cannot set it")
        value = book.variable(own).read(given)
        if values.setdefault(own, value) != value:
            raise InputError(f"{name!r} is given both {values[own]!r} and {value!r}")
    return values


def _flattened(
    book: Rulebook, table: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if key == "only" and isinstance(value, list | tuple | set | frozenset):
            yield from ((f"{prefix}{name}", True) for name in value)
        elif isinstance(value, Mapping) and not book.knows(f"{prefix}{key}"):
            yield from _flattened(book, value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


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
