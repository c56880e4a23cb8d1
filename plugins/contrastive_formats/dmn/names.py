"""Finds where a name ends in FEEL text.

A name may hold spaces, signs and keywords, so only the declared names tell `Pre-bureau risk` from a
subtraction, and `Years in job` from a test.
"""

import re
from functools import lru_cache

from contrastive.variables import QUOTED

_PLAIN_NAME = re.compile(r"[^\W\d][\w ']*")
_OPERATOR_WORD = re.compile(r"\b(?:and|or|not|in|between|if|instance of)\b|^(?:true|false|null)$")
_KEYWORDS = frozenset(
    {"and", "or", "not", "in", "between", "instance", "if", "then", "else", "true", "false", "null"}
    | {"for", "return", "some", "every", "satisfies", "function"}
)
_ESCAPED_NAME = re.compile(r"`([^`]+)`")
"""Camunda 8 puts a name with spaces or signs in backticks."""
_SIGNS = re.compile(r"[-+*/<>=!()]+")
DOTTED_NAME = re.compile(r"[^\W\d][\w.]*")
"""What may be a name, in text that is not parsed, such as a script."""
_BUILT_IN_NAMES = ("date and time", "years and months duration", "days and time duration")


def path_of(text: str, declared: frozenset[str]) -> str | None:
    """Returns the dotted name that is the whole text, or None if the text is more than a name."""
    if text in declared or _is_path(text) or _is_path(with_backticks(text, declared)):
        return _ESCAPED_NAME.sub(r"\1", text)
    return None


def _is_path(text: str) -> bool:
    """Whether the text is names with dots between them, each plain or in backticks."""
    parts = _ESCAPED_NAME.sub("name", text).split(".")
    return all(
        _PLAIN_NAME.fullmatch(part) and part == part.strip() and not _OPERATOR_WORD.search(part)
        for part in parts
    )


@lru_cache(maxsize=64)
def spelling_expressions(declared: frozenset[str]) -> frozenset[str]:
    """Returns the names that are also expressions over other names, as `debt/income` may be."""

    def is_operand(text: str) -> bool:
        first_part = text.partition(".")[0].strip()
        return not first_part or first_part.isdigit() or first_part in declared

    with_signs = filter(_SIGNS.search, declared)
    return frozenset(name for name in with_signs if all(map(is_operand, _SIGNS.split(name))))


def with_backticks(text: str, declared: frozenset[str]) -> str:
    """Returns the text with backticks around each declared name that holds a sign or a keyword."""

    def escaped(match: re.Match[str]) -> str:
        name = " ".join((match["name"] or "").split())
        is_plain = _PLAIN_NAME.fullmatch(name) and _KEYWORDS.isdisjoint(name.split())
        return f"`{name}`" if name and not is_plain else match[0]

    return _names_pattern(declared).sub(escaped, text)


@lru_cache(maxsize=64)
def _names_pattern(declared: frozenset[str]) -> re.Pattern[str]:
    """Returns the pattern of a quoted text or else, in the group `name`, of the longest name."""
    names = [name for name in declared - _KEYWORDS if any(map(str.isalpha, name))]
    longest_first = sorted([*names, *_BUILT_IN_NAMES], key=len, reverse=True)
    choices = "|".join(r"\s+".join(map(re.escape, name.split())) for name in longest_first)
    return re.compile(rf"(?<!\w)(?:{QUOTED}|`[^`]+`|(?P<name>{choices})(?!\w))")
