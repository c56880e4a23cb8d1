"""Builds the rulebook of a DMN file: of all its decisions, or of one and those that it requires.

A `Rulebook` has the variables, rules and decision tables of a file. A file may hold a decision that
cannot be read. The others can then still be asked about by name.

DMN (Decision Model and Notation) is an XML standard for decision tables. A decision *requires*
those whose outputs it reads. A *case* gives a value to each input.
"""

from itertools import accumulate
from pathlib import Path

from contrastive import InputError
from contrastive.rules import Rulebook
from contrastive_formats.dmn import inputs
from contrastive_formats.dmn.building import DecisionBuilder
from contrastive_formats.dmn.data_types import name_of
from contrastive_formats.dmn.diagram import Diagram, aliases, input_expressions
from contrastive_formats.dmn.fingerprints import fingerprint
from contrastive_formats.dmn.logic import Logic
from contrastive_formats.dmn.names import DOTTED_NAME
from contrastive_formats.dmn.scope import declared_prefix
from contrastive_formats.dmn.steps import needed_for
from contrastive_formats.dmn.usages import usages_of
from contrastive_formats.xml_files import Element


def read_dmn(path: Path, root: Element) -> Rulebook:
    """Returns the rulebook of a whole file, given its `root` element.

    Raises InputError if no decision can be read.
    """
    diagram = Diagram(path, root)
    if not diagram.decisions:
        raise InputError(f"{path} has no decision")
    book = DmnRulebook(diagram)
    try:
        _Builder(diagram, diagram.decisions, book).build()
    except InputError as error:
        if not any(_is_readable(diagram, decision) for decision in diagram.decisions):
            raise
        return DmnRulebook(diagram, refusal=str(error))
    return book


def _is_readable(diagram: Diagram, decision: Element) -> bool:
    """Whether a decision, and all that it requires, can be read."""
    try:
        _Builder(diagram, [decision], Rulebook(diagram.path)).build()
    except InputError:
        return False
    return True


class DmnRulebook(Rulebook):
    """The rulebook of a whole file. Its method `part` builds a smaller one for one decision."""

    def __init__(self, diagram: Diagram, refusal: str | None = None) -> None:
        """Makes an empty rulebook. A `refusal` says why the file cannot be read as a whole."""
        super().__init__(diagram.path)
        self._diagram = diagram
        self._refusal = refusal

    def final_decisions(self) -> list[str]:
        """Returns the names of the decisions that no other requires."""
        return [self._diagram.names[decision] for decision in self._diagram.final_decisions()]

    def part(self, decision: str | None) -> Rulebook:
        """Returns the rulebook of one decision and what it requires or, for None, of all."""
        if decision is None:
            if self._refusal is not None:
                readable = [
                    self._diagram.names[element]
                    for element in self._diagram.decisions
                    if _is_readable(self._diagram, element)
                ]
                raise InputError(
                    f"{self._refusal}; with --decision, name a decision that does not depend on "
                    f"this: {', '.join(readable)}"
                )
            return self
        if decision in self.decisions and decision not in self._diagram.names.values():
            # A table within a decision, whose name starts with that of the decision.
            owners = [name for name in self._diagram.names.values() if decision.startswith(name)]
            return self._built(self._diagram.decision(max(owners, key=len))).part(decision)
        chosen = self._diagram.decision(decision)
        if len(self._diagram.decisions) == 1:
            return self
        return self._built(chosen)

    def _built(self, chosen: Element) -> Rulebook:
        """Returns a new rulebook of one decision and what it requires."""
        book = Rulebook(self.path)
        _Builder(self._diagram, [chosen], book).build()
        return book


class _Builder:
    """Fills a rulebook with the decisions that are asked about, and with those that they need."""

    def __init__(self, diagram: Diagram, asked: list[Element], book: Rulebook) -> None:
        self._diagram = diagram
        self._asked = asked
        self._book = book
        self._logic = Logic(diagram, asked)
        decisions = self._logic.decisions
        self._steps = needed_for([decisions[decision].step for decision in asked])
        needed = set(self._steps)
        self._read = {decision for decision, read in decisions.items() if read.step in needed}

    def build(self) -> None:
        """Declares the inputs, and adds each decision after those that it requires."""
        for usage in usages_of(self._diagram, self._logic, self._asked):
            inputs.declare(self._book, self._diagram, usage)
            free = self._logic.free.by_label.get(usage.name)
            if free is not None:
                self._book.free[usage.name] = free.text
                owner = self._logic.free_owners[usage.name]
                self._book.free_fingerprints[usage.name] = fingerprint(self._diagram, owner, free)
        builder = DecisionBuilder(self._diagram, self._book)
        for step in self._steps:
            builder.add(step)
        self._book.unused_inputs = self._unused_inputs()
        self._book.unread_outputs = self._unread_outputs()

    def _unread_outputs(self) -> set[str]:
        """Returns the names of the decisions that are not read, and of their outputs."""
        names: set[str] = set()
        for decision in self._diagram.decisions:
            if decision not in self._read:
                names.update(aliases(decision))
                for table in decision.all("decisionTable"):
                    names.update(map(name_of, table.all("output")))
        return names - self._diagram.input_data.keys() - self._book.free.keys()

    def _unused_inputs(self) -> set[str]:
        """Returns the names that a case for the whole file may give, but that are not read."""
        diagram = self._diagram
        names = {*diagram.input_data, *self._logic.free.by_label}
        for decision in diagram.decisions:
            if decision not in self._read:
                expressions = input_expressions(decision)
                names.update(expression.replace("`", "") for expression in expressions)
                expressions.append(decision.text_at("literalExpression", "text"))
                names.update(DOTTED_NAME.findall(" ".join(expressions)))
        for text in self._book.free.values():
            names.update(DOTTED_NAME.findall(text))
        # Reading `Client.age` also reads `Client`, though not its other fields.
        read_paths = {
            path
            for name in self._book.names
            for path in accumulate(name.split("."), "{}.{}".format)
        }
        for path in read_paths:
            declared_path, data_type = declared_prefix(diagram, path)
            names.update(f"{declared_path}.{field}" for field in data_type.fields)
        return names - read_paths
