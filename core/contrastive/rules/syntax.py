"""Parses formulas about one rulebook's variables, outputs and `let`s.

A comparison of a variable with a value is read at once. Anything more goes to `rules.arithmetic`,
which is imported only then.
"""

import operator
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from contrastive.errors import InputError, listed, nearest
from contrastive.logic.formula import Formula, walk
from contrastive.logic.notation import Op
from contrastive.rules.book_protocol import Book
from contrastive.rules.decisions import Row
from contrastive.variables.codes import is_number
from contrastive.variables.comparisons import Comparisons, NotPlainError, Test
from contrastive.variables.expressions import Expression
from contrastive.variables.variable import Variable

if TYPE_CHECKING:
    from contrastive.rules.arithmetic import Arithmetic, OpenArithmetic

_ANY_ARITHMETIC = re.compile(r"[-+*/(−×÷]|^if\s")
_CHOICE = re.compile(r"if\s.*\sthen\s.*\selse\s|if\s*\(")
_PRODUCT = re.compile(r"[\w)] ?\* ?[\w(]")
_CLEAR_ARITHMETIC = re.compile(r"[*×÷]|\b(?:min|max|abs|if)\s*\(|^if\s.*\sthen\s")
"""What hardly any text has that also spells an expression."""
_LIKELY_ARITHMETIC = re.compile(rf"{_CLEAR_ARITHMETIC.pattern}|\+|^-|\s[-−/]\s|[0-9]/|/[0-9]")
"""Without spaces, a hyphen or a slash between names is more often part of a text."""


