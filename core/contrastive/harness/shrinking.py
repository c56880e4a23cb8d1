"""Makes a problem smaller while some property of it holds."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from contrastive.errors import InputError
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Problem
from contrastive.logic.formula import FALSE, TRUE, Formula, atom, fold, walk
from contrastive.logic.notation import COUNTING, Op


def shrink(problem: Problem, holds: Callable[[Problem], bool], seconds: float) -> Problem:
    """Returns the smallest problem that `holds` and that greedy steps reach in about `seconds`."""
    deadline = time.monotonic() + seconds
    problem = replace(problem, expect={}, labels={})
    tried = set()
    while True:
        for candidate in _smaller(problem):
            if time.monotonic() > deadline:
                return problem
            key = candidate and repr(candidate.to_dict())
            if candidate and key not in tried:
                tried.add(key)
                if holds(candidate):
                    problem = candidate
                    break
        else:
            return problem


def _smaller(problem: Problem) -> Iterator[Problem | None]:
    """Yields smaller problems: a key less, an atom less, then a node less."""
    for key in ("background", "allowed", "vocabulary", "max_width", "objective", "costs"):
        if getattr(problem, key) not in (None, TRUE, Objective.SIZE):  # These are the defaults.
            yield _with(problem, {key: None})
    for name in problem.atoms:
        vocabulary = problem.vocabulary and [
            literal for literal in problem.vocabulary if literal.atom != name
        ]
        for constant in (TRUE, FALSE):
            formulas = {
                key: _substituted(formula, atom(name), constant)
                for key, formula in problem.formulas.items()
            }
            yield _with(problem, {**formulas, "vocabulary": vocabulary})
    for key, formula in problem.formulas.items():
        for node in reversed(list(walk(formula))):
            for simpler in _simpler(node):
                yield _with(problem, {key: _substituted(formula, node, simpler)})
    costs = {} if problem.costs is None else problem.costs.to_dict(problem.atoms)
    for literal in costs:
        yield _with(problem, {"costs": {key: costs[key] for key in costs if key != literal}})


def _with(problem: Problem, changes: dict[str, Any]) -> Problem | None:
    """Returns the changed problem, or None if a problem file that said this would be refused."""
    try:
        return Problem.from_dict(replace(problem, **changes).to_dict())
    except InputError:
        return None


def _simpler(node: Formula) -> Iterator[Formula]:
    """Yields what may replace a node: one of its operands, or itself with an operand less."""
    yield from node.operands
    if len(node.operands) > 2 or node.op in COUNTING:
        for index in range(len(node.operands)):
            rest = node.operands[:index] + node.operands[index + 1 :]
            yield Formula(node.op, rest, bound=node.bound)


def _substituted(formula: Formula, old: Formula, new: Formula) -> Formula:
    """Returns the formula with `new` in the place of every `old`."""
    return fold(formula, lambda node, operands: _rebuilt(old, new, node, operands))


def _rebuilt(old: Formula, new: Formula, node: Formula, operands: list[Formula]) -> Formula:
    """Returns `new` for `old`, and else the node over these operands, with constants folded."""
    if hash(node) == hash(old) and node == old:
        return new
    if node.op is Op.NOT and operands[0] in (TRUE, FALSE):
        return FALSE if operands[0] == TRUE else TRUE
    if node.op in (Op.AND, Op.OR):
        neutral, absorbing = (TRUE, FALSE) if node.op is Op.AND else (FALSE, TRUE)
        if absorbing in operands:
            return absorbing
        operands = [operand for operand in operands if operand != neutral]
        if len(operands) == 1:
            return operands[0]
    return Formula(node.op, tuple(operands), node.name, node.bound)
