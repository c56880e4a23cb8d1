"""Parses the text form of formulas, so that `parse(str(formula)) == formula`."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Formula, atom, counted_formula
from contrastive.logic.notation import BINDING, CONSTANTS, COUNTING, OPERATORS, Op

_CHAINED = frozenset({Op.AND, Op.XOR, Op.OR})
"""A run of one of these operators becomes a single node."""
_TOKEN = re.compile(
    r"""(?P<count>(?i:atleast|atmost|exactly))\s*\(\s*(?P<bound>[0-9]{1,18}(?!\w))?
      | (?P<quoted>"(?:[^"\\\n]|\\.)*")
      | (?P<word>(?:\w|[^\x00-\x7f\s¬−∧⊕∨→↔⊤⊥])+)
      | <-> | <=> | -> | => | && | \|\| | \S""",
    re.VERBOSE,
)


Operand = Callable[[str, int], tuple[Formula, int] | None]
"""A caller's reader of custom operands. Given a text and a position, it returns the operand that
starts there and the position of its end, or None to leave the place to the parser."""


def parse(text: str, operand: Operand | None = None) -> Formula:
    """Returns the formula that a text spells, in linear time.

    Raises InputError for a syntax error, with the line and a caret.
    """
    return _Parser(text).formula(operand)


@dataclass(slots=True)
class _Pending:
    """An operator, a count or a bracket (`op` is None) that waits for its last operand."""

    op: Op | None
    position: int
    operands: list[Formula] = field(default_factory=list)
    bound: int = 0


class _Parser:
    """An operator-precedence parser with an explicit stack, so that depth costs no recursion."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.stack: list[_Pending] = []
        self.atoms: dict[str, Formula] = {}
        self.negations: dict[str, Formula] = {}

    def formula(self, custom_operand: Operand | None) -> Formula:
        """Returns the formula of the whole text."""
        current: Formula | None = None  # The operand just read, or None if one is expected.
        position = 0
        while token := _TOKEN.search(self.text, position):
            position = token.end()
            if current is not None:
                current = self.after_operand(current, token)
            elif custom_operand and (custom := custom_operand(self.text, token.start())):
                current, position = custom
            else:
                current = self.operand(token)
        if current is None:
            self.fail("expected a formula", len(self.text.rstrip()))
        current = self.reduce(current, 0)
        if self.stack:
            self.fail("this '(' is never closed", self.text.index("(", self.stack[-1].position))
        return current

    def operand(self, token: re.Match[str]) -> Formula | None:
        """Reads a token where an operand is expected. Returns it, or None after `(` or `~`."""
        word = token[0]
        if word in self.atoms:
            return self.atoms[word]
        if token["count"]:
            if not token["bound"]:
                self.fail(f"expected a whole number, as in {token['count']}(2, a, b)", token.end())
            self.stack.append(
                _Pending(Op(token["count"].lower()), token.start(), bound=int(token["bound"]))
            )
            return TRUE  # Stands in for the number, so that a comma or a bracket comes next.
        if word == "(" or OPERATORS.get(word.lower()) is Op.NOT:
            self.stack.append(_Pending(None if word == "(" else Op.NOT, token.start()))
            return None
        if word.lower() in CONSTANTS:
            return TRUE if CONSTANTS[word.lower()] else FALSE
        self.atoms[word] = atom(self.name(token))
        return self.atoms[word]

    def name(self, token: re.Match[str]) -> str:
        """Returns the atom's name that a token spells, quoted or bare."""
        word = token[0]
        if token["quoted"]:
            try:
                return str(json.loads(word, strict=False))
            except ValueError:
                self.fail(r"bad escape in a quoted name; write a backslash as \\", token.start())
        if word == '"':
            self.fail("this quote is never closed", token.start())
        if not token["word"] or word.lower() in OPERATORS:
            self.fail(f"expected a formula, found {word!r}", token.start())
        if not word.isidentifier():
            self.fail(f"{word!r} is not a name; put it in straight double quotes", token.start())
        return unicodedata.normalize("NFC", word)

    def after_operand(self, current: Formula, token: re.Match[str]) -> Formula | None:
        """Reads the token after the operand `current`.

        Returns the larger operand that a `)` completes, or None if another operand is expected.
        """
        word = token[0]
        if word in (")", ","):
            return self.end_operand(self.reduce(current, 0), token)
        op = OPERATORS.get(word.lower())
        if op is None or op is Op.NOT:
            hint = "a name with spaces or signs goes in double quotes"
            self.fail(f"expected an operator, found {word!r}; {hint}", token.start())
        top = self.stack[-1] if self.stack else None
        if top and top.op in COUNTING and not top.operands:
            self.fail("expected ',' after the number", token.start())
        current = self.reduce(current, 0 if op is Op.IFF else BINDING[op])
        if op in _CHAINED and self.stack and self.stack[-1].op is op:
            self.stack[-1].operands.append(current)
        else:
            self.stack.append(_Pending(op, token.start(), [current]))
        return None

    def end_operand(self, current: Formula, token: re.Match[str]) -> Formula | None:
        """Reads a `,` or `)` after `current`. Returns the formula that a `)` closes, else None."""
        if token[0] == ",":
            if not self.stack or self.stack[-1].op is None:
                self.fail("expected an operator, found ','; join formulas with '&'", token.start())
            self.stack[-1].operands.append(current)
            return None
        if not self.stack:
            self.fail("this ')' closes nothing", token.start())
        opened = self.stack.pop()
        if opened.op is None:
            return current
        operands = (*opened.operands, current)[1:]  # The first only stands in for the bound.
        try:
            return counted_formula(opened.op, operands, opened.bound)
        except InputError as error:
            self.fail(str(error), opened.position)

    def reduce(self, current: Formula, binding: int) -> Formula:
        """Returns `current` under the pending operators that bind tighter than `binding`."""
        while self.stack and (op := self.stack[-1].op) and BINDING.get(op, 0) > binding:
            operands = (*self.stack.pop().operands, current)
            if op is Op.NOT and current.op is Op.ATOM:  # Shared literals make later walks short.
                if current.name not in self.negations:
                    self.negations[current.name] = ~current
                current = self.negations[current.name]
            else:
                current = Formula(op, operands)
        return current

    def fail(self, cause: str, position: int) -> NoReturn:
        """Raises InputError for a syntax error at this position."""
        raise syntax_error(cause, self.text, position)


def syntax_error(cause: str, text: str, position: int) -> InputError:
    """Returns an error with the cause, the line around `position` and a caret under it."""
    from rich.cells import cell_len

    before = text[:position].rpartition("\n")[2]
    after = text[position:].partition("\n")[0].rstrip()
    place = f"column {len(before) + 1}"
    if "\n" in text.strip():
        line = text.count("\n", 0, position) + 1
        place = f"line {line}, {place}"
    before = (before if len(before) <= 44 else "..." + before[-41:]).replace("\t", " ")
    after = after if len(after) <= 30 else after[:27] + "..."
    caret = " " * cell_len(before) + "^"
    return InputError(f"{cause} ({place} of the formula)\n  {before}{after}\n  {caret}")
