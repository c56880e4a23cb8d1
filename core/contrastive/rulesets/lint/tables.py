"""Views one decision table as its maintainer does: the outputs that feed it are variables.

In a `Rulebook`, a test such as `risk = High` stands for a formula over the inputs of the table
`risk`. Here it is a test of one more enumeration, which formulas link to those inputs. So a gap can
be worded as "risk is High", and the rows of `risk` can be named as the cause of a finding.

A *case* gives each input a value, and is *valid* if it keeps the file's rules. A decision's
*sources* are the decisions that feed it, directly or not. Its *domain* is its input values.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NamedTuple

from contrastive.logic.formula import FALSE, Formula, all_of, any_of, atom, implies
from contrastive.rules import Decision, Rule, Rulebook
from contrastive.rules.outputs import OutputTest, output_tests, with_output_tests
from contrastive.rulesets.outcomes import has_outcome, outcome_formulas
from contrastive.rulesets.words import outcome_text
from contrastive.variables import Variable
from contrastive.variables.axis import Categories
from contrastive.variables.wording import categories_text


class OutputAxis(Categories):
    """One output of a decision, as an enumeration. It is None where the decision gives no value."""

    def __init__(self, name: str, decision: Decision, place: int) -> None:
        values = dict.fromkeys([*(outcome[place] for outcome in decision.outcomes), None])
        super().__init__(Variable(name, tuple(values)))
        self.decision = decision
        self.place = place
        # By `repr`, since the text "None" is another value than None.
        self._atoms = {value: atom(f"{name} gives {value!r}") for value in values}

    def text(self, truths: dict[str, bool]) -> str:
        """Returns in words which values are left."""
        possible = [value for value, cell in self._atoms.items() if cell.name not in truths]
        return categories_text(self.variable.name, possible, self._atoms, _output_text)[0]


def _output_text(value: Any) -> str:
    return "null" if value is None else outcome_text(value)


def has_variables(decision: Decision) -> bool:
    """Returns whether a source's outputs are variables here: it picks one row, of constants.

    A test of any other source stays a formula over the inputs.
    """
    return not (decision.policy.collects or decision.is_computed or decision.is_expression)


class Outputs:
    """The outputs of some decisions as variables, which nothing links to the inputs as yet."""

    def __init__(self, book: Rulebook, decisions: Iterable[Decision]) -> None:
        self.book = book.apart()
        """The rulebook, with an axis for each of the outputs."""
        self.axes: dict[tuple[str, int], OutputAxis] = {}
        """By the decision's name and the output's place."""
        self._names: dict[tuple[str, int], str] = {}
        names = {(decision.name, place): name for name, (decision, place) in book.outputs.items()}
        for decision in decisions:
            for place, output in enumerate(decision.outputs):
                # An output has no name of its own if an input has taken it.
                name = names.get((decision.name, place), f"{decision.name}.{output}")
                self._names[decision.name, place] = name
                if has_variables(decision):
                    axis = OutputAxis(name, decision, place)
                    self.axes[decision.name, place] = axis
                    self.book.axes[name] = axis

    def passes(self, test: OutputTest) -> Formula:
        """Returns the formula that an output's variable passes a test."""
        if not has_variables(test.decision):
            return test.formula()
        axis = self.axes[test.decision.name, test.place]
        return any_of(map(axis.cell, test.values))

    def name_of(self, test: OutputTest) -> str:
        """Returns the name of the output that a test is about."""
        return self._names[test.decision.name, test.place]

    def are(self, decision: Decision, outcome: Iterable[Any]) -> Formula:
        """Returns the formula that a decision's variables have the values of an outcome."""
        values = enumerate(outcome)
        return all_of(self.axes[decision.name, place].cell(value) for place, value in values)


class Role(Enum):
    """How a rule can keep a row from deciding."""

    RULE = auto()
    """It is one of the file's rules."""
    DOMAIN = auto()
    """It lists input values."""
    SOURCE = auto()
    """It is a row of a source, and so settles that source's outputs."""
    RIVAL = auto()
    """It is another row of the same table."""


class Constraint(NamedTuple):
    """What one rule of the file demands of the cases that a row decides."""

    rule: Rule
    formula: Formula
    role: Role
    decision: str | None = None
    """The name of the table that has the rule, if any."""


def input_domain(book: Rulebook, decision: Decision) -> list[Rule]:
    """Returns the rules of a decision's and its sources' domains that test no output.

    A case outside them is no concern of the table. But if a source gives a value that the table
    does not take, that is the file's fault.
    """
    rules = [rule for table in (*decision.sources, decision) for rule in table.domain]
    return [rule for rule in rules if not output_tests(book, book.formulas([rule]))]


