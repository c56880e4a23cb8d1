"""What is known about a problem when a run ends, or at any moment before, and what that claims.

An explanation has three parts: θ describes the first case, θ′ the second, and χ is shared.

The *instance* is the case that is asked about. A *backend* is a solver that searches for the
smallest explanation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from contrastive.ir.objective import Weights
from contrastive.ir.problem import Problem
from contrastive.logic.explanation import PARTS, Explanation, Literal
from contrastive.logic.formula import TRUE

FORMAT = 1
"""The version of the JSON form of all answers. New keys do not change it."""


class Status(StrEnum):
    """How much is proved: the best answer, only a valid one, that there is none, or nothing."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    UNSOLVABLE = "unsolvable"
    UNKNOWN = "unknown"


class Role(StrEnum):
    """What a clause says about the two cases (Definition 4.1)."""

    STRONG_CONTRAST = "strong contrast"
    """The opposite case contradicts the clause."""
    WEAK_CONTRAST = "weak contrast"
    """The opposite case neither entails nor contradicts the clause."""
    LIKENESS = "likeness"
    """The opposite case entails the clause too."""


@dataclass(frozen=True)
class Claim:
    """What an answer claims, what narrows that claim, and what confirmed it.

    Every kind of answer has one. Its JSON keys come from `to_dict`, and its sentences from
    `contrastive.proofs`.
    """

    status: Status
    checked_by: Sequence[str] = ()
    """The searches and checks that confirmed it, such as "boxes", "verifier" and "predict"."""
    changes: Mapping[str, tuple[Any, Any]] | None = None
    """The old and the new value of each changed variable or feature. None if there is no change."""
    limits: Sequence[str] = ()
    """The limits that the user set, in words."""
    premises: Sequence[str] = ()
    """All else that narrows the rows or cases that it covers, in words."""
    inferred: Sequence[str] = ()
    """The premises that were inferred from the data."""
    is_advice: bool = False
    """Whether the premises include conditions that a change must meet to be recommended."""
    is_alternative: bool = False
    """Whether the claim leaves out the changes that include all features of an earlier answer."""

    @property
    def assumptions(self) -> list[str]:
        """Everything that narrows the claim, in words. The limits come first."""
        assumptions = [*self.limits, *self.premises]
        if self.is_alternative:
            assumptions.append("an alternative does not change all the features of an earlier one")
        return assumptions

    def to_dict(self) -> dict[str, Any]:
        """Returns the keys that the JSON of every answer has."""
        changes = {name: list(pair) for name, pair in (self.changes or {}).items()}
        return {
            "status": str(self.status),
            "assumptions": self.assumptions,
            "checked_by": list(self.checked_by),
            "changes": None if self.changes is None else changes,
        }


