"""Why this and not that? Provably smallest contrastive explanations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from contrastive.checks.oracles import satisfy
from contrastive.checks.verifier import Violation, verify
from contrastive.errors import (
    BackendError,
    ContrastiveError,
    InputError,
    reportable,
    suggestion,
    unknown,
)
from contrastive.extension.backend import (
    Backend,
    Event,
    Found,
    LowerBound,
    Optimal,
    Option,
    Unsolvable,
    whole_number,
    why_unfit,
)
from contrastive.extension.hooks import Reader, hookimpl
from contrastive.extension.registry import installed
from contrastive.formats.problem_files import load, read_formula, save
from contrastive.ir.costs import LiteralCosts
from contrastive.ir.objective import Criteria, Criterion, Objective, combined_weights
from contrastive.ir.problem import Kind, Problem, Vocabulary
from contrastive.ir.result import FORMAT, Claim, Role, Status
from contrastive.ir.task import Side, Task
from contrastive.logic.circuit import Circuit, Gate
from contrastive.logic.explanation import Clause, Explanation, Literal, cnf_formula
from contrastive.logic.formula import (
    FALSE,
    TRUE,
    Assignment,
    Formula,
    Opaque,
    all_of,
    any_of,
    atom,
    exactly,
    implies,
)
from contrastive.logic.notation import Op
from contrastive.logic.sources import file_formula
from contrastive.logic.syntax import parse
from contrastive.result import Result
from contrastive.runtime.driver import Driver, is_unchecked
from contrastive.runtime.race import Race, race
from contrastive.runtime.runs import (
    DEFAULT_TIME_LIMIT,
    call_within,
    deadline_after,
    reading_time_limit,
)
from contrastive.runtime.solve import Interrupted, Optima, solve, solve_all
from contrastive.variables import Costs, Limits

if TYPE_CHECKING:
    from contrastive.rulesets.answers import Check, Why
    from contrastive.rulesets.differences import Diff
    from contrastive.rulesets.ruleset import RuleSet, read_rules

__all__ = [
    "DEFAULT_TIME_LIMIT",
    "FALSE",
    "FORMAT",
    "TRUE",
    "Assignment",
    "Backend",
    "BackendError",
    "Check",
    "Circuit",
    "Claim",
    "Clause",
    "ContrastiveError",
    "Costs",
    "Criteria",
    "Criterion",
    "Diff",
    "Driver",
    "Event",
    "Explanation",
    "Formula",
    "Found",
    "Gate",
    "InputError",
    "Interrupted",
    "Kind",
    "Limits",
    "Literal",
    "LiteralCosts",
    "LowerBound",
    "Objective",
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
    "RuleSet",
    "Side",
    "Status",
    "Task",
    "Unsolvable",
    "Violation",
    "Vocabulary",
    "Why",
    "all_of",
    "any_of",
    "atom",
    "call_within",
    "cnf_formula",
    "combined_weights",
    "deadline_after",
    "exactly",
    "file_formula",
    "hookimpl",
    "implies",
    "installed",
    "is_unchecked",
    "load",
    "parse",
    "race",
    "read_formula",
    "read_rules",
    "reading_time_limit",
    "reportable",
    "satisfy",
    "save",
    "solve",
    "solve_all",
    "suggestion",
    "unknown",
    "verify",
    "whole_number",
    "why_unfit",
]
_RULE_SET_MODULES = {
    "Check": "answers",
    "Why": "answers",
    "Diff": "differences",
    "RuleSet": "ruleset",
    "read_rules": "ruleset",
}
"""These names are imported on first use, so that `solve` starts without the code of rule sets."""


def __getattr__(name: str) -> Any:
    """Returns one of the names that are imported on first use."""
    if name not in _RULE_SET_MODULES:
        raise AttributeError(f"module 'contrastive' has no attribute {name!r}")
    return getattr(import_module(f"contrastive.rulesets.{_RULE_SET_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
