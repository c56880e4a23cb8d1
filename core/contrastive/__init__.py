"""Why this and not that? Provably smallest contrastive explanations."""

from contrastive.backend import (
    Backend,
    Event,
    Found,
    LowerBound,
    Optimal,
    Option,
    Unsolvable,
    whole_number,
)
from contrastive.circuit import Circuit, Gate
from contrastive.entailment import satisfy
from contrastive.errors import BackendError, ContrastiveError, InputError, suggestion, unknown
from contrastive.explanation import Clause, Explanation, Literal, cnf_formula
from contrastive.files import load, save
from contrastive.formula import (
    FALSE,
    TRUE,
    Assignment,
    Formula,
    Op,
    Opaque,
    all_of,
    any_of,
    atom,
    exactly,
    implies,
)
from contrastive.hooks import Reader, hookimpl
from contrastive.problem import Kind, Problem, Vocabulary
from contrastive.racing import Race, race
from contrastive.registry import installed
from contrastive.result import FORMAT, Result, Status
from contrastive.running import DEFAULT_TIME_LIMIT, deadline_after
from contrastive.solving import Interrupted, Optima, solve, solve_all
from contrastive.syntax import parse
from contrastive.task import Side, Task
from contrastive.verifier import Role, Violation, verify

__all__ = [
    "DEFAULT_TIME_LIMIT",
    "FALSE",
    "FORMAT",
    "TRUE",
    "Assignment",
    "Backend",
    "BackendError",
    "Circuit",
    "Clause",
    "ContrastiveError",
    "Event",
    "Explanation",
    "Formula",
    "Found",
    "Gate",
    "InputError",
    "Interrupted",
    "Kind",
    "Literal",
    "LowerBound",
    "Op",
    "Opaque",
    "Optima",
    "Optimal",
    "Option",
    "Problem",
    "Race",
    "Reader",
    "Result",
    "Role",
    "Side",
    "Status",
    "Task",
    "Unsolvable",
    "Violation",
    "Vocabulary",
    "all_of",
    "any_of",
    "atom",
    "cnf_formula",
    "deadline_after",
    "exactly",
    "hookimpl",
    "implies",
    "installed",
    "load",
    "parse",
    "race",
    "satisfy",
    "save",
    "solve",
    "solve_all",
    "suggestion",
    "unknown",
    "verify",
    "whole_number",
]
