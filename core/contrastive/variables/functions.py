"""The operations on constants, with the names and meanings that DMN's language FEEL gives them.

A number is a Fraction, a list is a tuple, and None is *null*. A result is exact where a fraction of
a useful size holds it, and else has FEEL's 34 digits.
"""

import json
import math
import operator
import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from contrastive.errors import InputError, unknown
from contrastive.variables.comparisons import MIRRORED, TESTS
from contrastive.variables.dates import Day, read_day
from contrastive.variables.wording import number_text

BOOLEAN, NUMBER, STRING, DATE, LIST, NULL = "boolean", "number", "string", "date", "list", "null"
"""The *kinds*, which are the types of values."""
_KINDS = {type(None): NULL, bool: BOOLEAN, str: STRING, date: DATE, Day: DATE, tuple: LIST}
_DIGITS = Context(prec=34, Emin=-1000)
_MOST_BITS = 12_000
"""A fraction whose numerator and denominator together are longer is rounded to 34 digits."""
_LARGEST_NUMBER = 10**300
_LARGEST_SCALE = 1000
_LONGEST_TEXT = 100_000


class DivisionByZeroError(InputError):
    """A divisor is 0."""

    divisor: Any = None
    """The divisor's expression, where that is known."""


class Function(NamedTuple):
    """One form of an operation."""

    parameters: str
    """A regular expression for the kinds of its operands, each followed by a space."""
    result: str
    compute: Callable[..., Any]


def kind_of(value: Any) -> str:
    """Returns the type of a value, by its name in FEEL."""
    return next((name for kind, name in _KINDS.items() if isinstance(value, kind)), NUMBER)


def value_text(value: Any) -> str:
    """Returns a value as an expression writes it."""
    kind = kind_of(value)
    if kind == NUMBER:
        return number_text(value)
    if kind == LIST:
        return f"[{', '.join(map(value_text, value))}]"
    return str(value) if kind == DATE else json.dumps(value, ensure_ascii=False)


def applied(operation: str, *values: Any) -> Any:
    """Returns the result of an operation on constants. Raises InputError if it has none."""
    if operation == LIST:
        return values
    if operation in ("and", "or"):
        deciding = operation == "or"
        if any(value is deciding for value in values):
            return deciding
        return not deciding if all(isinstance(value, bool) for value in values) else None
    if operation in AGGREGATES and len(values) == 1 and isinstance(values[0], tuple):
        values = values[0] or (None,)
    if operation != "list contains" and any(value is None for value in values):
        is_equality = operation in TESTS and TESTS[operation] not in MIRRORED
        return TESTS[operation](*(value is None for value in values)) if is_equality else None
    function = function_for(operation, list(map(kind_of, values)), values)
    try:
        return _within_limits(function.compute(*values))
    except ZeroDivisionError:
        raise DivisionByZeroError("there is a division by zero") from None
    except ArithmeticError:
        operands = _operands_text(values)
        raise InputError(f"{operation!r} of {operands} has no value, or is too large") from None


def function_for(operation: str, kinds: Sequence[str], operands: Sequence[Any]) -> Function:
    """Returns the form of an operation that takes these kinds. Raises InputError if none does.

    The `operands` are only for the message.
    """
    if operation not in _FORMS:
        raise unknown("function", operation, FUNCTIONS)
    signature = "".join(f"{kind} " for kind in kinds)
    for function in _FORMS[operation]:
        if re.fullmatch(function.parameters, signature):
            return function
    types = " and ".join(f"a {kind}" for kind in kinds) or "nothing"
    raise InputError(f"{operation!r} does not fit {_operands_text(operands)}: it got {types}")


def _operands_text(operands: Sequence[Any]) -> str:
    """Returns some constants or expressions for a message, each cut to a readable length."""
    constant_types = (*_KINDS, Fraction)
    texts = (
        value_text(operand) if isinstance(operand, constant_types) else str(operand)
        for operand in operands
    )
    return " and ".join(text[:60] for text in texts) or "no operands"


def require_in_range(*numbers: Fraction) -> None:
    """Raises InputError for a number that is too large to go on with as a float."""
    if any(abs(number) > _LARGEST_NUMBER for number in numbers):
        raise InputError("the arithmetic comes to a number over 1e300 in size")


def _within_limits(result: Any) -> Any:
    """Returns a result, rounded if it is a very long fraction. Raises if it is too large."""
    kind = kind_of(result)
    if kind == STRING and len(result) > _LONGEST_TEXT:
        raise InputError(f"a text has over {_LONGEST_TEXT:,} characters")
    if kind != NUMBER:
        return result
    number = Fraction(result)
    require_in_range(number)
    return number if _bits(number) <= _MOST_BITS else Fraction(_rounded(number))


def _bits(number: Fraction) -> int:
    """Returns how many binary digits a fraction is written with."""
    return number.numerator.bit_length() + number.denominator.bit_length()


def _rounded(number: Fraction) -> Decimal:
    """Returns a number to 34 digits."""
    return _DIGITS.divide(number.numerator, number.denominator)


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    """Returns a power: exactly if the exponent is whole and not too large, or else to 34 digits."""
    if exponent.denominator == 1 and _bits(base) * abs(exponent) <= _MOST_BITS:
        return base**exponent.numerator
    power = _DIGITS.power(_rounded(base), _rounded(exponent))
    if abs(power) > _LARGEST_NUMBER:
        raise OverflowError
    return Fraction(power)


def _square_root(number: Fraction) -> Fraction:
    """Returns a square root: exactly if it is a fraction, or else to 34 digits."""
    root = Fraction(math.isqrt(abs(number.numerator)), math.isqrt(number.denominator))
    return root if root * root == number else Fraction(_DIGITS.sqrt(_rounded(number)))


