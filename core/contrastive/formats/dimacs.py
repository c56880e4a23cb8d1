"""The reader of DIMACS CNF files, registered as a third party's reader would be."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import chain, takewhile
from pathlib import Path

from contrastive.errors import InputError, listed
from contrastive.extension.hooks import Reader, hookimpl
from contrastive.formats.dimacs_comments import Comments
from contrastive.formats.elimination import eliminate
from contrastive.logic.clauses import from_clauses
from contrastive.logic.formula import Formula
from contrastive.logic.sources import Source
from contrastive.rules import Rulebook
from contrastive.textfiles import read_text

_HEADER = re.compile(r"p\s+cnf\s+([0-9]{1,18})\s+([0-9]{1,18})", re.IGNORECASE)
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")
_PLAIN_CLAUSES = re.compile(r"(?:(?:-?+[1-9][0-9]{0,8}+ )++0 ?+\n)++")
"""One clause to a line, as tools write them. PySAT reads these quickly, but checks nothing."""


@hookimpl
def contrastive_readers() -> list[Reader]:
    return [Reader(suffixes=(".cnf", ".dimacs"), read=read_dimacs, read_rules=read_clauses)]


def read_dimacs(path: Path) -> Formula:
    """Variable 7 is `x7`, unless a comment such as `c 7 name` names it."""
    text = read_text(path)
    clauses, used, comments = _parse(text, path)
    atoms, source = _atoms(path, text, used, comments)
    namesakes = _unmarked_helpers(comments)
    if namesakes and (without := eliminate(clauses, namesakes)) is not None:
        clauses, used = without, _variables(without)
        source = replace(source, helpers=source.helpers.intersection(map(atoms.get, used)))
    return from_clauses({variable: atoms[variable] for variable in used}, clauses, source)


def read_clauses(path: Path) -> Rulebook:
    """Each clause is a rule, on the line where it begins."""
    text, book = read_text(path), Rulebook(path)
    clauses, used, comments = _parse(text, path)
    atoms, source = _atoms(path, text, used, comments)
    numbers = {variable: book.flag(name) for variable, name in atoms.items()}
    numbers |= {-variable: -number for variable, number in numbers.items()}
    book.helpers = set(source.helpers)
    for clause, line in zip(clauses, _first_lines(text), strict=False):
        book.add([list(map(numbers.__getitem__, clause))], line)
    return book


def _first_lines(text: str) -> Iterator[int]:
    is_within = False
    for number, line in enumerate(text.split("\n"), start=1):
        if (words := line.split()) and words[0][0] not in "cCpP%":
            for word in words:
                if not is_within:
                    yield number
                is_within = bool(word.strip("+-0"))


def _atoms(
    path: Path, text: str, used: dict[int, None], comments: Comments
) -> tuple[dict[int, str], Source]:
    """The name of each variable, and what the file says of them."""
    unnamed = sorted(used.keys() - comments.names.keys())
    names = {variable: f"x{variable}" for variable in unnamed} | comments.names
    helpers, notes = comments.marked_helpers, comments.notes
    if comments.real is not None:
        helpers = helpers | (names.keys() - comments.real)
    elif namesakes := _unmarked_helpers(comments):
        shared = listed(sorted({names[variable] for variable in namesakes}))
        notes.append(f"{path}: variables that share a name ({shared}) are taken for helpers")
        helpers = helpers | namesakes
    real = {variable: name for variable, name in names.items() if variable not in helpers}
    if clash := _namesakes(real):
        name = real[min(clash)]
        first, second, *_ = sorted(variable for variable in clash if real[variable] == name)
        raise InputError(f"{path}: variables {first} and {second} are both named {name!r}")
    # The digest keeps the helpers of different files apart.
    digest = sha256(text.encode()).hexdigest()[:12] if helpers else ""
    private = {variable: f"helper_{digest}_{variable}" for variable in helpers & used.keys()}
    atoms = real | private
    source = Source(
        path,
        names=frozenset(real.values()),
        helpers=frozenset(private.values()),
        helper_names=frozenset(names[variable] for variable in helpers),
        notes=tuple(notes),
    )
    return atoms, source


def _unmarked_helpers(comments: Comments) -> set[int]:
    marked = comments.marked_helpers
    named = {variable: name for variable, name in comments.names.items() if variable not in marked}
    return _namesakes(named) if comments.real is None else set()


def _parse(text: str, path: Path) -> tuple[list[list[int]], dict[int, None], Comments]:
    """The clauses, the variables in them, and the comments."""
    # After the header and the last comment there are only numbers, which are read in one piece.
    last_marked_line = text.count("\n", 0, max(*map(text.rfind, "cC%"), 0))
    lines = text.split("\n", last_marked_line + 1)
    comments: list[tuple[int, str]] = []
    body: list[int] = []
    has_ended = False
    for index, line in enumerate(lines):
        if not (line := line.strip()):
            continue
        if line[0] in "cC":
            comments.append((index + 1, line[1:].lstrip()))
        elif line[0] == "%":  # SATLIB's files end with "%" and "0".
            has_ended = True
        elif not has_ended:
            body.append(index)
    if not body:
        raise InputError(f"{path}: the line 'p cnf VARIABLES CLAUSES' is missing")
    if not (header := _HEADER.fullmatch(lines[body[0]].strip())):
        blank_lines = len(list(takewhile(lambda x: not x.strip(), lines[body[0]].split("\n"))))
        raise InputError(f"{path}:{body[0] + blank_lines + 1}: expected 'p cnf VARIABLES CLAUSES'")
    variables, declared = int(header[1]), int(header[2])
    clauses = _plain_clauses("\n".join(map(lines.__getitem__, body[1:])).strip() + "\n")
    used = _variables(clauses)
    if not clauses or max(used) > variables:
        clauses = [[]]
        for index in body[1:]:
            for number, line in enumerate(lines[index].split("\n"), start=index + 1):
                _add_literals(clauses, line, variables, f"{path}:{number}")
        if clauses.pop():
            raise InputError(f"{path}: the last clause does not end with 0; is the file cut short?")
        used = _variables(clauses)
    if len(clauses) != declared:
        raise InputError(f"{path}: 'p cnf' declares {declared} clauses, not {len(clauses)}")
    return clauses, used, Comments(path, comments, variables, declared)


def _plain_clauses(text: str) -> list[list[int]]:
    from pysat.formula import CNF

    return CNF(from_string=text).clauses if _PLAIN_CLAUSES.fullmatch(text) else []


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


def _variables(clauses: list[list[int]]) -> dict[int, None]:
    """In order of first appearance."""
    return dict.fromkeys(map(abs, dict.fromkeys(chain.from_iterable(clauses))))


def _namesakes(names: dict[int, str]) -> set[int]:
    if len(set(names.values())) == len(names):
        return set()
    counts = Counter(names.values())
    return {variable for variable, name in names.items() if counts[name] > 1}
