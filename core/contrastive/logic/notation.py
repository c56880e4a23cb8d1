"""The operators, and how they and names are written."""

import json
import unicodedata
from enum import StrEnum


class Op(StrEnum):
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
_SPELLINGS = {
    Op.NOT: "~ ! - ¬ − not",
    Op.AND: "& && ∧ and",
    Op.XOR: "^ ⊕ xor",
    Op.OR: "| || ∨ or",
    Op.IMPLIES: "-> => →",
    Op.IFF: "<-> <=> ↔",
}
OPERATORS = {word: op for op, words in _SPELLINGS.items() for word in words.split()}
BINDING = {Op.IFF: 1, Op.IMPLIES: 2, Op.OR: 3, Op.XOR: 4, Op.AND: 5, Op.NOT: 6}
CONSTANTS = {"true": True, "⊤": True, "false": False, "⊥": False}
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def show_name(name: str) -> str:
    """An atom's name, quoted if it has to be."""
    bare = (
        name.isidentifier()
        and name.lower() not in OPERATORS
        and name.lower() not in CONSTANTS
        and unicodedata.is_normalized("NFC", name)
    )
    return name if bare else _quoted(name)
