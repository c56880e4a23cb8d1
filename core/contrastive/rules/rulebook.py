"""The variables, rules and decisions of one file.

A flag is a Boolean variable, and is its own atom. Any other variable has an *axis*, which makes an
atom for each category or bound that it is compared with. A *rule* must always hold, and a
*decision* is a table that gives an outcome. A *case* gives each variable a value.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from contrastive.errors import InputError, unknown
from contrastive.logic.clauses import from_clauses
from contrastive.logic.explanation import Literal, cnf_formula
from contrastive.logic.formula import FALSE, Formula, all_of, any_of, atom, short_text
from contrastive.logic.notation import Op
from contrastive.logic.sources import Loaded, Source
from contrastive.rules.decisions import Clauses, Decision, Rule
from contrastive.rules.layout import Layout, TableCells
from contrastive.rules.outputs import OutputTest
from contrastive.rules.syntax import RulesSyntax
from contrastive.variables.axis import Axis, Numbers, axis_of, exact
from contrastive.variables.comparisons import MIRRORED, Test
from contrastive.variables.expressions import Expression
from contrastive.variables.functions import require_in_range
from contrastive.variables.linear import Linear
from contrastive.variables.variable import Variable

_LONGEST_TEXT = 2000


class Feature(NamedTuple):
    """The place of a flag in a feature tree."""

    parent: str | None
    is_mandatory: bool
    """Whether the file declares it to be on whenever its parent is."""


class Division(NamedTuple):
    """A division that is null where its divisor is 0."""

    text: str
    place: str
    is_by_zero: Formula


class Rulebook:
    """The contents of a file of rules. A reader declares variables, then adds the rest."""

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, str(path)
        self.flags: dict[str, int] = {}
        """The number of each flag, by which clauses refer to it."""
        self.helpers: set[str] = set()
        """Auxiliary flags of an encoding. The rules hold if they do for some values of these."""
        self.lines: dict[str, int] = {}
        """The line that declares each variable, where the file has one."""
        self.features: dict[str, Feature] = {}
        """The feature tree, if the file is a feature model. A parent comes before its children."""
        self.abstract: set[str] = set()
        """The flags that only structure a feature tree. A list of selected features omits them."""
        self.on_by_default: set[str] = set()
        """The flags that are on, and not off, where a case leaves them out."""
        self.axes: dict[str, Axis] = {}
        """The numbers and enumerations, by name."""
        self.sums: dict[Linear, Numbers] = {}
        """An axis for each sum of variables that is compared. No law ties it to those variables."""
        self.sum_scales: dict[Linear, Fraction] = {}
        """The factor that turns each of the `sums` into the multiple that was first written."""
        self.computed: dict[str, Expression] = {}
        """The variables that stand for arithmetic that is not linear, and follow from the case."""
        self.computed_places: dict[str, str] = {}
        """Where each of the `computed` first stands, for messages."""
        self.divisions: list[Division] = []
        """The divisions that are null for some cases, of which such a case is told."""
        self.line: int | None = None
        """The line that a reader is at. It becomes the place of the arithmetic that is added."""
        self.free: dict[str, str] = {}
        """The inputs that stand for an expression that we cannot compute, each with its text."""
        self.free_fingerprints: dict[str, str] = {}
        """For a free input, a hash of the logic that it reads, which its text need not show."""
        self.lets: dict[str, Expression] = {}
        """The expressions that the file gives a name. Each reads only earlier ones."""
        self.rules: list[Rule] = []
        """The rules that every valid case satisfies."""
        self.assertions: list[Rule] = []
        """Claims for `lint` to prove. A reader gives only their texts, which `lint` parses."""
        self.decisions: dict[str, Decision] = {}
        """The decision tables, by name."""
        self.layout: Layout | None = None
        """Set by a reader that had to infer which columns of a table are inputs."""
        self.table_cells: TableCells | None = None
        """Set by the reader of a table in which an unmarked column may be meant as an outcome."""
        self.unused_inputs: set[str] = set()
        """Inputs of the file that these decisions do not read. A case may still give them."""
        self.unread_outputs: set[str] = set()
        """The file's other decisions and their outputs, of which nothing is known here."""
        self.outputs: dict[str, tuple[Decision, int]] = {}
        """By the name that conditions compare, each output's decision and its place there."""
        self.output_tests: dict[str, OutputTest] = {}
        """The tests of outputs that formulas hold, by the names of their nodes."""
        self._output_formulas: dict[str, Formula] = {}
        self._declared_flags: list[str] = []
        self._consulted: dict[Decision, None] = {}
        """The decisions that were compared since the last rule or decision was added."""
        self._syntax: RulesSyntax | None = None

    @classmethod
    def of_formula(cls, path: Path, formula: Formula) -> "Rulebook":
        """Returns the rulebook of a bare formula. Each conjunct is a rule, named by its number."""
        book = cls(path)
        names = sorted(formula.source.names) if isinstance(formula, Loaded) else ()
        for name in (*formula.atoms(), *names):
            book.flag(name)
        book.helpers = set(formula.source.helpers if isinstance(formula, Loaded) else ())
        for number, conjunct in enumerate(formula.conjuncts(), start=1):
            book.add(conjunct, None, name=f"rule {number}")
        return book

    @property
    def place(self) -> str:
        """The file and the `line` that a reader is at."""
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def flag(self, name: str) -> int:
        """Returns the number of a flag, and adds the flag if it is new."""
        return self.flags.setdefault(name, len(self.flags) + 1)

    def declare(self, variable: Variable, line: int | None = None) -> None:
        """Adds a variable. Raises InputError if its name is taken or it can have no value."""
        if self.knows(variable.name):
            raise InputError(f"{variable.name!r} is declared twice")
        if not variable.low <= variable.high or variable.categories == ():
            raise InputError(f"{variable.name!r} can have no value at all")
        if line is not None:
            self.lines[variable.name] = line
        if variable.is_flag:
            self.flag(variable.name)
            self._declared_flags.append(variable.name)
        else:
            self.axes[variable.name] = axis_of(variable)
        self._syntax = None

    def knows(self, name: str) -> bool:
        """Whether the name is that of a variable or of a decision's output."""
        return name in self.flags or name in self.axes or name in self.outputs

    def is_unused(self, name: str) -> bool:
        """Whether the name is one of the `unused_inputs`, or a field of one."""
        if self.knows(name):
            return False
        prefixes = accumulate(name.split("."), "{}.{}".format)
        return not self.unused_inputs.isdisjoint(prefixes)

    def refuse_unused(self, name: str) -> None:
        """Raises InputError if the file has this input, but these decisions do not read it."""
        if self.is_unused(name):
            raise InputError(f"no decision that is asked about reads {name!r}; leave it out")

    @property
    def names(self) -> list[str]:
        """The names of the variables that a case gives values to."""
        return [*self.axes, *(name for name in self.flags if name not in self.helpers)]

    @property
    def input_names(self) -> list[str]:
        """The `names` that the user gives values to, which are those that are not computed."""
        return [name for name in self.names if name not in self.computed]

    @property
    def undeclared(self) -> set[str]:
        """The flags that only a rule names."""
        return self.flags.keys() - self._declared_flags

    def variable(self, name: str) -> Variable:
        """Returns the variable with this name. Raises InputError if there is none.

        A decision's output is a variable too, whose categories are the values that it can have.
        """
        if name in self.axes:
            return self.axes[name].variable
        if name in self.outputs:
            decision, place = self.outputs[name]
            return Variable(
                name, tuple(dict.fromkeys(outcome[place] for outcome in decision.outcomes))
            )
        self.refuse_unused(name)
        if name not in self.flags or name in self.helpers:
            raise unknown("variable", name, self.names)
        return Variable.flag(name)

    def compared(self, name: str, test: Test, value: Any) -> Formula:
        """Returns the formula for a variable, or an earlier decision's output, passing a test."""
        if name in self.axes:
            return self.axes[name].compared(test, value)
        if name not in self.outputs:
            return atom(name) if test(True, value) else ~atom(name)
        if test is operator.ne:
            return ~self.compared(name, operator.eq, value)
        decision, place = self.outputs[name]
        self.consult(decision)
        if decision.is_computed:
            # Files with no arithmetic start faster without this module.
            from contrastive.rules.output_terms import computed_passes

            return computed_passes(self, decision, place, test, value)
        return self.output_passes(decision, place, lambda output: test(output, value))

    def consult(self, decision: Decision) -> None:
        """Notes that the next decision reads this one, which makes it one of its `sources`."""
        self._consulted |= dict.fromkeys([*decision.sources, decision])

    def compared_sum(self, total: Linear, test: Test) -> Formula:
        """Returns the formula for a sum of numeric variables passing a test against 0."""
        plain_sum, scale = total.normalised()
        bound = -total.offset / scale
        require_in_range(bound, *plain_sum.factors.values())
        test = test if scale > 0 else MIRRORED.get(test, test)
        variables = list(map(self.variable, plain_sum.factors))
        is_integer = all(variable.is_integer for variable in variables)
        written = int(bound) if bound.denominator == 1 else float(bound)
        if len(variables) == 1 and exact(written) == bound:
            return self.compared(variables[0].name, test, written)
        if plain_sum not in self.sums:
            # The brackets keep its atoms apart from those of a single variable.
            self.sums[plain_sum] = Numbers(Variable(f"({plain_sum})", None, is_integer))
            self.sum_scales[plain_sum] = scale
        return self.sums[plain_sum].compared(test, bound)

    def compute(self, expression: Expression, is_flag: bool = False) -> str:
        """Returns the name of the number or flag that an expression computes. Adds it if new."""
        name = str(expression)
        if name not in self.computed:
            self.declare(Variable.flag(name) if is_flag else Variable(name))
            self.computed_places[name] = self.place
            self.computed[name] = expression
        return name

    def add_division(self, text: str, is_by_zero: Formula) -> None:
        """Records that a division at the reader's `line` is null where this formula holds."""
        self.divisions.append(Division(text, self.place, is_by_zero))

    def output_passes(
        self, decision: Decision, place: int, passes: Callable[[Any], bool]
    ) -> Formula:
        """Returns the formula that a decision's output at this place has a value that passes."""
        values = dict.fromkeys(outcome[place] for outcome in decision.outcomes)
        passing = tuple(value for value in values if value is not None and passes(value))
        return self.output_is(decision, place, passing)

    def output_is(self, decision: Decision, place: int, values: tuple[Any, ...]) -> Formula:
        """Returns the formula that an output is one of some values, as the outcomes hold them."""
        test = OutputTest(decision, place, values)
        if test.name not in self._output_formulas:
            self.output_tests[test.name] = test
            self._output_formulas[test.name] = test.formula()
        return self._output_formulas[test.name]

    @property
    def syntax(self) -> RulesSyntax:
        """The parser of formulas and expressions over the names that are known so far."""
        if self._syntax is None:
            self._syntax = RulesSyntax(self)
        return self._syntax

    def let(self, name: str, expression: Expression) -> None:
        """Names an expression, for later formulas. Raises InputError if the name is taken."""
        if self.knows(name) or name in self.lets or name in self.decisions:
            raise InputError(f"`let {name}` needs a name of its own")
        self.lets[name] = expression
        self._syntax = None

    def parse(self, text: str, adds_flags: bool = True) -> Formula:
        """Returns the formula of a text that may hold comparisons. Any other name is a flag.

        Without `adds_flags`, a flag that is not yet known raises InputError.
        """
        syntax = self.syntax
        syntax.is_in_file = adds_flags
        formula = syntax.parse(text)
        look_up = self.flag if adds_flags else self.variable
        for name in syntax.take_atoms(formula):
            look_up(name)
        return formula

    def add(
        self,
        body: Formula | Clauses,
        line: int | None,
        text: str = "",
        name: str = "",
        is_structural: bool = False,
    ) -> None:
        """Adds a rule that must hold. With no text, it is shown as its body."""
        self.rules.append(Rule(body, self.file, line, text, name, is_structural=is_structural))
        self._consulted = {}

    def decide(self, decision: Decision) -> None:
        """Adds a decision. Later conditions may compare its output, or `NAME.OUTPUT` of several.

        The decisions that were compared since the last addition are its `sources`.
        """
        if decision.name in self.decisions | self.lets or self.knows(decision.name):
            raise InputError(f"the decision {decision.name!r} needs a name of its own")
        self.add_decision(replace(decision, sources=tuple(self._consulted)))

    def add_decision(self, decision: Decision, has_bare_outputs: bool = False) -> None:
        """Adds a decision that lists its own `sources`. An input of its name keeps the name.

        With `has_bare_outputs`, the outputs go by their own names, as suits a table whose decision
        has no name in its file.
        """
        decision.refuse_mixed_outcomes()
        if decision.policy.collects:
            from contrastive.rules.exclusion import exclusive_groups  # It loads a SAT solver.

            numbers = exclusive_groups([row.condition for row in decision.rows], self.laws())
            rules = [row.rule for row in decision.rows]
            decision.group_numbers.update(zip(rules, numbers, strict=True))
        self.decisions[decision.name] = decision
        for place, output in enumerate(decision.outputs):
            name = f"{decision.name}.{output}" if len(decision.outputs) > 1 else decision.name
            if has_bare_outputs:
                name = output
            if not self.knows(name):
                self.outputs[name] = decision, place
        self._consulted, self._syntax = {}, None

    def decision(self, name: str | None = None) -> Decision:
        """Returns the decision with this name or, by default, the one that feeds no other."""
        if name is None:
            name = self._default_decision()
        if name not in self.decisions:
            raise unknown("decision", name, self.decisions)
        return self.decisions[name]

    def final_decisions(self) -> list[str]:
        """Returns the names of the decisions that feed no other."""
        feeding = {
            source.name for decision in self.decisions.values() for source in decision.sources
        }
        return [name for name in self.decisions if name not in feeding]

    def _default_decision(self) -> str:
        """Returns the name of the only final decision. Raises InputError if there is not one."""
        names = self.final_decisions()
        if not names:
            raise InputError(
                f"{self.file} has no decision; `check` tells which rules a case breaks"
            )
        if len(names) > 1:
            raise InputError(f"{self.file} has the decisions {', '.join(names)}; name one of them")
        return names[0]

    def part(self, decision: str | None) -> "Rulebook":
        """Returns the rulebook for a question about one decision and its sources, or about all.

        Every question starts here. A format whose decisions can be read one by one overrides this,
        and raises an InputError if the part holds something that it cannot read.
        """
        if decision is None:
            return self
        chosen = self.decision(decision)
        book = copy(self)
        book.decisions = {needed.name: needed for needed in (*chosen.sources, chosen)}
        return book

    def asked(self, decision: str | None) -> tuple["Rulebook", Decision]:
        """Returns the `part` for one decision, and that decision. The default is the final one."""
        book = self.part(self._default_decision() if decision is None else decision)
        return book, book.decision()

    def apart(self) -> "Rulebook":
        """Returns a copy whose axes one question can add atoms to, without changing this book."""
        book = copy(self)
        book.axes = {name: axis.apart() for name, axis in self.axes.items()}
        book.sums = {total: axis.apart() for total, axis in self.sums.items()}
        book.sum_scales = dict(self.sum_scales)
        book.computed = dict(self.computed)
        book.computed_places = dict(self.computed_places)
        book.divisions = list(self.divisions)
        if self.axes:  # A test of a text can add a computed flag.
            book.flags, book._declared_flags = dict(self.flags), list(self._declared_flags)
        book._syntax = None
        return book

    def variables_only(self) -> "Rulebook":
        """Returns a book with just these variables and sums, which is quick to send to a worker."""
        book = Rulebook(self.path)
        book.flags, book.helpers = self.flags, self.helpers
        book.axes, book.sums = dict(self.axes), dict(self.sums)
        return book

    def laws(self) -> list[Formula]:
        """Returns what holds between the atoms of each variable, as `age <= 17` → `age <= 20`."""
        laws = [law for axis in self.all_axes().values() for law in axis.laws()]
        for total, sum_axis in self.sums.items():
            # A sum with a null in it counts as lying in its lowest cell.
            is_null = any_of(self.axes[name].null for name in total.factors)
            if is_null is not FALSE and sum_axis.cuts:
                laws.append(~is_null | sum_axis.cuts[min(sum_axis.cuts)])
        return laws

    def atoms(self) -> list[str]:
        """Returns the names of the flags and of the other variables' atoms."""
        axes = self.all_axes().values()
        return [*self.flags, *(name for axis in axes for name in axis.atoms())]

    def all_axes(self) -> dict[str, Axis]:
        """Returns by name the axes of the variables, and then those of the sums."""
        return self.axes | {axis.variable.name: axis for axis in self.sums.values()}

    def summed_axes(self) -> dict[str, Numbers]:
        """Returns by name the axes of the numbers that stand in some sum."""
        names = {name for total in self.sums for name in total.factors}
        return {
            name: axis
            for name, axis in self.axes.items()
            if name in names and isinstance(axis, Numbers)
        }

    def formula(self) -> Formula:
        """Returns the conjunction of all rules, without the decisions and the `laws`."""
        bodies = [rule.body for rule in self.rules]
        formulas = [body for body in bodies if isinstance(body, Formula)]
        clauses = [clause for body in bodies if isinstance(body, list) for clause in body]
        if not clauses:
            return all_of(formulas)
        names = ["", *self.flags]
        used = dict.fromkeys([abs(literal) for clause in clauses for literal in clause])
        source = Source(self.path, frozenset(self.flags))
        return all_of(
            [from_clauses({number: names[number] for number in used}, clauses, source), *formulas]
        )

    def formulas(self, rules: Iterable[Rule]) -> list[Formula]:
        """Returns the body of each rule as a formula."""
        names = ["", *self.flags]  # Flags are numbered from 1.

        def literals(clause: list[int]) -> tuple[Literal, ...]:
            return tuple(Literal(names[abs(number)], number > 0) for number in clause)

        return [
            rule.body if isinstance(rule.body, Formula) else cnf_formula(map(literals, rule.body))
            for rule in rules
        ]

    def shown(self, rule: Rule) -> Rule:
        """Returns the rule with a text to print, written from its body if it has none."""
        if rule.text:
            return rule
        text = short_text(self.formulas([rule])[0], _LONGEST_TEXT)
        return rule._replace(text=text or "(too long to show)")

    def whole(self, outcome: str | None = None, decision: str | None = None) -> Formula:
        """Returns the file as one formula: its rules hold, and it gives the outcome."""
        if outcome is not None:
            book, chosen = self.asked(decision)
            gives_outcome = chosen.is_decided(chosen.wanting(outcome))
            return book._as_file_formula([book.formula(), *book.laws(), gives_outcome])
        if self.final_decisions():
            raise InputError(
                f"{self.file} has a decision; name an outcome, as in FILE:outcome=NAME"
            )
        return self._as_file_formula([self.formula(), *self.laws()])

    def _as_file_formula(self, parts: Sequence[Formula]) -> Formula:
        """As `packed`, but the formula remembers the variables that a question may compare."""
        self.require_boolean()
        if not self.axes and not self.decisions:
            return self.packed(parts)
        source = RulesSource(self.path, frozenset(self.atoms()), book=self)
        return Loaded(_conjunction(parts), source)

    def require_boolean(self) -> None:
        """Raises InputError if the `laws` do not tell all that holds between the atoms."""
        arithmetic = [*map(str, self.sums), *self.computed]
        if arithmetic:
            raise InputError(
                f"a problem file cannot state the arithmetic of {self.file}, such as "
                f"{arithmetic[0]}; ask `why`, `check`, `lint` or `diff` instead"
            )

    def packed(self, parts: Sequence[Formula]) -> Formula:
        """Returns the conjunction as a file's formula, which a problem does not look into."""
        return Loaded(_conjunction(parts), Source(self.path, frozenset(self.atoms())))


@dataclass(frozen=True)
class RulesSource(Source):
    """A file with variables or decisions, whose book gives a meaning to comparisons with them."""

    book: Rulebook = field(kw_only=True, compare=False)


def _conjunction(parts: Sequence[Formula]) -> Formula:
    """Returns the parts' conjunction. A compact first part is not unpacked into its clauses."""
    return Formula(Op.AND, tuple(parts)) if parts[0].is_compact else all_of(parts)
