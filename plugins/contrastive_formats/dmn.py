"""Decision tables in DMN 1.1 to 1.5, which may feed each other."""

import math
import operator
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from contrastive import TRUE, InputError, unknown
from contrastive.rules import Decision, Policy, Row, Rule, Rulebook
from contrastive.textfiles import at_line
from contrastive.variables import Variable
from contrastive_formats import feel
from contrastive_formats.grids import Grid, Line
from contrastive_formats.xml_files import Element

_POLICIES = {
    "UNIQUE": Policy.UNIQUE,
    "ANY": Policy.ANY,
    "FIRST": Policy.FIRST,
    "PRIORITY": Policy.FIRST,
}
_NAME = re.compile(r"[^\W\d][\w ']*(?:\.[^\W\d][\w ']*)*")
_KEYWORD = re.compile(r"\b(?:and|or|not|in|between|if|instance of)\b")
_WHOLE, _NUMBERS = ("integer", "long", "int"), ("number", "double", "decimal", "float")


def read_dmn(path: Path, root: Element) -> Rulebook:
    if not root.all("decision"):
        raise InputError(f"{path} has no decision")
    model = _Model(path, root)
    for name, tables in model.by_input.items():
        model.declare(name, tables)
    for table in model.in_order():
        model.book.decide(table.decision())
    return model.book


class _Table:
    def __init__(self, model: "_Model", element: Element) -> None:
        self.model, self.element, path = model, element, model.book.path
        self.name = element.attributes.get("name") or element.attributes.get("id", "")
        variable = (element.first("variable") or element).attributes.get("name")
        self.aliases = list(filter(None, [self.name, variable, element.attributes.get("id")]))
        with at_line(path, element.line):
            if (table := element.first("decisionTable")) is None:
                raise InputError(
                    f"{self.name!r} is no decision table, and only those are supported"
                )
        with at_line(path, table.line):
            self.policy = table.attributes.get("hitPolicy", "UNIQUE")
            if self.policy not in _POLICIES:
                raise InputError(
                    f"the hit policy {self.policy} gives a list of outcomes, which is not "
                    f"supported; choose from {', '.join(_POLICIES)}"
                )
            if not table.all("output") or not table.all("rule"):
                raise InputError(f"{self.name!r} needs an output and a rule")
        self.table, self.inputs, self.outputs = table, table.all("input"), table.all("output")
        self.output_names = tuple(x.attributes.get("name") or self.name for x in self.outputs)

    def read(self) -> None:
        names = [self.model.name_of(column, self) for column in self.inputs]
        lines = [self._line(*each) for each in enumerate(self.table.all("rule"), start=1)]
        self.grid = Grid(self.model.book, names, lines, self.model.names, takes_words=False)

    def _line(self, number: int, rule: Element) -> Line:
        tests, entries = rule.all("inputEntry"), rule.all("outputEntry")
        with at_line(self.model.book.path, rule.line):
            if (len(tests), len(entries)) != (len(self.inputs), len(self.outputs)):
                raise InputError("the rule needs one entry for each input and each output")
            outcome = tuple(_value(each.text_at("text")) for each in entries)
        name = rule.attributes.get("label") or f"rule {number}"
        return Line(rule.line, name, [each.text_at("text") for each in tests], outcome)

    def decision(self) -> Decision:
        book, rows, default = self.model.book, self.grid.rows(), None
        with at_line(book.path, self.table.line):
            values = tuple(_value(x.text_at("defaultOutputEntry", "text")) for x in self.outputs)
            if any(value is not None for value in values):
                default = Row(
                    Rule(TRUE, book.file, self.outputs[0].line, "otherwise", "default"), values
                )
            orders = list(map(self._listed, self.outputs))
            if self.policy == "PRIORITY" and not any(orders):
                raise InputError("the hit policy PRIORITY needs a list of output values")
        ranks = {row.outcome: self._rank(row, orders) for row in rows}
        if self.policy == "PRIORITY":
            rows.sort(key=lambda row: ranks[row.outcome])
        return Decision(self.name, self.output_names, rows, _POLICIES[self.policy], default)

    def _listed(self, output: Element) -> list[Any]:
        """The values that an output may have, the first in priority first."""
        typed = self.model.kind_of(output.attributes.get("typeRef", ""))[1]
        cell = feel.cell_of(output.text_at("outputValues", "text") or typed, (), False)
        is_list = all(test is operator.eq for test, _ in cell.comparisons) and not cell.is_negated
        return [value for _, value in cell.comparisons] * is_list

    def _rank(self, row: Row, orders: list[list[Any]]) -> list[int]:
        pairs = [(x, order) for x, order in zip(row.outcome, orders, strict=True) if order]
        for value, order in pairs:
            if value is not None and value not in order:
                raise InputError(f"{row.rule.place}: {unknown('outcome', value, order)}")
        return [[*order, None].index(value) for value, order in pairs]


