"""`[define]` and `{ only = [...] }`. Both are spelt out when a problem is made."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

from contrastive.errors import BadValueError, InputError, listed, nearest
from contrastive.logic.configuration import Configuration
from contrastive.logic.formula import Formula, Opaque, all_of, atom, walk
from contrastive.logic.notation import Op
from contrastive.logic.sources import Loaded
from contrastive.logic.syntax import parse
from contrastive.variables.limits import rejoined

_QUOTED_OR_CHARACTER = re.compile(r'"(?:[^"\\]|\\.)*"|.', re.DOTALL)


class Only(Formula):
    """Stands for "just these atoms are true", until all the atoms of the problem are known."""

    def __init__(self, table: Mapping[object, object]) -> None:
        if "file" in table:
            raise InputError("in Python, a file's formula is contrastive.read_formula(path)")
        names = table.get("only")
        if len(table) != 1 or not isinstance(names, Iterable) or isinstance(names, str | Mapping):
            raise InputError('a table here is { file = "rules.cnf" } or { only = ["a", "b"] }')
        self.listed = list(map(_atom_name, names))
        self.true = dict.fromkeys(sorted(self.listed))
        super().__init__(Op.AND, tuple(map(atom, self.true)))


def split_names(text: str) -> list[str]:
    """Splits a list at the commas and spaces that are outside quotes and parentheses."""
    names: list[list[str]] = [[]]
    depth = 0
    for piece in _QUOTED_OR_CHARACTER.findall(text):
        if depth == 0 and (piece == "," or piece.isspace()):
            names.append([])
            continue
        if piece == "(":
            depth += 1
        elif piece == ")" and depth > 0:
            depth -= 1
        names[-1].append(piece)
    return ["".join(pieces) for pieces in names if pieces]


def _atom_name(name: object) -> str:
    if not isinstance(name, str) or not name or name.startswith(("~", "!", "¬")):
        raise InputError(f"'only' lists the names of the true atoms, but has {name!r}")
    if not name.startswith('"') and not name.isidentifier():
        return name
    return formula.name if (formula := _parsed(name)).op is Op.ATOM else name


def _parsed(name: str) -> Formula:
    try:
        return parse(name)
    except InputError:  # Such as "and", which needs no quotes here.
        return atom(name)


def definition_error(name: str, cause: object) -> BadValueError:
    return BadValueError(f"define: {name}: {cause}", f"define.{name}")


def expanded(
    formulas: Mapping[str, Formula],
    definitions: Mapping[str, Formula],
    vocabulary: Collection[str],
    keys: Collection[str],
) -> dict[str, Formula]:
    """The formulas with each defined name replaced. `keys` are those of a problem file."""
    used = set()
    for node in _outline([*formulas.values(), *definitions.values()]):
        if not _is_whole(node):
            used.add(node.name)
        elif clash := definitions.keys() & _names(node):
            cause = "'only' lists atoms, and a definition is none"
            if not isinstance(node, Only):
                owner = node.source.path if isinstance(node, Loaded) else node.name
                cause = f"{owner} has an atom of that name; give the definition another"
            raise definition_error(min(clash), cause)
    for name in definitions:
        if name in keys and name not in used:  # In TOML, a key typed below [define] lands in it.
            raise definition_error(name, "nothing uses it; move that key above [define]")
        if name in vocabulary:
            raise definition_error(name, "the vocabulary lists atoms, and a definition is none")

    def meaning(node: Formula) -> Formula | None:
        is_name = node.op is Op.ATOM and not _is_whole(node)
        return definitions.get(node.name) if is_name else None

    spelt_out = replaced([*formulas.values(), *definitions.values()], meaning)
    return dict(zip(formulas, spelt_out, strict=False))


def matched(formulas: Mapping[str, Formula]) -> dict[str, Formula]:
    """The formulas with each configuration file stated in the atoms of the other formulas."""
    nodes = _outline(formulas.values())
    others = [node for node in nodes if not isinstance(node, Configuration)]
    atoms = dict.fromkeys(name for node in others for name in _names(node))
    meanings = {id(node): node.over(atoms) for node in nodes if isinstance(node, Configuration)}
    spelt_out = replaced(list(formulas.values()), lambda node: meanings.get(id(node)))
    return dict(zip(formulas, spelt_out, strict=True))


def mend_listed_names(formulas: Mapping[str, Formula], vocabulary: Collection[str]) -> None:
    """Lets each `only` table name the atoms that a list on the command line has cut or spaced."""
    nodes = _outline(formulas.values())
    known = {name for node in nodes if not isinstance(node, Only) for name in _names(node)}
    known.update(vocabulary)
    for table in (node for node in nodes if isinstance(node, Only)):
        names = []
        for name in table.listed:
            unspaced = name.replace(", ", ",")
            names.append(unspaced if name not in known and unspaced in known else name)
        table.true = dict.fromkeys(sorted(rejoined(names, known, split_names)))


def completed(
    formulas: Mapping[str, Formula], vocabulary: Collection[str]
) -> tuple[dict[str, Formula], list[str]]:
    """The formulas with each `Only` as a conjunction over all atoms, and notes on likely typos."""
    nodes = _outline(formulas.values())
    tables = [node for node in nodes if isinstance(node, Only)]
    known = dict.fromkeys(x for node in nodes if not isinstance(node, Only) for x in _names(node))
    known.update(dict.fromkeys(sorted(vocabulary)))
    strangers = dict.fromkeys(name for table in tables for name in table.true if name not in known)
    atoms = [atom(name) for name in known | strangers]
    cases = {id(t): all_of(x if x.name in t.true else ~x for x in atoms) for t in tables}
    spelt_out = replaced(list(formulas.values()), lambda node: cases.get(id(node)))
    notes = []
    # With a file, its names are checked against those of the whole problem.
    if known and strangers and not any(isinstance(node, Loaded) for node in nodes):
        first = next(iter(strangers))
        notes.append(
            f"'only' lists {listed(list(strangers))}, which no formula mentions; "
            f"the nearest name to {first!r} is {nearest(first, known)!r}"
        )
    return dict(zip(formulas, spelt_out, strict=True)), notes


def _is_whole(node: Formula) -> bool:
    return isinstance(node, Loaded | Opaque | Only)


def _outline(formulas: Iterable[Formula]) -> list[Formula]:
    return list(walk(Formula(Op.AND, tuple(formulas)), enter=lambda node: not _is_whole(node)))


def _names(node: Formula) -> Iterable[str]:
    if isinstance(node, Loaded):
        return sorted(node.source.names)
    if isinstance(node, Only):
        return node.true
    return node.atoms() if isinstance(node, Opaque) else [node.name] * (node.op is Op.ATOM)


def replaced(roots: list[Formula], meaning: Callable[[Formula], Formula | None]) -> list[Formula]:
    """Each node that has a `meaning` gives way to it, in one pass that keeps what is shared."""
    done: dict[int, Formula] = {}
    entered: dict[int, Formula] = {}
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, is_ready = pending.pop()
        if id(node) in done:
            continue
        meant = meaning(node)
        parts = (meant,) if meant else () if _is_whole(node) else node.operands
        if is_ready or not parts:
            entered.pop(id(node), None)
            new = tuple(done[id(part)] for part in parts)
            if meant:
                done[id(node)] = new[0]
            elif all(before is after for before, after in zip(parts, new, strict=True)):
                done[id(node)] = node
            else:
                done[id(node)] = Formula(node.op, new, bound=node.bound)
        elif id(node) in entered:
            path = list(entered.values())[list(entered).index(id(node)) :]
            names = [each.name for each in path if each.op is Op.ATOM]
            shown = [*names[:8], *["..."] * (len(names) > 8), names[0]]
            raise definition_error(names[0], f"it is defined by itself: {' uses '.join(shown)}")
        else:
            entered[id(node)] = node
            pending += [(node, True), *((part, False) for part in parts)]
    return [done[id(root)] for root in roots]
