"""The decision requirements diagram: a file's decisions and input data, and who requires whom."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from contrastive import InputError, unknown
from contrastive.variables import QUOTED
from contrastive_formats.dmn.data_types import DataType, DataTypes, name_of, single_spaced
from contrastive_formats.dmn.names import DOTTED_NAME
from contrastive_formats.xml_files import Element

FEEL = "FEEL"
"""What `Diagram.language_of` calls every version of DMN's own language."""
BOXED_TAGS = (
    *("decisionTable", "literalExpression", "context", "invocation", "functionDefinition"),
    *("list", "conditional", "relation", "filter", "for", "some", "every"),
)
"""The elements that hold logic, which DMN calls *boxed expressions*."""
_DROOLS = re.compile(r"\b(?:kie|kiegroup|kogito|drools)\b", re.IGNORECASE)


class Diagram:
    """The decisions, input data and types of one file, and the requirements between decisions.

    A decision is its XML element here, so one that cannot be read does not hinder another.
    """

    def __init__(self, path: Path, root: Element) -> None:
        self.path = path
        self.types = DataTypes(root)
        self.decisions = root.all("decision")
        self.knowledge_models = {
            name: model
            for model in root.all("businessKnowledgeModel")
            for name in variable_names(model)
        }
        """The functions that the file defines, under each of their names."""
        self.services = root.all("decisionService")
        self.names = self._unique_names()
        """The name by which answers call each decision."""
        self.input_data: dict[str, DataType] = {}
        """The type of each input that the file declares, under each of its names."""
        for element in root.all("inputData"):
            data_type = self.types.of(element.first("variable"))
            self.input_data |= dict.fromkeys(variable_names(element), data_type)
        self.has_requirements = any(
            decision.all("informationRequirement") for decision in self.decisions
        )
        """Whether the file states what any decision requires."""
        self._language = root.attributes.get("expressionLanguage") or FEEL
        """The language of the cells that do not name their own."""
        self._namespace = root.attributes.get("namespace", "")
        exporter = root.attributes.get("exporter", "")
        self.is_camunda = "camunda" in f"{self._namespace} {exporter}".lower()
        """Whether the file is written for Camunda's engine, which departs from the standard."""
        self.is_drools = _DROOLS.search(f"{self._namespace} {exporter}") is not None
        """Whether the file comes from an editor of Drools/KIE."""
        self._by_id = {decision.attributes.get("id"): decision for decision in self.decisions}
        self._by_alias = {
            alias: decision for decision in self.decisions for alias in aliases(decision)
        }
        self._by_alias |= {name: decision for decision, name in self.names.items()}
        self._root = root

    @cached_property
    def declared_names(self) -> frozenset[str]:
        """The names of the file's inputs, fields, decisions, outputs, functions and parameters."""
        names = {*self.input_data, *self._by_alias, *self.knowledge_models}
        pending = self._root.all("itemDefinition", "decision", "businessKnowledgeModel")
        while pending:
            element = pending.pop()
            if element.tag in ("itemComponent", "output", "variable", "formalParameter"):
                names.add(name_of(element))
            if element.tag != "rule":
                pending += element.children
        return frozenset(names - {""})

    @cached_property
    def column_heads(self) -> set[str]:
        """What heads the input columns of the decisions that are tables."""
        return {head for decision in self.decisions for head in input_expressions(decision)}

    @cached_property
    def mentioned_names(self) -> set[str]:
        """The words of all expressions and cells. Any may be an input that nothing declares."""
        names: set[str] = set()
        pending = list(self.decisions)
        while pending:
            element = pending.pop()
            if element.tag == "text":
                names.update(DOTTED_NAME.findall(re.sub(QUOTED, " ", element.text)))
            elif element.tag != "annotationEntry":
                pending += element.children
        return names

    def language_of(self, expression: Element) -> str:
        """Returns FEEL, or the name of the script language in which an expression is written."""
        language = expression.attributes.get("expressionLanguage") or self._language
        return FEEL if "feel" in language.lower() else language

    def _unique_names(self) -> dict[Element, str]:
        """Returns each decision's name or, where two share a name, its id."""
        uses = Counter(map(name_of, self.decisions))
        by_name: dict[str, Element] = {}
        for decision in self.decisions:
            name = name_of(decision)
            if not name or uses[name] > 1:
                name = decision.attributes.get("id", "")
            if not name or name in by_name:
                raise self.error(decision, "the decision needs a name or an id of its own")
            by_name[name] = decision
        return {decision: name for name, decision in by_name.items()}

    def error(self, element: Element, message: str) -> InputError:
        """Returns the error for something at the element's line."""
        return InputError(f"{self.path}:{element.line}: {message}")

    def decision(self, name: str) -> Element:
        """Returns the decision that a user calls by its name or its id."""
        namesakes = [decision for decision in self.decisions if name_of(decision) == name]
        if len(namesakes) > 1 and name not in self._by_id:
            ids = ", ".join(self.names[decision] for decision in namesakes)
            raise InputError(f"{self.path} has several decisions named {name!r}; choose from {ids}")
        if name not in self._by_alias:
            raise unknown("decision", name, self.names.values())
        return self._by_alias[name]

    def required_by(self, decision: Element) -> list[Element]:
        """Returns the decisions that this one requires directly, in the order of the file."""
        if not self.has_requirements and not self.is_camunda:
            return self._named_in_columns(decision)
        required = []
        for requirement in decision.all("informationRequirement"):
            for reference in requirement.all("requiredDecision"):
                href = reference.attributes.get("href", "")
                namespace, _, decision_id = href.rpartition("#")
                if namespace not in ("", self._namespace) or decision_id not in self._by_id:
                    cause = f"requires the decision {href!r}, which is not in this file"
                    raise self.error(reference, f"{self.names[decision]!r} {cause}")
                required.append(self._by_id[decision_id])
        return list(dict.fromkeys(required))

    def _named_in_columns(self, decision: Element) -> list[Element]:
        """Returns the decisions that the columns name, for a file that draws no requirements.

        DMN forbids input data to share a decision's name, so such a column can mean nothing else.
        """
        required = []
        for expression in input_expressions(decision):
            for name in (expression, expression.rpartition(".")[0]):
                if name in self._by_alias and name not in self.input_data:
                    required.append(self._by_alias[name])
        return [other for other in dict.fromkeys(required) if other is not decision]

    def in_order(self, decisions: Iterable[Element]) -> list[Element]:
        """Returns these decisions and all that they need, in the order that an engine runs them.

        That is depth first, each after those that it requires. Raises InputError for a cycle.
        """
        finished: dict[Element, None] = {}
        for start in decisions:
            # The path from the start, with the requirements that each decision has yet to visit.
            chain = {start: iter(self.required_by(start))}
            while chain:
                decision = next(reversed(chain))
                required = next(chain[decision], None)
                if required is None:
                    finished[decision] = None
                    del chain[decision]
                elif required in chain:
                    names = " -> ".join(self.names[link] for link in (*chain, required))
                    raise self.error(required, f"the decisions need each other: {names}")
                elif required not in finished:
                    chain[required] = iter(self.required_by(required))
        return list(finished)

    def final_decisions(self) -> list[Element]:
        """Returns the decisions that no other requires."""
        required: set[Element] = set()
        for decision in self.decisions:
            # A broken requirement is reported when its decision is asked about.
            with suppress(InputError):
                required.update(self.required_by(decision))
        return [decision for decision in self.decisions if decision not in required]


def variable_names(element: Element) -> list[str]:
    """Returns the names by which an expression may call a decision or input data."""
    names = [name_of(element), *map(name_of, element.all("variable"))]
    return [name for name in dict.fromkeys(names) if name]


def aliases(decision: Element) -> list[str]:
    """Returns the names of a decision, and its id, by which Camunda 8 calls it."""
    names = [*variable_names(decision), decision.attributes.get("id", "")]
    return [name for name in dict.fromkeys(names) if name]


def input_expressions(decision: Element) -> list[str]:
    """Returns what heads each input column of a decision, which is nothing unless it is a table."""
    tables = decision.all("decisionTable")
    return [input_expression(column) for table in tables for column in table.all("input")]


def input_expression(column: Element) -> str:
    """Returns a column's expression or else the `inputVariable` that Camunda then tests."""
    return single_spaced(column.text_at("inputExpression", "text") or input_variable(column))


def input_variable(column: Element) -> str:
    """Returns the name that Camunda's cells use for a column's value, or "" if it states none."""
    attributes = column.attributes.items()
    return next((value for key, value in attributes if key.endswith(" inputVariable")), "")
