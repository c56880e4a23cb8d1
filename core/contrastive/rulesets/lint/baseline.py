"""Tells which faults an older version of the rule set had already.

A gap, an overlap or a broken assertion is old as far as its cases were valid then, and had the same
fault. An unreachable row is old if a row with the same text was unreachable. So lines and names may
change.

A *case* gives each input a value. An *axis* is a number or an enumeration, with its atoms.
"""

import operator
from collections import Counter
from functools import cached_property

from contrastive.logic.formula import FALSE, Formula, all_of, any_of, atom, substituted
from contrastive.logic.notation import Op
from contrastive.rules import Decision, Rulebook
from contrastive.rulesets.lint.confirming import applies, is_gap
from contrastive.rulesets.lint.covers import Covers
from contrastive.rulesets.lint.tables import Table
from contrastive.rulesets.versions import sum_meanings
from contrastive.variables import OTHER
from contrastive.variables.axis import Axis, Categories, Numbers


class Baseline:
    """The faults of the old version, over the atoms of the new one. With no `old`, it has none."""

    def __init__(self, new: Rulebook, old: Rulebook | None) -> None:
        self.book = new.apart()
        """The new version, whose axes also tell apart all values that the old ones do."""
        self._old = old or Rulebook(new.path)
        self._meanings: dict[str, Formula] = {}
        """The new formula of each old atom, unless its variable is gone or has another kind."""
        self._declarations: list[Formula] = []
        """That the variables have values which the old version allowed."""
        self._aligned_numbers: set[str] = set()
        """The numbers of both versions whose old atoms have meanings."""
        for name in self._old.flags.keys() - new.axes.keys():
            self._meanings[name] = atom(name) if name in new.flags else FALSE
        for name, old_axis in self._old.axes.items():
            self._align(old_axis, self.book.axes.get(name))
        for total in self._old.sums:
            if self._aligned_numbers.issuperset(total.factors):
                self._meanings |= sum_meanings(self.book, self._old, total)

    def _align(self, old_axis: Axis, new_axis: Axis | None) -> None:
        """Gives the old axis's atoms their meanings, and adds to the new axis what that takes."""
        old_variable = old_axis.variable
        if isinstance(old_axis, Numbers) and isinstance(new_axis, Numbers):
            if old_variable.is_integer and not new_axis.variable.is_integer:
                return  # No formula says that a number is whole.
            self._aligned_numbers.add(old_variable.name)
            for cut, below in old_axis.cuts.items():
                self._meanings[below.name] = new_axis.below(cut)
            above = new_axis.compared(operator.ge, old_variable.low)
            within = above & new_axis.compared(operator.le, old_variable.high)
            self._declarations.append(
                within | new_axis.null if old_variable.is_nullable else within
            )
        elif isinstance(old_axis, Categories) and isinstance(new_axis, Categories):
            old_values = [value for value in old_variable.categories or () if value != OTHER]
            if new_axis.variable.is_open:
                named = (value for value in old_values if value is not None)
                new_axis = Categories(new_axis.variable.naming(named))
                self.book.axes[old_variable.name] = new_axis
            cells = [new_axis.compared(operator.eq, value) for value in old_values]
            for value, cell in zip(old_values, cells, strict=True):
                self._meanings[old_axis.cell(value).name] = cell
            if not old_variable.is_open:
                self._declarations.append(any_of(cells))
            elif new_axis.variable.is_nullable and not old_variable.is_nullable:
                self._declarations.append(~new_axis.null)

    def gaps(self, decision: Decision) -> Formula:
        """Returns the formula that a case was in a gap of this decision."""
        old_decision = self._counterpart(decision)
        if old_decision is None:
            return FALSE
        return self.valid_and(is_gap(self._old, old_decision))

    def overlaps(self, decision: Decision) -> Formula:
        """Returns the formula that a case was in an overlap of this decision."""
        old_decision = self._counterpart(decision)
        if old_decision is None:
            return FALSE
        return self.valid_and(applies(old_decision) & ~old_decision.keeps_policy())

    def unreachable(self, decision: Decision) -> Counter[str]:
        """Returns how many unreachable rows this decision had with each text."""
        old_decision = self._counterpart(decision)
        if old_decision is None:
            return Counter()
        covers = Covers(Table(self._old, old_decision))
        rows = enumerate(old_decision.rows)
        return Counter(row.rule.text for index, row in rows if not covers.can_decide(index))

    @cached_property
    def _lost_rules(self) -> Formula:
        """The old rules that the new version lacks. To ask about the others is slow."""
        kept = set(self.book.formulas(self.book.rules))
        old_rules = self._old.formulas(self._old.rules)
        return all_of(rule for rule in old_rules if rule not in kept)

    def _counterpart(self, decision: Decision) -> Decision | None:
        """Returns the old decision of this name, or the only one if each version has one."""
        if len(self._old.decisions) == len(self.book.decisions) == 1:
            return next(iter(self._old.decisions.values()))
        return self._old.decisions.get(decision.name)

    def valid_and(self, fault: Formula) -> Formula:
        """Returns over the new atoms that a case, which is valid now, was valid and had a fault.

        If the versions' variables cannot be matched, no case counts as old.
        """
        formula = self._lost_rules & fault
        if not self._meanings.keys() >= set(formula.atoms()):
            return FALSE

        def meaning(node: Formula) -> Formula | None:
            return self._meanings[node.name] if node.op is Op.ATOM else None

        return all_of([*self._declarations, substituted(formula, meaning)])
