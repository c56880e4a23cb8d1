"""Collects the claims of one certificate, proves each, and lists what stays without a proof.

Every claim says that no row meets a *goal*, a list of conditions on the model's sums. The goals
start out wide enough for any rounding of the library. A row that meets one is therefore put to the
model's own `predict`. If that agrees, the claim is false. If not, the row is a *tie*, and a level
is raised just past it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from contrastive import BackendError
from contrastive.certificates import Certificate, assembled
from contrastive_checker import Rejected
from contrastive_trees.certificates.encoding import Json
from contrastive_trees.certificates.model import CertifiedModel, Goal, NotCoveredError
from contrastive_trees.certificates.prover import Counterexample, Prover
from contrastive_trees.clock import Clock

CellRow = Mapping[str, int]
"""A row, by the cell (interval or label) that it has of each feature."""
OnReal = Callable[[Json, CellRow], None]
"""Takes a claim and a row that really refutes it. It weakens the claim in place, or raises."""
_READING = (
    "the trees are a true reading of the model, over all values that its columns can have; "
    "the checker's option --rows prints their scores, to compare with the model's own"
)


class Draft:
    """A certificate in the making."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.claims: list[Json] = []
        self.trusted: list[str] = []
        """What the checker takes as given, in words."""
        self.uncovered: list[str] = []
        """The claims that have no proof in the file, in words."""
        self._models: list[CertifiedModel] = []

    @contextmanager
    def covering(self, subject: str) -> Iterator[None]:
        """Lists the subject as uncovered, with the cause, if the block cannot prove it."""
        try:
            yield
        except NotCoveredError as error:
            self.uncovered.append(f"{subject}, since {error}")
        except Rejected as error:  # The claim is beyond one of the checker's limits.
            self.uncovered.append(f"{subject}, since the checker refuses it: {error}")
        except TimeoutError:
            self.uncovered.append(f"{subject}, since the time ran out")

    def prove(
        self,
        model: CertifiedModel,
        claim: Json,
        goals: Sequence[Goal],
        is_real: Callable[[CellRow], bool],
        on_real: OnReal | None = None,
    ) -> Json:
        """Returns the claim with these goals, and with a proof that no row meets one.

        `is_real` says whether the model itself gives a row the outcome that the goals stand for.
        `on_real` may then weaken the claim. Without it, such a row raises BackendError.
        """
        claim = claim | {"goals": _entries(goals)}
        leaves, table = model.leaves(claim.get("differ", ()))
        for row in Prover(leaves, table, claim, self.clock).counterexamples():
            if not is_real(row.cells):
                tied = _tied_condition(goals[row.goal], row)
                claim["goals"][row.goal][tied]["at_least"] = row.totals[tied] + float(leaves.unit)
            elif on_real:
                on_real(claim, row.cells)
            else:
                raise BackendError(
                    "the answer is wrong: the search for its certificate found a row that "
                    "refutes it, and the model's own predict agrees"
                )
        return claim

    def add(self, model: CertifiedModel, claim: Json, goals: Sequence[Goal], meaning: str) -> None:
        """Adds a proved claim. `meaning` names the rows that its goals stand for."""
        if model not in self._models:
            self._models.append(model)
        self.claims.append({"model": self._models.index(model), **claim})
        number = len(self.claims)
        self.trusted.append(f"the conditions on the sums in claim {number} are met by {meaning}")
        for whose, scoring in zip(("model", "challenger"), model.scorings, strict=False):
            if scoring.model.threshold is not None:
                self.trusted.append(
                    f"the {whose} gives the class {scoring.model.classes[1]} from a score of "
                    f"{scoring.model.threshold:.12g} upwards"
                )
        if has_raised_level(claim, goals) and not model.has_exact_ties:
            self.uncovered.append(
                f"claim {number} for rows that lie within the library's rounding of the cut-off, "
                "which only the model's own predict can decide"
            )

    def finished(self, assumptions: Sequence[str]) -> Certificate:
        """Returns the certificate. The `assumptions` narrow the rows that its features admit."""
        trusted = []
        if self.claims:
            trusted = list(dict.fromkeys([_READING, *self.trusted, *assumptions]))
        subject = {"models": [model.entry() for model in self._models]}
        return assembled(subject, self.claims, trusted, self.uncovered)


def has_raised_level(claim: Json, goals: Sequence[Goal]) -> bool:
    """Returns whether a tie has made a claim ask for more than these goals do."""
    return bool(claim["goals"] != _entries(goals))


def _entries(goals: Sequence[Goal]) -> Json:
    """Returns goals as the file holds them."""
    return [[condition.entry() for condition in goal] for goal in goals]


def _tied_condition(goal: Goal, row: Counterexample) -> int:
    """Returns the condition that a row most likely fails by the library's arithmetic.

    Raises BackendError if the row meets all by more than rounding.
    """
    doubts = [
        (total >= condition.levels.exact, total - condition.levels.certain, index)
        for index, (condition, total) in enumerate(zip(goal, row.totals, strict=True))
        if total < condition.levels.certain
    ]
    if not doubts:
        raise BackendError("the model's own predict does not agree with the certificate's trees")
    return min(doubts)[-1]
