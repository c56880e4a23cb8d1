"""What is known about a problem when a run ends, or at any moment before."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from contrastive.ir.objective import Weights
from contrastive.ir.problem import Problem
from contrastive.logic.explanation import PARTS, Explanation, Literal

FORMAT = 1


class Status(StrEnum):
    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    UNSOLVABLE = "unsolvable"
    UNKNOWN = "unknown"


class Role(StrEnum):
    """What a clause says about the two cases (Definition 4.1)."""

    STRONG_CONTRAST = "strong contrast"
    WEAK_CONTRAST = "weak contrast"
    LIKENESS = "likeness"


@dataclass(frozen=True)
class BareResult:
    """A result without the means to show itself, which is what its words are made from."""

    problem: Problem = field(repr=False)
    backend: str
    status: Status = Status.UNKNOWN
    explanation: Explanation | None = None
    """Always verified."""
    lower_bound: float | None = 0
    """On the first criterion of the objective. For `cost`, it is in the units of the costs."""
    seconds: float = 0.0
    roles: dict[str, tuple[Role, ...]] | None = field(default=None, repr=False)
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
    forced_cost: int = 0
    """The listed costs of the changes that θ′ forces and does not state, in ten-thousandths."""
    solver_version: str = ""

    @property
    def size(self) -> int | None:
        return self.explanation.size if self.explanation else None

    @property
    def shared_size(self) -> int | None:
        return self.explanation.shared_size if self.explanation else None

    @property
    def cost(self) -> float | None:
        """What θ′ costs, with the changes that it forces. None with no costs."""
        found = self.explanation
        return self.problem.criteria.cost(found, self.forced_cost) if found else None

    @property
    def key(self) -> Weights:
        """The explanation's sort key by the problem's criteria. Empty if there is none."""
        found = self.explanation
        return self.problem.criteria.of(found, self.forced_cost) if found else ()

    @property
    def measures(self) -> str:
        """The sizes and the cost, in words."""
        cost = "" if self.cost is None else f" and cost {self.cost}"
        return f"size {self.size} ({self.shared_size} shared){cost}"

    @property
    def proved(self) -> bool:
        return self.status in (Status.OPTIMAL, Status.UNSOLVABLE)

    @property
    def notes(self) -> list[str]:
        """What the user should check, in words."""
        return list(self.problem.notes)

    def __repr__(self) -> str:
        measures = {"size": self.size, "cost": self.cost}
        if not self.proved:
            measures["lower bound"] = self.lower_bound
        known = "".join(f", {name} {each}" for name, each in measures.items() if each is not None)
        return f"<Result of {self.backend}: {self.status}{known}>"

    def to_dict(self) -> dict[str, Any]:
        changed = None if self.changed is None else list(map(str, self.changed))
        optional: dict[str, object] = {
            "cause": self.cause,
            "assignment": self.assignment,
            "conflict": None if self.conflict is None else list(self.conflict),
            "conflict_is_smallest": None if self.conflict is None else self.conflict_is_smallest,
            "roles": self.roles and {part: list(map(str, self.roles[part])) for part in PARTS},
        }
        return {
            "format": FORMAT,
            **({"degenerate": self.degenerate} if self.degenerate else {}),
            "kind": str(self.problem.kind),
            "objective": str(self.problem.objective),
            "status": str(self.status),
            "backend": self.backend,
            "solver_version": self.solver_version or None,
            "problem_hash": self.problem.digest,
            "seconds": round(self.seconds, 6),
            **(self.explanation.to_dict() if self.explanation else dict.fromkeys(PARTS)),
            **({"changed": changed} if self.problem.kind.is_counterfactual else {}),
            "size": self.size,
            "shared_size": self.shared_size,
            "cost": self.cost,
            "lower_bound": self.lower_bound,
            "notes": self.notes,
            **{key: value for key, value in optional.items() if value is not None},
        }
