"""A hash of a formula that does not depend on how its conjunctions are ordered or stored."""

from collections.abc import Iterable
from hashlib import sha256

from contrastive.logic.clauses import ClauseList
from contrastive.logic.formula import Formula, walk
from contrastive.logic.notation import Op
from contrastive.logic.terms import Term

_AND, _OR, _NOT, _ATOM = Op.AND, Op.OR, Op.NOT, Op.ATOM  # Looking up a member of an enum is slow.


def digest_of(formula: Formula) -> str:
    """Returns a hash of the set of a formula's conjuncts. The formula must have no opaque part."""
    keys: dict[int, str] = {}
    conjuncts: set[str] = set()
    for part in walk(formula, lambda node: node.op is _AND and not node.is_compact):
        if part.is_compact:
            conjuncts.update(_compact_keys(part))
        elif part.op is not _AND:
            for node in walk(part, lambda node: id(node) not in keys):
                if id(node) not in keys:
                    keys[id(node)] = _key(node, [keys[id(operand)] for operand in node.operands])
            conjuncts.add(keys[id(part)])
    return hashed(sorted(conjuncts))


def hashed(texts: Iterable[str]) -> str:
    """Returns the SHA-256 of a sequence of texts, in hexadecimal."""
    return sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()


def _key(node: Formula, operands: list[str]) -> str:
    """Returns a text that identifies a node, given those of its operands.

    Literals and their clauses are spelt out, which is quicker than to hash each.
    """
    if node.op is _ATOM:
        return f"+{node.name!r}"
    if node.op is _NOT and node.operands[0].op is _ATOM:
        return f"-{node.operands[0].name!r}"
    if node.op is _OR and all(key[:1] in ("+", "-") for key in operands):
        return _clause_key(operands)
    return hashed([node.op, str(node.bound), *operands])


def _clause_key(literals: list[str]) -> str:
    """Returns the key of a clause. A unit clause has that of its literal."""
    return literals[0] if len(literals) == 1 else f"({''.join(literals)})"


def _compact_keys(formula: Formula) -> Iterable[str]:
    """Returns what `_key` would give for each conjunct of a compact formula, without nodes."""
    if isinstance(formula, Term):
        return (f"+{name!r}" if positive else f"-{name!r}" for name, positive in formula.literals)
    assert isinstance(formula, ClauseList)
    atoms = formula.atoms()
    # Indexed by literal: negative numbers count from the end.
    keys = ["", *(f"+{name!r}" for name in atoms), *(f"-{name!r}" for name in reversed(atoms))]
    clauses = formula.numbered({name: number for number, name in enumerate(atoms, start=1)})
    return (_clause_key([keys[literal] for literal in clause]) for clause in clauses)
