"""Reads our own text format: variables, rules that all hold, and decisions.

For example:

    var age: integer 0..120
    let years_left = 67 - age
    adult: licence -> age >= 18
    decide status:
        age < 18 => Declined
        otherwise => Approved
    assert no_minors: age < 18 -> status != Approved

A `Rulebook` has the variables, rules and decision tables of a file.

A *flag* is a Boolean variable.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from contrastive.errors import InputError
from contrastive.extension.hooks import Reader, hookimpl
from contrastive.logic.formula import TRUE
from contrastive.rules import OTHERWISE, Decision, Policy, Row, Rule, Rulebook, with_policy
from contrastive.textfiles import at_line, read_text
from contrastive.variables import declared, is_number, refuse_lookalikes, unquoted, word_value

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED}?)|#.*")
# The possessive `*+` and `++` never give characters back, so a long line takes linear time.
_NAME = rf"{_QUOTED}|\w(?: *+[\w.\-])*+"
_HEAD = re.compile(rf"\s*+(?:(var|decide)\s++)?({_NAME})\s*+:")
"""The start of a line up to its colon: the keyword, if any, and the name."""
_ASSERTION = re.compile(rf"\s*+assert\s++({_NAME})\s*+:")
"""The start of an assertion, up to its colon. Elsewhere `assert` is a name like any other."""
_UNNAMED_ASSERTION = re.compile(r"\s*+assert\s++(?!(?i:and|or|xor|in|not\s++in)\b)[\w(~\"][^:]*+")
_LET = re.compile(rf"\s*+let\s++(?!(?i:and|or|xor|not)\s)({_NAME})\s*+=(?![=>])")
"""The start of a named expression, up to its `=`."""
_ROW = re.compile(rf'((?:{_QUOTED}|[^"])*)(?<!<)=>(.*)')
"""A rule of a decision: the condition, and the outcome after `=>`."""
_OUTPUT_NAME = re.compile(rf"\s*+(?:(?!if\s.*\sthen\s)({_NAME})\s*+=\s*+)?")
"""The start of one item of an outcome, with the output's name if it has one."""
_PLAIN_VALUE = re.compile(rf'{_QUOTED}|[^,"=]++')
_END_OF_ITEM = re.compile(r"\s*+(?:,|$)")
_COMPOUND_VALUE = re.compile(
    rf"[^,]*?\b(?:(?:min|max|abs|if)\s*\(|if\s.*\sthen\s)|{_QUOTED}\s*[-+*/]"
)
"""The start of an expression that may hold commas, quotes or a `=`."""
_ARITHMETIC = re.compile(r"[*+/]| - ")
_LIKE_OTHERWISE = (OTHERWISE, "else", "default")
_EXPECTED_OUTCOME = "expected an outcome such as Approved, or status = Approved, rate = 3"


@hookimpl
def contrastive_readers() -> list[Reader]:
    """Registers the reader, as a third party's plugin would."""
    return [Reader.of_rules((".formula", ".rules", ".txt"), read_rulebook, gives_way=True)]


def read_rulebook(path: Path) -> Rulebook:
    """Returns the file's rulebook. A variable may be declared below its first use."""
    lines = enumerate(read_text(path).split("\n"), start=1)
    texts = [(number, _QUOTED_OR_COMMENT.sub(r"\1", line).rstrip()) for number, line in lines]
    book, pending = Rulebook(path), []
    for number, text in texts:
        if (head := _HEAD.match(text)) and head[1] == "var":
            with at_line(path, number):
                book.declare(declared(unquoted(head[2]), text[head.end() :]), number)
        elif text:
            pending.append((number, text))
    if not pending:
        raise InputError(f"{path} has no formula; for no rule at all, write 'true'")
    pending.reverse()
    while pending:
        number, text = pending.pop()
        book.line = number
        if (head := _HEAD.match(text)) and head[1]:
            rows = []
            while pending and _indent(pending[-1][1]) > _indent(text):
                rows.append(pending.pop())
            decision = _decision(book, unquoted(head[2]), number, rows)
            with at_line(path, number):
                book.decide(_under_policy(decision, text[head.end() :]))
        elif head := _ASSERTION.match(text):
            padded = " " * head.end() + text[head.end() :]  # So that errors give the right column.
            book.assertions.append(Rule(TRUE, book.file, number, padded, unquoted(head[1])))
        elif (head := _LET.match(text)) and not book.knows(head[0].strip(" \t=")):
            with at_line(path, number):
                _add_let(book, unquoted(head[1]), " " * head.end() + text[head.end() :])
        else:
            with at_line(path, number):
                _add_rule(book, text, number)
    book.line = None
    _refuse_misplaced_names(book)
    return book