def tested_sources(book: Rulebook, decision: Decision) -> list[Decision]:
    """Returns the sources whose outputs the decision itself tests."""
    rules = [*decision.domain, *(row.rule for row in decision.rows)]
    tests = output_tests(book, book.formulas(rules)) if decision.sources else []
    names = {test.decision.name for test in tests}
    return [source for source in decision.sources if source.name in names]


class Table:
    """One decision of a rulebook, with formulas over the inputs and the outputs of its sources."""

    def __init__(self, book: Rulebook, decision: Decision) -> None:
        self.original = decision
        self.outputs = Outputs(book, decision.sources)
        self.book = self.outputs.book
        self._sources: dict[str, Decision] = {}
        for source in decision.sources:
            self._sources[source.name] = self._over_outputs(source)
        self.decision = self._over_outputs(decision)
        self.conditions = [row.condition for row in self.decision.rows]
        self.valid = all_of([book.formula(), *self._links()])
        """That the case is valid, and the outputs' variables have the values that it gives them."""
        policies = [source.keeps_policy() for source in self._sources.values()]
        self.applies = all_of([self.decision.in_domain(), *policies])
        """That the case is in the domain, and that no source has an overlap there."""

    def _over_outputs(self, decision: Decision) -> Decision:
        """Returns a decision with tests of variables in the place of its tests of outputs."""
        if not decision.sources:
            return decision

        def rewritten(rule: Rule) -> Rule:
            (body,) = self.book.formulas([rule])
            return rule._replace(body=with_output_tests(self.book, body, self.outputs.passes))

        return replace(
            decision,
            rows=[row._replace(rule=rewritten(row.rule)) for row in decision.rows],
            domain=tuple(map(rewritten, decision.domain)),
            sources=tuple(self._sources[source.name] for source in decision.sources),
        )

    def _links(self) -> Iterator[Formula]:
        """Yields formulas that give each output's variable its value."""
        for (name, place), axis in self.outputs.axes.items():
            outcomes = outcome_formulas(self._sources[name], slice(place, place + 1))
            for (value,), is_given in outcomes:
                yield implies(is_given, axis.cell(value))
            yield any_of([axis.cell(None), *(is_given for _, is_given in outcomes)])

    def gap(self) -> Formula:
        """Returns the formula that no rule decides the case, and that no source is to blame."""
        is_taken = self.decision.in_domain()
        is_unmatched = ~self.decision.is_covered()
        parts = self.book.formulas(input_domain(self.book, self.original))
        for source in self._sources.values():
            parts += [source.in_domain(), source.keeps_policy()]
        for source in tested_sources(self.book, self.original):
            parts.append(has_outcome(self._sources[source.name]))
        return all_of([*parts, is_unmatched | ~is_taken])

    def rivals(self) -> list[Constraint]:
        """Returns for each row that it does not match, which it demands of its rivals' cases."""
        rows = zip(self.original.rows, self.conditions, strict=True)
        name = self.decision.name
        return [Constraint(row.rule, ~condition, Role.RIVAL, name) for row, condition in rows]

    def constraints(self) -> list[Constraint]:
        """Returns what the rules outside the table's rows demand of a case that it decides."""
        book = self.book
        constraints = [
            Constraint(rule, formula, Role.RULE)
            for rule, formula in zip(book.rules, book.formulas(book.rules), strict=True)
        ]
        for table in (*self._sources.values(), self.decision):
            for rule, formula in zip(table.domain, book.formulas(table.domain), strict=True):
                constraints.append(Constraint(rule, formula, Role.DOMAIN, table.name))
        for source in filter(has_variables, self._sources.values()):
            constraints += self._source_constraints(source)
        return constraints

    def _source_constraints(self, source: Decision) -> Iterator[Constraint]:
        """Yields for each row of a source: where it is the first match, it gives its outcome."""
        keeps_policy = replace(source, sources=()).keeps_policy()
        earlier_matches = FALSE
        for row in filter(None, [*source.rows, source.default]):
            decides = keeps_policy & self.outputs.are(source, row.outcome)
            formula = implies(row.condition & ~earlier_matches, decides)
            yield Constraint(row.rule, formula, Role.SOURCE, source.name)
            earlier_matches = earlier_matches | row.condition

    def null_outputs(self) -> list[Formula]:
        """Returns that a source gives no value in a gap, for which no one rule is to blame.

        A source with no variables has no rules to blame at all, and only has to keep its policy.
        """
        laws = []
        for source in self._sources.values():
            if not has_variables(source):
                laws.append(replace(source, sources=()).keeps_policy())
            elif source.default is None:
                is_null = self.outputs.are(source, [None] * len(source.outputs))
                laws.append(any_of([is_null, *(row.condition for row in source.rows)]))
        return laws
