"""The reader of our own text: variables, rules that all hold, and decisions."""

import re
from pathlib import Path
from typing import Any

from contrastive.errors import InputError
from contrastive.extension.hooks import Reader, hookimpl
from contrastive.logic.formula import TRUE
from contrastive.rules import Decision, Row, Rule, Rulebook
from contrastive.textfiles import at_line, read_text
from contrastive.variables import number_of, unquoted
from contrastive.variables.variable import declared

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED}?)|#.*")
_NAME = rf"{_QUOTED}|\w[\w.\- ]*?"
_HEAD = re.compile(rf"\s*(?:(var|decide)\s+)?({_NAME})\s*:")
_ROW = re.compile(rf'((?:{_QUOTED}|[^"])*)(?<!<)=>(.*)')
_OUTPUT = re.compile(rf'\s*(?:({_NAME})\s*=\s*)?({_QUOTED}|[^,"=]+?)\s*(?:,|$)')


@hookimpl
def contrastive_readers() -> list[Reader]:
    return [Reader.of_rules((".formula", ".rules", ".txt"), read_rulebook, gives_way=True)]


def read_rulebook(path: Path) -> Rulebook:
    lines = enumerate(read_text(path).split("\n"), start=1)
    texts = [(number, _QUOTED_OR_COMMENT.sub(r"\1", line).rstrip()) for number, line in lines]
    book, pending = Rulebook(path), []
    for number, text in texts:
        if (head := _HEAD.match(text)) and head[1] == "var":
            with at_line(path, number):
                book.declare(declared(unquoted(head[2]), text[head.end() :]))
        elif text:
            pending.append((number, text))
    if not pending:
        raise InputError(f"{path} has no formula; for no rule at all, write 'true'")
    pending.reverse()
    while pending:
        number, text = pending.pop()
        if (head := _HEAD.match(text)) and head[1]:
            rows = []
            while pending and _indent(pending[-1][1]) > _indent(text):
                rows.append(pending.pop())
            decision = _decision(book, unquoted(head[2]), number, rows)
            with at_line(path, number):
                if text[head.end() :]:
                    raise InputError("the rules of a decision go on the lines below it")
                book.decide(decision)
        else:
            with at_line(path, number):
                name, body = _named(text)
                book.add(book.parse(body), number, body.strip(), name)
    _refuse_strays(book)
    return book


def _indent(text: str) -> int:
    return len(wide := text.expandtabs(4)) - len(wide.lstrip())


def _named(text: str) -> tuple[str, str]:
    """The name, and the rest with its columns where they were."""
    if head := _HEAD.match(text):
        return unquoted(head[2]), " " * head.end() + text[head.end() :]
    return "", text


def _decision(book: Rulebook, name: str, line: int, texts: list[tuple[int, str]]) -> Decision:
    if not texts:
        raise InputError(f"{book.file}:{line}: the decision has no rule; indent them below it")
    rows: list[Row] = []
    outputs: list[str] = []
    for number, text in texts:
        with at_line(book.path, number):
            label, rest = _named(text)
            if not (found := _ROW.fullmatch(rest)):
                raise InputError("expected CONDITION => OUTCOME")
            if rows and rows[-1].rule.text == "otherwise":
                raise InputError("this rule comes after 'otherwise', so it can never match")
            if found[1].strip() in ("else", "default") and not book.knows(found[1].strip()):
                raise InputError(f"write 'otherwise' for {found[1].strip()!r}, or declare the flag")
            values = _outcome(book, found[2], name)
            if values.keys() != set(outputs := outputs or list(values)):
                raise InputError(f"expected a value for each of {', '.join(outputs)}")
            is_last = (shown := found[1].strip()) == "otherwise"
            condition = TRUE if is_last else book.parse(found[1])
            rule = Rule(condition, book.file, number, shown, label or shown * is_last)
            rows.append(Row(rule, tuple(map(values.__getitem__, outputs))))
    return Decision(name, tuple(outputs), rows)


def _outcome(book: Rulebook, text: str, name: str) -> dict[str, Any]:
    found = list(_OUTPUT.finditer(text))
    for word in (each[2] for each in found if each[2][0] != '"'):
        if any(part.strip(" ()") in book.axes for part in re.split(r"[*+/]| - ", word)):
            raise InputError(f"an outcome is a plain value; quote {word!r} if it is a text")
    values = {unquoted(each[1] or name): _value(each[2]) for each in found}
    if "".join(each[0] for each in found) != text or not 0 < len(found) == len(values):
        raise InputError("expected an outcome such as Approved, or status = Approved, rate = 3")
    return values


def _value(word: str) -> Any:
    if (number := number_of(word)) is not None:
        return number
    return {"true": True, "false": False}.get(word, unquoted(word))


def _refuse_strays(book: Rulebook) -> None:
    """A row that lost its indent, or a value that lost its variable, would read as a new flag."""
    outcomes = {x for each in book.decisions.values() for values in each.outcomes for x in values}
    for rule in book.rules if book.decisions else ():
        found = _ROW.fullmatch(rule.text)
        if found and (found[1].strip() == "otherwise" or unquoted(found[2].strip()) in outcomes):
            raise InputError(f"{rule.place}: this looks like a decision's rule; indent it")
    undeclared = book.undeclared
    for name, axis in book.axes.items():
        for value in undeclared.intersection(axis.variable.categories or ()):
            raise InputError(
                f"{book.file}: {value!r} stands alone, but is a value of {name}; write "
                f"`{name} = {value}`, or declare `var {value}: flag`"
            )
    for name in book.flags.keys() & book.decisions.keys():
        raise InputError(f"{book.file}: the decision {name!r} is used above its own lines")