class RulesSyntax(Comparisons):
    """Parses formulas whose comparisons are about one rulebook's variables and outputs."""

    def __init__(self, book: Book) -> None:
        names = [*book.axes, *book.outputs, *book.lets, *book._declared_flags]
        super().__init__(name for name in names if name not in book.computed)
        self._book, self._comparisons = book, list[Formula]()
        self.is_in_file = True
        """Whether the text is a rule of the file, whose author can declare another variable."""

    @cached_property
    def arithmetic(self) -> "Arithmetic":
        """The reader of expressions."""
        from contrastive.rules.arithmetic import Arithmetic

        return Arithmetic(self._operand_names(), self._book, self)

    @cached_property
    def open_arithmetic(self) -> "OpenArithmetic":
        """The reader of expressions that may bring in new names."""
        from contrastive.rules.arithmetic import OpenArithmetic

        return OpenArithmetic(self._operand_names(), self._book, self)

    def _operand_names(self) -> set[str]:
        """Returns the names that expressions may read, which include undeclared flags."""
        return self._names | (self._book.flags.keys() - self._book.computed.keys())

    def subject(self, name: str) -> Variable:
        """Returns the variable that a comparison names, if its values are plain ones."""
        if name in self._book.lets:
            raise NotPlainError(f"{name!r} stands for an expression")
        if name in self._book.outputs:
            decision, _ = self._book.outputs[name]
            if decision.is_computed or decision.aggregation:
                raise NotPlainError(f"{name!r} is computed")
        variable = self._book.variable(name)
        if variable.is_date:
            raise NotPlainError(f"{name!r} is a date")
        return variable

    def is_flag(self, subject: Variable) -> bool:
        """Whether the variable's only values are true and false, and maybe null."""
        values = [value for value in subject.categories or () if value is not None]
        return bool(values) and all(isinstance(value, bool) for value in values)

    def compared(self, subject: Variable, test: Test, value: Any) -> Formula:
        """Returns a comparison's formula, and remembers it for `take_atoms`."""
        self._comparisons.append(self._book.compared(subject.name, test, value))
        return self._comparisons[-1]

    def calculated(self, text: str, start: int, refusal: InputError) -> tuple[Formula, int]:
        """Returns the formula of a comparison of expressions, and remembers it for `take_atoms`."""
        if self.is_in_file:
            expression, end = self.open_arithmetic.comparison_at(text, start)
            if new_numbers := self.open_arithmetic.declare_new_names(expression):
                self._know([*self._names, *new_numbers])
        else:
            expression, end = self.arithmetic.comparison_at(text, start)
        self._comparisons.append(self.arithmetic.formula(expression))
        return self._comparisons[-1], end

    def category_at(self, name: str, text: str, start: int) -> tuple[Any, int] | None:
        """Returns the text or truth value that a variable is compared with here, and its end.

        Returns None where an expression follows. Raises InputError for an unknown category.
        """
        if not self._book.knows(name):  # It is a `let`, or new.
            return None
        variable = self._book.variable(name)
        if not any(isinstance(value, str | bool) for value in variable.categories or ()):
            return None
        written = next(self._values_at(variable, text, start), None)
        if written is None or self._is_expression(variable, written, text, start):
            return None
        return self._value(variable, operator.eq, written), start + len(written)

    def meet(self, name: str, is_compared: bool) -> None:
        """Raises InputError if a name that is no declared variable is compared."""
        if is_compared:
            self._book.refuse_unused(name)
            near = nearest(name, self._names, likeness=0.6)
            if near:
                hint = f"did you mean {near!r}?"
            elif self.is_in_file or not self._names:
                hint = f"declare it, as in `var {name}: integer 0..120` or `var {name}: A | B`"
            else:
                hint = f"choose from {listed(sorted(self._names))}"
            raise InputError(f"{name!r} is compared, but is not a declared variable; {hint}")

    def take_atoms(self, formula: Formula) -> list[str]:
        """Returns the atoms outside the comparisons just parsed, and forgets those comparisons."""
        comparisons, self._comparisons = {id(node): node for node in self._comparisons}, []
        nodes = walk(formula, enter=lambda node: id(node) not in comparisons)
        return [node.name for node in nodes if node.op is Op.ATOM and id(node) not in comparisons]

    def computed_words(self, words: Collection[str]) -> set[str]:
        """Returns which of the words that one output has in its rules are expressions.

        An outcome needs no quotes, so `income` or `debt/income` may be a text, such as a reason to
        decline. Such a word is an expression only if the output has no texts, and has a number or
        some word that is more clearly arithmetic.
        """
        others = {word for word in words if not is_number(word)}
        candidates = {
            word for word in others if word in self._names or _ANY_ARITHMETIC.search(word)
        }
        formulas = {word for word in candidates if self._reads_a_number(word)}
        has_texts = bool(others - candidates - {"null"})
        has_numbers = len(others) < len(set(words))
        is_likely = any(map(_LIKELY_ARITHMETIC.search, formulas))
        if formulas and not has_texts and (is_likely or has_numbers):
            return others
        return set(filter(_CLEAR_ARITHMETIC.search, formulas))

    def branches(self, row: Row) -> Iterable[Row]:
        """Returns the rows for one whose outcome may hold expressions, as `Arithmetic` has them."""
        is_computed = any(isinstance(value, Expression) for value in row.outcome)
        return self.arithmetic.branches(row) if is_computed else [row]

    def _reads_a_number(self, word: str) -> bool:
        """Returns whether a word spells an expression with a name that is no text and no flag.

        So does a product with a misspelt name, which is then refused, and does not pass for a text.
        """
        if _CHOICE.match(word):  # Its test may read any variable.
            return any(name in word for name in self._operand_names())
        is_product = _PRODUCT.search(word) is not None
        if not is_product and not any(name in word for name in self._names):
            return False
        try:
            names = self.arithmetic.parse(word).names
        except InputError:
            parts = re.findall(r"\w+", word) if is_product else []
            names = tuple(nearest(part, self._names, likeness=0.8) for part in parts)
        return any(map(self._is_number, filter(None, names)))

    def _is_number(self, name: str) -> bool:
        """Returns whether a name is a `let`, or a variable or an output that can be a number."""
        categories = None if name in self._book.lets else self._book.variable(name).categories
        return categories is None or not all(isinstance(value, str | bool) for value in categories)
