"""Expands the shorthands of a problem into plain formulas, when the problem is made.

`[define]` gives names to formulas. `{ only = [...] }` lists the true atoms of a case, and makes all
others false. A configuration file does the same in a tool's own format.
"""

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
        """The names as they were given."""
        self.true = dict.fromkeys(sorted(self.listed))
        """The true atoms, as an ordered set."""
        super().__init__(Op.AND, tuple(map(atom, self.true)))


_INDIVISIBLE = (Loaded, Opaque, Only)
"""The nodes inside which no shorthand is looked for."""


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
    """Returns the atom that an item of an `only` list names, without any quotes."""
    if not isinstance(name, str) or not name or name.startswith(("~", "!", "¬")):
        raise InputError(f"'only' lists the names of the true atoms, but has {name!r}")
    if not name.startswith('"') and not name.isidentifier():
        return name
    try:
        formula = parse(name)
    except InputError:  # Such as "and", which needs no quotes here.
        return name
    return formula.name if formula.op is Op.ATOM else name


def definition_error(name: str, cause: object) -> BadValueError:
    """Returns the error for one entry of `[define]`."""
    return BadValueError(f"define: {name}: {cause}", f"define.{name}")


def expand_definitions(
    formulas: Mapping[str, Formula],
    definitions: Mapping[str, Formula],
    vocabulary: Collection[str],
    keys: Collection[str],
) -> dict[str, Formula]:
    """Returns the formulas with each defined name replaced by its definition.

    Raises BadValueError if a definition is circular or clashes with an atom. `keys` are those of a
    problem file, to recognise one that is misplaced.
    """
    used = set()
    for node in _outline([*formulas.values(), *definitions.values()]):
        if not isinstance(node, _INDIVISIBLE):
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
        is_name = node.op is Op.ATOM and not isinstance(node, _INDIVISIBLE)
        return definitions.get(node.name) if is_name else None

    spelt_out = _replace_nodes([*formulas.values(), *definitions.values()], meaning)
    return dict(zip(formulas, spelt_out, strict=False))


def match_configurations(formulas: Mapping[str, Formula]) -> dict[str, Formula]:
    """Returns the formulas with each configuration file stated in the atoms of the others."""
    nodes = _outline(formulas.values())
    atoms = _names_outside(nodes, Configuration)
    meanings = {id(node): node.over(atoms) for node in nodes if isinstance(node, Configuration)}
    return substituted(formulas, meanings)


def mend_listed_names(formulas: Mapping[str, Formula], vocabulary: Collection[str]) -> None:
    """Restores the names in `only` tables that a command line has split or given spaces."""
    nodes = _outline(formulas.values())
    atoms = {*_names_outside(nodes, Only), *vocabulary}
    for table in (node for node in nodes if isinstance(node, Only)):
        names = []
        for name in table.listed:
            unspaced = name.replace(", ", ",")
            names.append(unspaced if name not in atoms and unspaced in atoms else name)
        table.true = dict.fromkeys(sorted(rejoined(names, atoms, split_names)))


def expand_only_tables(
    formulas: Mapping[str, Formula], vocabulary: Collection[str]
) -> tuple[dict[str, Formula], list[str]]:
    """Returns the formulas with each `Only` as a conjunction of all atoms, and notes on typos."""
    nodes = _outline(formulas.values())
    tables = [node for node in nodes if isinstance(node, Only)]
    mentioned = _names_outside(nodes, Only) | dict.fromkeys(sorted(vocabulary))
    unmentioned = dict.fromkeys(
        name for table in tables for name in table.true if name not in mentioned
    )
    atoms = [atom(name) for name in mentioned | unmentioned]
    cases = {
        id(table): all_of(node if node.name in table.true else ~node for node in atoms)
        for table in tables
    }
    notes = []
    # With a file, its names are checked against those of the whole problem.
    if mentioned and unmentioned and not any(isinstance(node, Loaded) for node in nodes):
        first = next(iter(unmentioned))
        notes.append(
            f"'only' lists {listed(list(unmentioned))}, which no formula mentions; "
            f"the nearest name to {first!r} is {nearest(first, mentioned)!r}"
        )
    return substituted(formulas, cases), notes


def substituted(
    formulas: Mapping[str, Formula], meanings: Mapping[int, Formula]
) -> dict[str, Formula]:
    """Returns the formulas with some nodes replaced. `meanings` is keyed by their `id`."""
    roots = _replace_nodes(list(formulas.values()), lambda node: meanings.get(id(node)))
    return dict(zip(formulas, roots, strict=True))


def _names_outside(nodes: list[Formula], excluded: type[Formula]) -> dict[str, None]:
    """Returns the atoms of all nodes but those of one type, as an ordered set."""
    return dict.fromkeys(
        name for node in nodes if not isinstance(node, excluded) for name in _names(node)
    )


def _outline(formulas: Iterable[Formula]) -> list[Formula]:
    """Returns the formulas' nodes, without those inside an indivisible one."""
    return list(
        walk(
            Formula(Op.AND, tuple(formulas)), enter=lambda node: not isinstance(node, _INDIVISIBLE)
        )
    )


def _names(node: Formula) -> Iterable[str]:
    """Returns the atoms that a node of the outline stands for."""
    if isinstance(node, Loaded):
        return sorted(node.source.names)
    if isinstance(node, Only):
        return node.true
    if isinstance(node, Opaque):
        return node.atoms()
    return [node.name] if node.op is Op.ATOM else []


def _replace_nodes(
    roots: list[Formula], meaning: Callable[[Formula], Formula | None]
) -> list[Formula]:
    """Returns the roots with each node that has a `meaning` replaced by it, recursively.

    One depth-first pass keeps shared nodes shared. Raises BadValueError on a cycle.
    """
    results: dict[int, Formula] = {}
    ancestors: dict[int, Formula] = {}
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, is_ready = pending.pop()
        if id(node) in results:
            continue
        replacement = meaning(node)
        operands = () if isinstance(node, _INDIVISIBLE) else node.operands
        parts = (replacement,) if replacement else operands
        if is_ready or not parts:
            ancestors.pop(id(node), None)
            new_parts = tuple(results[id(part)] for part in parts)
            if replacement:
                results[id(node)] = new_parts[0]
            elif all(before is after for before, after in zip(parts, new_parts, strict=True)):
                results[id(node)] = node
            else:
                results[id(node)] = Formula(node.op, new_parts, bound=node.bound)
        elif id(node) in ancestors:
            cycle = list(ancestors.values())[list(ancestors).index(id(node)) :]
            names = [ancestor.name for ancestor in cycle if ancestor.op is Op.ATOM]
            shown = [*names[:8], "...", names[0]] if len(names) > 8 else [*names, names[0]]
            raise definition_error(names[0], f"it is defined by itself: {' uses '.join(shown)}")
        else:
            ancestors[id(node)] = node
            pending += [(node, True), *((part, False) for part in parts)]
    return [results[id(root)] for root in roots]