def _to_scale(rounding: Callable[[Fraction], int]) -> Callable[..., Fraction]:
    """Returns a function that rounds a number in this way, to `scale` decimals."""

    def rounded(number: Fraction, scale: Fraction = Fraction(0)) -> Fraction:
        if abs(scale) > _LARGEST_SCALE:
            raise InputError(f"a number can be rounded to at most {_LARGEST_SCALE:,} decimals")
        unit = Fraction(10) ** int(scale)
        return rounding(number * unit) / unit

    return rounded


def _substring(text: str, start: Fraction, length: Fraction | None = None) -> str:
    """Returns a part of a text, whose first character is at 1 and whose last is at -1."""
    position = int(start)
    if position == 0 or position < -len(text) or (length is not None and length < 0):
        raise InputError(f"the text {value_text(text[:60])} has no such substring")
    rest = text[position - 1 :] if position > 0 else text[position:]
    return rest if length is None else rest[: int(length)]


def _text_before(text: str, match: str) -> str:
    """Returns what stands before the first match, or "" if there is none."""
    return text[: max(text.find(match), 0)]


def _text_after(text: str, match: str) -> str:
    """Returns what stands after the first match, or "" if there is none."""
    return text[text.index(match) + len(match) :] if match in text else ""


def _days_later(start: date, days: Fraction) -> date:
    """Returns the date that lies some whole days after another."""
    if days.denominator != 1:
        raise InputError(f"a date moves by whole days, and not by {value_text(days)}")
    return start + timedelta(days=int(days))


def _date_of(year: Fraction, month: Fraction, day: Fraction) -> date:
    """Returns the date with these parts. Raises InputError if it does not exist."""
    return read_day(f"{str(year).zfill(4)}-{str(month).zfill(2)}-{str(day).zfill(2)}").date


def _list_contains(items: tuple[Any, ...], wanted: Any) -> bool:
    """Whether a list has a value. True is not 1, although Python takes them to be equal."""
    return any(item == wanted and kind_of(item) == kind_of(wanted) for item in items)


def _comparison(sign: str) -> list[Function]:
    """Returns the forms of a comparison. Truth values and lists have no order."""
    kinds = "number|string|date" if TESTS[sign] in MIRRORED else r"\w+"
    return [Function(rf"({kinds}) \1 ", BOOLEAN, TESTS[sign])]


AGGREGATES = ("min", "max", "sum", "mean")
"""The functions that take either several values or one list of them."""
FUNCTIONS: dict[str, list[Function]] = {
    "not": [Function("boolean ", BOOLEAN, operator.not_)],
    "abs": [Function("number ", NUMBER, abs)],
    "min": [
        Function(f"({kind} )+", kind, lambda *values: min(values))
        for kind in (NUMBER, DATE, STRING)
    ],
    "max": [
        Function(f"({kind} )+", kind, lambda *values: max(values))
        for kind in (NUMBER, DATE, STRING)
    ],
    "sum": [Function("(number )+", NUMBER, lambda *numbers: sum(numbers))],
    "mean": [Function("(number )+", NUMBER, lambda *numbers: sum(numbers) / len(numbers))],
    "decimal": [Function("number number ", NUMBER, _to_scale(round))],  # A tie goes to even.
    "floor": [Function("(number ){1,2}", NUMBER, _to_scale(math.floor))],
    "ceiling": [Function("(number ){1,2}", NUMBER, _to_scale(math.ceil))],
    "modulo": [Function("number number ", NUMBER, operator.mod)],
    "sqrt": [Function("number ", NUMBER, _square_root)],
    "upper case": [Function("string ", STRING, str.upper)],
    "lower case": [Function("string ", STRING, str.lower)],
    "string length": [Function("string ", NUMBER, len)],
    "substring": [Function("string (number ){1,2}", STRING, _substring)],
    "substring before": [Function("string string ", STRING, _text_before)],
    "substring after": [Function("string string ", STRING, _text_after)],
    "contains": [Function("string string ", BOOLEAN, operator.contains)],
    "starts with": [Function("string string ", BOOLEAN, str.startswith)],
    "ends with": [Function("string string ", BOOLEAN, str.endswith)],
    "count": [Function("list ", NUMBER, len)],
    "list contains": [Function(r"list \w+ ", BOOLEAN, _list_contains)],
    "date": [
        Function("string ", DATE, lambda text: read_day(text).date),
        Function("(number ){3}", DATE, _date_of),
        Function("date ", DATE, lambda same: same),
    ],
    "year": [Function("date ", NUMBER, operator.attrgetter("year"))],
    "month": [Function("date ", NUMBER, operator.attrgetter("month"))],
    "day": [Function("date ", NUMBER, operator.attrgetter("day"))],
    "string": [
        Function("string ", STRING, str),
        Function("(number|boolean|date) ", STRING, value_text),
    ],
}
"""The forms of each function, by its name. `matches` is absent: a pattern can take for ever."""
_FORMS: dict[str, list[Function]] = {
    **FUNCTIONS,
    **{sign: _comparison(sign) for sign in TESTS},
    "+": [
        Function("number number ", NUMBER, operator.add),
        Function("string string ", STRING, operator.add),
        Function("date number ", DATE, _days_later),
        Function("number date ", DATE, lambda days, start: _days_later(start, days)),
    ],
    "-": [
        Function("number number ", NUMBER, operator.sub),
        Function("date date ", NUMBER, lambda end, start: (end - start).days),
        Function("date number ", DATE, lambda start, days: _days_later(start, -days)),
    ],
    "*": [Function("number number ", NUMBER, operator.mul)],
    "/": [Function("number number ", NUMBER, operator.truediv)],
    "**": [Function("number number ", NUMBER, _power)],
    "neg": [Function("number ", NUMBER, operator.neg)],
}
