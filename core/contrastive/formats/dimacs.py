"""The reader of DIMACS CNF files, registered as a third party's reader would be."""

import re
from collections import Counter
from hashlib import sha256
from pathlib import Path

from contrastive.errors import InputError, listed
from contrastive.extension.hooks import Reader, hookimpl
from contrastive.formats.dimacs_comments import Comments
from contrastive.formats.elimination import eliminate
from contrastive.logic.formula import Formula, all_of, any_of, atom
from contrastive.logic.sources import Loaded, Source
from contrastive.textfiles import read_text

_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})", re.IGNORECASE)
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")


@hookimpl
def contrastive_readers() -> list[Reader]:
    return [Reader(suffixes=(".cnf", ".dimacs"), read=read_dimacs)]


def read_dimacs(path: Path) -> Formula:
    """Variable 7 is `x7`, unless a comment such as `c 7 name` names it."""
    text = read_text(path)
    clauses, comments = _parse(text, path)
    used = {abs(literal) for clause in clauses for literal in clause}
    names = {variable: f"x{variable}" for variable in sorted(used)} | comments.names
    helpers, notes = comments.marked_helpers, comments.notes
    if comments.real is not None:
        helpers = helpers | (names.keys() - comments.real)
    elif namesakes := _namesakes({v: n for v, n in comments.names.items() if v not in helpers}):
        shared = listed(sorted({names[variable] for variable in namesakes}))
        notes.append(f"{path}: variables that share a name ({shared}) are taken for helpers")
        helpers = helpers | namesakes
        if (without := eliminate(clauses, namesakes)) is not None:
            clauses, used = without, used - namesakes
    real = {variable: name for variable, name in names.items() if variable not in helpers}
    if clash := _namesakes(real):
        name = real[min(clash)]
        first, second, *_ = sorted(variable for variable in clash if real[variable] == name)
        raise InputError(f"{path}: variables {first} and {second} are both named {name!r}")
    # The digest keeps the helpers of different files apart.
    digest = sha256(text.encode()).hexdigest()[:12] if helpers else ""
    private = {variable: f"helper_{digest}_{variable}" for variable in helpers & used}
    literals = {variable: atom(name) for variable, name in (real | private).items()}
    literals |= {-variable: ~formula for variable, formula in literals.items()}
    source = Source(
        path,
        names=frozenset(real.values()),
        helpers=frozenset(private.values()),
        helper_names=frozenset(names[variable] for variable in helpers),
        notes=tuple(notes),
    )
    return Loaded(all_of(any_of(map(literals.__getitem__, each)) for each in clauses), source)


def _parse(text: str, path: Path) -> tuple[list[list[int]], Comments]:
    declared: tuple[int, int] | None = None
    comments: list[tuple[int, str]] = []
    clauses: list[list[int]] = [[]]
    has_ended = False
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line.startswith(("c", "C")):
            comments.append((number, line[1:].strip()))
        elif line.startswith("%"):  # SATLIB's files end with "%" and "0".
            has_ended = True
        elif not line or has_ended:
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
    return clauses, Comments(path, comments, *declared)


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


def _namesakes(names: dict[int, str]) -> set[int]:
    counts = Counter(names.values())
    return {variable for variable, name in names.items() if counts[name] > 1}
