"""The reader of DIMACS CNF files, registered as a third party's reader would be."""

import re
import unicodedata
from pathlib import Path

from contrastive.errors import InputError
from contrastive.formula import Formula, all_of, any_of, atom
from contrastive.hooks import Reader, hookimpl
from contrastive.textfiles import read_text

_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})", re.IGNORECASE)
_NAMING = re.compile(r'c\s+([0-9]{1,18})\s+(?:"(.+)"|(\S+))', re.IGNORECASE)
_TALLIES = ("variables", "vars", "clauses")
"""The comment `c 20 variables` names nothing."""
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")


@hookimpl
def contrastive_readers() -> list[Reader]:
    return [Reader(suffixes=(".cnf", ".dimacs"), read=read_dimacs)]


def read_dimacs(path: Path) -> Formula:
    """Variable 7 is `x7`, unless a comment `c 7 name` names it."""
    declared: tuple[int, int] | None = None
    names: dict[int, str] = {}
    clauses: list[list[int]] = [[]]
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), start=1):
        if line.startswith("%"):  # SATLIB's files end with "%" and "0".
            break
        if (naming := _NAMING.fullmatch(line)) and (naming[3] or "").lower() not in _TALLIES:
            names[int(naming[1])] = naming[2] or unicodedata.normalize("NFC", naming[3])
        elif not line or line[0] in "cC":
            continue
        elif declared is None:
            if not (header := _HEADER.fullmatch(line)):
                raise InputError(f"{path}:{number}: expected 'p cnf VARIABLES CLAUSES'")
            declared = int(header[1]), int(header[2])
        else:
            _add_literals(clauses, line, declared[0], f"{path}:{number}")
    if declared is None:
        raise InputError(f"{path}: the line 'p cnf VARIABLES CLAUSES' is missing")
    if clauses.pop():
        raise InputError(f"{path}: the last clause does not end with 0; is the file cut short?")
    if len(clauses) != declared[1]:
        raise InputError(f"{path}: 'p cnf' declares {declared[1]} clauses, not {len(clauses)}")
    literals = _literals(clauses, names, path)
    return all_of(any_of(literals[literal] for literal in clause) for clause in clauses)


def _add_literals(clauses: list[list[int]], line: str, variables: int, place: str) -> None:
    for word in line.split():
        if not _LITERAL.fullmatch(word):
            raise InputError(f"{place}: expected a whole number, found {word[:40]!r}")
        if abs(literal := int(word)) > variables:
            raise InputError(f"{place}: variable {abs(literal)}, but 'p cnf' declares {variables}")
        if literal:
            clauses[-1].append(literal)
        else:
            clauses.append([])


def _literals(clauses: list[list[int]], names: dict[int, str], path: Path) -> dict[int, Formula]:
    owners: dict[str, int] = {}
    literals: dict[int, Formula] = {}
    for variable in {abs(literal) for clause in clauses for literal in clause}:
        name = names.get(variable, f"x{variable}")
        if (owner := owners.setdefault(name, variable)) != variable:
            raise InputError(f"{path}: variables {owner} and {variable} are both named {name!r}")
        literals[variable] = atom(name)
        literals[-variable] = ~literals[variable]
    return literals