def _add_rule(book: Rulebook, text: str, line: int) -> None:
    """Adds the rule on a line, which may start with its name."""
    name, body = _split_name(text)
    try:
        formula = book.parse(body)
    except InputError:
        if _UNNAMED_ASSERTION.fullmatch(text):
            raise InputError("an assertion needs a name, as in `assert NAME: FORMULA`") from None
        raise
    book.add(formula, line, body.strip(), name)


def _add_let(book: Rulebook, name: str, text: str) -> None:
    """Adds a named expression. Its errors are raised here, even if no rule uses it."""
    if book.knows(name) or name in book.lets:
        raise InputError(f"`let {name}` needs a name of its own, and goes above its first use")
    expression = book.syntax.open_arithmetic.parse(text)
    if name in expression.names:
        raise InputError(f"`let {name}` uses itself")
    book.syntax.open_arithmetic.declare_new_names(expression)
    scratch = book.apart()  # So that an unused `let` leaves no atoms in the book.
    scratch._consulted = {}
    scratch.syntax.arithmetic.term(expression)
    book.let(name, expression)


def _indent(text: str) -> int:
    """Returns the number of columns by which a line is indented."""
    expanded = text.expandtabs(4)
    return len(expanded) - len(expanded.lstrip())


def _split_name(text: str) -> tuple[str, str]:
    """Returns a rule's name and its body, padded so that errors give the right column."""
    if head := _HEAD.match(text):
        return unquoted(head[2]), " " * head.end() + text[head.end() :]
    return "", text


def _decision(book: Rulebook, name: str, line: int, texts: list[tuple[int, str]]) -> Decision:
    """Returns the decision whose rules are these numbered lines."""
    if not texts:
        raise InputError(f"{book.file}:{line}: the decision has no rule; indent them below it")
    rules: list[Rule] = []
    words_by_output: dict[str, list[str]] = {}
    for number, text in texts:
        book.line = number
        with at_line(book.path, number):
            label, rest = _split_name(text)
            parts = _ROW.fullmatch(rest)
            if not parts:
                raise InputError("expected CONDITION => OUTCOME")
            if rules and rules[-1].is_catch_all:
                raise InputError("this rule comes after 'otherwise', so it can never match")
            rules.append(_row_rule(book, parts[1], number, label))
            words = _outcome_words(book, parts[2], name)
            if words_by_output and words.keys() != words_by_output.keys():
                raise InputError(f"expected a value for each of {', '.join(words_by_output)}")
            for output, word in words.items():
                words_by_output.setdefault(output, []).append(word)
    with at_line(book.path, line):
        for output, output_words in words_by_output.items():
            # Here a code has quotes, so 2.5 and 2.50 are just two spellings of one number.
            spellings = {word_value(word): word for word in output_words if is_number(word)}
            others = [word for word in output_words if not is_number(word)]
            refuse_lookalikes(output, [*spellings.values(), *others])
    rows = _rows(book, rules, list(words_by_output.values()))
    return Decision(name, tuple(words_by_output), rows, line=line)


def _under_policy(decision: Decision, text: str) -> Decision:
    """Returns the decision under the hit policy that follows its colon, or else under `first`."""
    if not text:
        return decision
    if "=>" in text:
        raise InputError("the rules of a decision go on the lines below it")
    rows = [row for row in decision.rows if row.rule.text != OTHERWISE]
    fallbacks = decision.rows[len(rows) :]
    if fallbacks and text.strip().lower() != Policy.FIRST:  # It applies only if no other row does.
        if len(fallbacks) > 1:
            raise InputError(
                "under this hit policy, the outcome of 'otherwise' can have no branches"
            )
        decision = replace(decision, rows=rows, default=fallbacks[0])
    return with_policy(decision, text)


