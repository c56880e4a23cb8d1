"""The operators of formulas, and how operators and the names of atoms are written."""

import json
import unicodedata
from enum import StrEnum


class Op(StrEnum):
    """The kind of a formula's node. A connective's value is its usual spelling."""

    ATOM = "atom"
    NOT = "~"
    AND = "&"
    XOR = "^"
    OR = "|"
    IMPLIES = "->"
    IFF = "<->"
    ATLEAST = "atleast"
    ATMOST = "atmost"
    EXACTLY = "exactly"
    OPAQUE = "opaque"


COUNTING = frozenset({Op.ATLEAST, Op.ATMOST, Op.EXACTLY})
"""The operators that take a number, as in `atleast(2, a, b, c)`."""
_SPELLINGS = {
    Op.NOT: "~ ! - ¬ − not",
    Op.AND: "& && ∧ and",
    Op.XOR: "^ ⊕ xor",
    Op.OR: "| || ∨ or",
    Op.IMPLIES: "-> => →",
    Op.IFF: "<-> <=> ↔",
}
OPERATORS = {word: op for op, words in _SPELLINGS.items() for word in words.split()}
"""The operator that each spelling stands for."""
BINDING = {Op.IFF: 1, Op.IMPLIES: 2, Op.OR: 3, Op.XOR: 4, Op.AND: 5, Op.NOT: 6}
"""The precedence of each operator. A higher one binds tighter."""
CONSTANTS = {"true": True, "⊤": True, "false": False, "⊥": False}
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def show_name(name: str) -> str:
    """Returns an atom's name as a formula spells it, in quotes if it has to be."""
    needs_no_quotes = (
        name.isidentifier()
        and name.lower() not in OPERATORS
        and name.lower() not in CONSTANTS
        and unicodedata.is_normalized("NFC", name)
    )
    return name if needs_no_quotes else _quoted(name)