class _Model:
    def __init__(self, path: Path, root: Element) -> None:
        self.book = Rulebook(path)
        self._types = {x.attributes.get("name"): x for x in root.all("itemDefinition")}
        self._data = {
            each.attributes.get("name", ""): (each.first("variable") or each).attributes.get(
                "typeRef", ""
            )
            for each in root.all("inputData")
        }
        self.tables = [_Table(self, each) for each in root.all("decision")]
        self._outputs: dict[str, tuple[_Table, str]] = {}
        """By each name that another table may call it, the table and its own name."""
        for table in self.tables:
            for output in table.output_names:
                own = f"{table.name}.{output}" if table.output_names[1:] else table.name
                others = [output, *(f"{alias}.{output}" for alias in table.aliases)]
                others += [] if table.output_names[1:] else table.aliases
                names = [own, *(name for name in others if name not in self._data)]
                self._outputs = dict.fromkeys(names, (table, own)) | self._outputs
        texts = (
            x.text_at("inputExpression", "text") for table in self.tables for x in table.inputs
        )
        self.names = {*self._data, *self._outputs, *texts}
        self.by_input: dict[str, list[tuple[_Table, Element]]] = {}
        for table in self.tables:
            table.read()
            for name, element in zip(table.grid.inputs, table.inputs, strict=True):
                if self._source(name, table) is None:
                    self.by_input.setdefault(name, []).append((table, element))

    def _source(self, name: str, asking: _Table) -> _Table | None:
        table = self._outputs.get(name, (None,))[0]
        return None if table is asking else table

    def name_of(self, column: Element, asking: _Table) -> str:
        text = " ".join(column.text_at("inputExpression", "text").split())
        if (
            text not in self._data
            and text not in self._outputs
            and (not _NAME.fullmatch(text) or _KEYWORD.search(text))
        ):
            raise InputError(
                f"{self.book.file}:{column.line}: the input {text!r} is not a plain name; "
                "arithmetic and functions are not supported"
            )
        return self._outputs[text][1] if self._source(text, asking) else text

    def in_order(self) -> list[_Table]:
        needs = {
            x: list(filter(None, (self._source(name, x) for name in x.grid.inputs)))
            for x in self.tables
        }
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            names = " -> ".join(table.name for table in error.args[1])
            raise InputError(f"{self.book.file}: the decisions need each other: {names}") from None

    def kind_of(self, type_name: str, path: list[str] | None = None) -> tuple[str, str]:
        """The built-in type behind a type or a part of it, and the values that it allows."""
        allowed, parts = "", list(path or ())
        item = self._types.get(type_name := type_name.rpartition(":")[2])
        for _ in range(len(self._types) + len(parts)):
            if item is None:
                break
            if parts and (own := item.all("itemComponent")):
                part = parts.pop(0)
                item = next((each for each in own if each.attributes.get("name") == part), None)
                continue
            allowed = (
                allowed
                or item.text_at("allowedValues", "text")
                or item.text_at("typeConstraint", "text")
            )
            item = self._types.get(type_name := item.text_at("typeRef").rpartition(":")[2])
        return type_name.lower(), allowed

    def declare(self, name: str, columns: list[tuple[_Table, Element]]) -> None:
        head, *parts = [name] if name in self._data else name.split(".")
        stated = (x.first("inputExpression") or x for _, x in columns)
        kinds = [self.kind_of(each.attributes.get("typeRef", "")) for each in stated]
        kinds.append(self.kind_of(self._data.get(head, ""), parts))
        texts = [
            *(x.text_at("inputValues", "text") for _, x in columns),
            *(text for _, text in kinds),
        ]
        line, text = columns[0][1].line, next(filter(None, texts), "")
        with at_line(self.book.path, line):
            allowed = feel.cell_of(text, self.names, takes_words=False)
            cells = [cell for table, _ in columns for cell in table.grid.cells_of(name)]
            variable = _variable(name, {kind for kind, _ in kinds}, allowed, cells)
            self.book.declare(variable)
            if allowed.comparisons and (variable.categories is None or variable.is_open):
                self.book.add(
                    feel.condition(self.book, name, allowed), line, feel.condition_text(name, text)
                )


def _variable(name: str, kinds: set[str], allowed: feel.Cell, cells: list[feel.Cell]) -> Variable:
    variable = feel.inferred(name, [allowed, *cells])
    if "boolean" in kinds or variable.is_flag:
        return Variable.flag(name)
    comparisons = [] if allowed.is_negated else allowed.comparisons
    if comparisons and all(test is operator.eq for test, _ in comparisons):
        return Variable(name, tuple(dict.fromkeys(value for _, value in comparisons)))
    if variable.categories is not None and kinds.isdisjoint(_WHOLE + _NUMBERS):
        return variable
    ends = comparisons if len(allowed.options) == 1 else []
    low = max((x for test, x in ends if test in (operator.ge, operator.gt)), default=-math.inf)
    high = min((x for test, x in ends if test in (operator.le, operator.lt)), default=math.inf)
    return Variable(name, None, not kinds.isdisjoint(_WHOLE), low, high)


def _value(text: str) -> Any:
    return None if text in ("", "-", "null") else feel.value_of(text, takes_words=False)