def _rows(book: Rulebook, rules: list[Rule], columns: list[list[str]]) -> list[Row]:
    """Returns a decision's rows, given for each output its word in each rule."""
    computed = [book.syntax.computed_words(words) for words in columns]
    rows: list[Row] = []
    for rule, *words in zip(rules, *columns, strict=True):
        book.line = rule.line
        with at_line(book.path, rule.line):
            outcome = tuple(
                _outcome_value(book, word, word in computed_words)
                for word, computed_words in zip(words, computed, strict=True)
            )
            rows.extend(book.syntax.branches(Row(rule, outcome)))
    return rows


def _outcome_value(book: Rulebook, word: str, is_computed: bool) -> Any:
    """Returns the value or the expression that one word of an outcome stands for."""
    operands = [] if word.startswith('"') else _ARITHMETIC.split(word)
    operands = [operand.strip(" ()") for operand in operands]
    names_number = any(operand in book.axes or operand in book.lets for operand in operands)
    if _PLAIN_VALUE.fullmatch(word) and not is_computed and not names_number:
        return word_value(word)
    try:
        return book.syntax.arithmetic.parse(word)
    except InputError as error:
        raise InputError(f"in the outcome, which needs quotes if it is a text: {error}") from None


def _row_rule(book: Rulebook, condition: str, line: int, label: str) -> Rule:
    """Returns the rule for the text before a `=>`."""
    text = condition.strip()
    if text == OTHERWISE:
        return Rule(TRUE, book.file, line, text, label or text, is_catch_all=True)
    if text.lower() in _LIKE_OTHERWISE and not book.knows(text):
        raise InputError(f"write 'otherwise' for {text!r}, or declare the flag")
    return Rule(book.parse(condition), book.file, line, text, label)


def _outcome_words(book: Rulebook, text: str, decision_name: str) -> dict[str, str]:
    """Returns each output's value as it is written after a `=>`."""
    words: dict[str, str] = {}
    position = 0
    while position < len(text) or not words:
        head = _OUTPUT_NAME.match(text, position)
        output = unquoted(head[1] if head and head[1] else decision_name)
        start = head.end() if head else position
        end = _value_end(book, text, start)
        separator = _END_OF_ITEM.match(text, end)
        if end == start or not separator or output in words:
            raise InputError(_EXPECTED_OUTCOME)
        words[output] = text[start:end].strip()
        position = separator.end()
    return words


def _value_end(book: Rulebook, text: str, start: int) -> int:
    """Returns where the value or the expression ends that starts at this place of an outcome."""
    plain = _PLAIN_VALUE.match(text, start)
    is_open = plain is not None and plain[0].count("(") > plain[0].count(")")
    is_whole = plain is not None and not is_open and _END_OF_ITEM.match(text, plain.end())
    if not is_whole and _COMPOUND_VALUE.match(text, start):
        return book.syntax.arithmetic.expression_at(text, start)[1]
    return plain.end() if plain else start


def _refuse_misplaced_names(book: Rulebook) -> None:
    """Raises InputError for slips that would otherwise read as new flags.

    Those are a decision's row without its indent, a value without its variable, and a decision that
    is used above its own lines.
    """
    outcomes = {
        value
        for decision in book.decisions.values()
        for outcome in decision.outcomes
        for value in outcome
    }
    for rule in book.rules:
        row = _ROW.fullmatch(rule.text) if book.decisions else None
        if row and (row[1].strip() == OTHERWISE or unquoted(row[2].strip()) in outcomes):
            raise InputError(f"{rule.place}: this looks like a decision's rule; indent it")
    undeclared = book.undeclared
    for name, axis in book.axes.items():
        if values := undeclared.intersection(axis.variable.categories or ()):
            value = min(values)
            raise InputError(
                f"{book.file}: {value!r} stands alone, but is a value of {name}; write "
                f"`{name} = {value}`, or declare `var {value}: flag`"
            )
    if early := book.flags.keys() & book.decisions.keys():
        raise InputError(f"{book.file}: the decision {min(early)!r} is used above its own lines")