@dataclass(frozen=True)
class BareResult:
    """The data of a result. Its subclass `contrastive.Result` can also print and draw itself."""

    problem: Problem = field(repr=False)
    backend: str
    status: Status = Status.UNKNOWN
    explanation: Explanation | None = None
    """The best explanation so far. The verifier has always accepted it."""
    lower_bound: float | None = 0
    """The proved bound on what is minimised first. For `cost`, it is in the units of the costs."""
    seconds: float = 0.0
    roles: dict[str, tuple[Role, ...]] | None = field(default=None, repr=False)
    """For each part of the explanation, the role of each of its clauses."""
    cause: str | None = None
    """Why the problem is unsolvable."""
    assignment: dict[str, bool] | None = None
    """The atoms that matter in an assignment that shows the cause."""
    degenerate: str | None = None
    """Which instance or side is contradictory."""
    changed: tuple[Literal, ...] | None = field(default=None, repr=False)
    """The literals that θ′ ∧ χ entails and the instance contradicts."""
    conflict: tuple[str, ...] | None = None
    """Choices of a contradictory instance that cannot all hold."""
    conflict_is_smallest: bool = False
    """Whether it is proved that no fewer choices conflict."""
    forced_cost: int = 0
    """The listed costs of the changes that θ′ forces and does not state, in ten-thousandths."""
    solver_version: str = ""
    proved_by: tuple[str, ...] = ()
    """Who proved the status, where that is not `backend` alone, as after a cross-check."""

    @property
    def size(self) -> int | None:
        """The number of literals in the explanation, or None if there is none."""
        return self.explanation.size if self.explanation else None

    @property
    def shared_size(self) -> int | None:
        """The number of literals in χ, or None if there is no explanation."""
        return self.explanation.shared_size if self.explanation else None

    @property
    def cost(self) -> float | None:
        """What θ′ costs, with the changes that it forces. None with no costs."""
        criteria = self.problem.criteria
        return criteria.cost(self.explanation, self.forced_cost) if self.explanation else None

    @property
    def key(self) -> Weights:
        """The explanation's sort key by the problem's criteria. Empty if there is none."""
        criteria = self.problem.criteria
        return criteria.of(self.explanation, self.forced_cost) if self.explanation else ()

    @property
    def measures(self) -> str:
        """The sizes and the cost, in words."""
        cost = "" if self.cost is None else f" and cost {self.cost}"
        return f"size {self.size} ({self.shared_size} shared){cost}"

    @property
    def proved(self) -> bool:
        """Whether the explanation is proved to be the best, or the problem to have none."""
        return self.status in (Status.OPTIMAL, Status.UNSOLVABLE)

    @property
    def notes(self) -> list[str]:
        """What the user should check, in words."""
        return list(self.problem.notes)

    @property
    def checked_by(self) -> list[str]:
        """The names of what confirmed the result.

        The verifier checks explanations, so it is not named for a proof that there is none.
        """
        if self.status is Status.UNKNOWN:
            return []
        provers = list(self.proved_by or [self.backend])
        return [*provers, "verifier"] if self.explanation else provers

    @property
    def claim(self) -> Claim:
        """What the result claims. Its changes are those of atoms."""
        changes = None
        if self.changed is not None:
            changes = {atom: (not is_true, is_true) for atom, is_true in self.changed}
        return Claim(self.status, self.checked_by, changes, _limits_of(self.problem))

    def __repr__(self) -> str:
        measures = {"size": self.size, "cost": self.cost}
        if not self.proved:
            measures["lower bound"] = self.lower_bound
        texts = [f", {name} {amount}" for name, amount in measures.items() if amount is not None]
        return f"<Result of {self.backend}: {self.status}{''.join(texts)}>"

    def to_dict(self, claim: Claim | None = None) -> dict[str, Any]:
        """Returns the JSON form. An answer that builds on the result passes its own `claim`."""
        record = {
            "format": FORMAT,
            **({"degenerate": self.degenerate} if self.degenerate else {}),
            "kind": str(self.problem.kind),
            "objective": str(self.problem.objective),
            **(claim or self.claim).to_dict(),
            "backend": self.backend,
            "solver_version": self.solver_version or None,
            "problem_hash": self.problem.digest,
            "seconds": round(self.seconds, 6),
            **(self.explanation.to_dict() if self.explanation else dict.fromkeys(PARTS)),
            "size": self.size,
            "shared_size": self.shared_size,
            "cost": self.cost,
            "lower_bound": self.lower_bound,
            "notes": self.notes,
        }
        if self.problem.kind.is_counterfactual:
            record["changed"] = None if self.changed is None else list(map(str, self.changed))
        optional: dict[str, object] = {
            "cause": self.cause,
            "assignment": self.assignment,
            "conflict": None if self.conflict is None else list(self.conflict),
            "conflict_is_smallest": None if self.conflict is None else self.conflict_is_smallest,
            "roles": self.roles and {part: list(map(str, self.roles[part])) for part in PARTS},
        }
        return record | {key: value for key, value in optional.items() if value is not None}


def _limits_of(problem: Problem) -> list[str]:
    """Returns words for each key of the problem that narrows its cases or its explanations."""
    limits = {
        "background: only the cases that meet this formula count": problem.background != TRUE,
        "allowed: the changed case meets this formula": problem.allowed is not None,
        "vocabulary: an explanation uses only the listed literals": problem.vocabulary is not None,
        f"max_width: no clause has more literals than {problem.max_width}": problem.max_width,
    }
    return [text for text, is_set in limits.items() if is_set]
