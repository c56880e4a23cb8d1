"""Reads DIMACS CNF files, as one formula or as a rule for each clause.

Comments may name the variables (`dimacs_comments.py`), and mark some as helpers: auxiliary
variables of the encoding, which no explanation may mention.

A `Rulebook` has the variables, rules and decision tables of a file.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import chain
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
    """Registers the reader, as a third party's plugin would."""
    return [Reader(suffixes=(".cnf", ".dimacs"), read=read_dimacs, read_rules=read_clauses)]


def read_dimacs(path: Path) -> Formula:
    """Returns the file's formula. Variable 7 is `x7`, unless a comment `c 7 NAME` names it."""
    text = read_text(path)
    clauses, used, comments = _parse(text, path)
    atoms, source = _name_variables(path, text, used, comments)
    helpers = _unmarked_helpers(comments)
    resolved = eliminate(clauses, helpers) if helpers else None
    if resolved is not None:
        clauses, used = resolved, _used_variables(resolved)
        source = replace(source, helpers=source.helpers.intersection(map(atoms.get, used)))
    return from_clauses({variable: atoms[variable] for variable in used}, clauses, source)


def read_clauses(path: Path) -> Rulebook:
    """Returns a rulebook in which each clause is a rule, on the line where it begins."""
    text, book = read_text(path), Rulebook(path)
    clauses, used, comments = _parse(text, path)
    atoms, source = _name_variables(path, text, used, comments)
    flag_numbers = {variable: book.flag(name) for variable, name in atoms.items()}
    flag_numbers |= {-variable: -number for variable, number in flag_numbers.items()}
    book.helpers = set(source.helpers)
    for clause, line in zip(clauses, _first_lines(text), strict=False):
        book.add([list(map(flag_numbers.__getitem__, clause))], line)
    return book


def _first_lines(text: str) -> Iterator[int]:
    """Yields the number of the line on which each clause begins."""
    is_inside_clause = False
    for number, line in enumerate(text.split("\n"), start=1):
        if (words := line.split()) and words[0][0] not in "cCpP%":
            for word in words:
                if not is_inside_clause:
                    yield number
                is_inside_clause = bool(word.strip("+-0"))


def _name_variables(
    path: Path, text: str, used: dict[int, None], comments: Comments
) -> tuple[dict[int, str], Source]:
    """Returns the atom of each variable, and a record of the file's names and helpers.

    Raises InputError if two variables that are no helpers have one name.
    """
    unnamed = sorted(used.keys() - comments.names.keys())
    names = {variable: f"x{variable}" for variable in unnamed} | comments.names
    helpers, notes = comments.marked_helpers, comments.notes
    if comments.real is not None:
        helpers = helpers | (names.keys() - comments.real)
    elif namesakes := _unmarked_helpers(comments):
        shared_names = listed(sorted({names[variable] for variable in namesakes}))
        notes.append(f"{path}: variables that share a name ({shared_names}) are taken for helpers")
        helpers = helpers | namesakes
    real_names = {variable: name for variable, name in names.items() if variable not in helpers}
    if clash := _sharing_a_name(real_names):
        name = real_names[min(clash)]
        first, second, *_ = sorted(variable for variable in clash if real_names[variable] == name)
        raise InputError(f"{path}: variables {first} and {second} are both named {name!r}")
    # The digest keeps the helpers of different files apart.
    digest = sha256(text.encode()).hexdigest()[:12] if helpers else ""
    helper_atoms = {variable: f"helper_{digest}_{variable}" for variable in helpers & used.keys()}
    source = Source(
        path,
        names=frozenset(real_names.values()),
        helpers=frozenset(helper_atoms.values()),
        helper_names=frozenset(names[variable] for variable in helpers),
        notes=tuple(notes),
    )
    return real_names | helper_atoms, source


def _unmarked_helpers(comments: Comments) -> set[int]:
    """Returns the variables that share a name, unless the file lists its real variables."""
    marked = comments.marked_helpers
    named = {variable: name for variable, name in comments.names.items() if variable not in marked}
    return _sharing_a_name(named) if comments.real is None else set()


def _parse(text: str, path: Path) -> tuple[list[list[int]], dict[int, None], Comments]:
    """Returns the clauses, the variables in them, and the comments, or raises InputError."""
    # After the header and the last comment there are only numbers, which are read in one piece.
    last_marked_line = text.count("\n", 0, max(*map(text.rfind, "cC%"), 0))
    lines = text.split("\n", last_marked_line + 1)
    comments: list[tuple[int, str]] = []
    body_indices: list[int] = []
    has_ended = False
    for index, line in enumerate(lines):
        if not (line := line.strip()):
            continue
        if line[0] in "cC":
            comments.append((index + 1, line[1:].lstrip()))
        elif line[0] == "%":  # SATLIB's files end with "%" and "0".
            has_ended = True
        elif not has_ended:
            body_indices.append(index)
    if not body_indices:
        raise InputError(f"{path}: the line 'p cnf VARIABLES CLAUSES' is missing")
    if not (header := _HEADER.fullmatch(lines[body_indices[0]].strip())):
        blank_lines = re.split(r"\S", lines[body_indices[0]], maxsplit=1)[0].count("\n")
        raise InputError(
            f"{path}:{body_indices[0] + blank_lines + 1}: expected 'p cnf VARIABLES CLAUSES'"
        )
    variable_count, clause_count = int(header[1]), int(header[2])
    clauses = _plain_clauses("\n".join(map(lines.__getitem__, body_indices[1:])).strip() + "\n")
    used = _used_variables(clauses)
    if not clauses or max(used) > variable_count:
        # The slow way takes any layout, and names the line of a fault.
        clauses = [[]]
        for index in body_indices[1:]:
            for number, line in enumerate(lines[index].split("\n"), start=index + 1):
                _add_literals(clauses, line, variable_count, f"{path}:{number}")
        if clauses.pop():
            raise InputError(f"{path}: the last clause does not end with 0; is the file cut short?")
        used = _used_variables(clauses)
    if len(clauses) != clause_count:
        raise InputError(f"{path}: 'p cnf' declares {clause_count} clauses, not {len(clauses)}")
    return clauses, used, Comments(path, comments, variable_count, clause_count)


def _plain_clauses(text: str) -> list[list[int]]:
    """Returns the clauses if the text has one on each line, and otherwise none."""
    from pysat.formula import CNF

    return CNF(from_string=text).clauses if _PLAIN_CLAUSES.fullmatch(text) else []


def _add_literals(clauses: list[list[int]], line: str, variables: int, place: str) -> None:
    """Adds a line's literals to the last clause. A 0 begins a new clause."""
    for word in line.split():
        if not _LITERAL.fullmatch(word):
            raise InputError(f"{place}: expected a whole number, found {word[:40]!r}")
        if abs(literal := int(word)) > variables:
            raise InputError(f"{place}: variable {abs(literal)}, but 'p cnf' declares {variables}")
        if literal:
            clauses[-1].append(literal)
        else:
            clauses.append([])


def _used_variables(clauses: list[list[int]]) -> dict[int, None]:
    """Returns the clauses' variables as a set, in order of first appearance."""
    return dict.fromkeys(map(abs, dict.fromkeys(chain.from_iterable(clauses))))


def _sharing_a_name(names: dict[int, str]) -> set[int]:
    """Returns the variables whose name another variable has too."""
    counts = Counter(names.values())
    return {variable for variable, name in names.items() if counts[name] > 1}
