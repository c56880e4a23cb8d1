"""The interface of a backend, which is a solver that searches for the smallest explanation.

Its attributes say which problems it takes. Its method `solve` yields an *event* for each step
forward: `Found`, `LowerBound`, `Optimal` or `Unsolvable`. docs/writing-a-backend.md has an example.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

from contrastive.errors import InputError, is_out_of_memory, unknown
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.task import Task
from contrastive.logic.explanation import Explanation
from contrastive.logic.formula import TRUE, Assignment, Opaque


@dataclass(frozen=True)
class Found:
    """A valid explanation, which may not be the best."""

    explanation: Explanation


@dataclass(frozen=True)
class LowerBound:
    """A proof that what the objective minimises first is at least `size` in every explanation.

    Under the objective `cost`, `size` is a cost in ten-thousandths.
    """

    size: int


@dataclass(frozen=True)
class Optimal:
    """An explanation that is proved best by all criteria. Each later one is a further optimum."""

    explanation: Explanation


@dataclass(frozen=True)
class Unsolvable:
    """A proof that there is no explanation."""

    cause: str = "no explanation fits the vocabulary and max_width"
    assignment: Assignment | None = None
    """The true atoms of a case that shows the cause, if there is one."""


Event = Found | LowerBound | Optimal | Unsolvable
"""What a backend's `solve` may yield."""
ADDITIONS = frozenset({"background", "allowed", "vocabulary", "max_width"})
"""The optional keys of a problem that restrict its cases or its explanations."""


@dataclass(frozen=True)
class Option:
    """A setting of a backend, which users give as `-O BACKEND.NAME=VALUE`."""

    help: str
    default: Any
    convert: Callable[[Any], Any] = str
    """Turns text from the command line, or a value from Python, into the option's value.

    It raises ValueError for a bad one.
    """


def whole_number(least: int, most: int) -> Callable[[Any], int]:
    """Returns the `convert` of an option that takes an integer in this range."""

    def convert(value: Any) -> int:
        if not str(value).isdecimal() or not least <= int(value) <= most:
            raise ValueError(f"expected a number from {least} to {most}, found {value!r}")
        return int(value)

    return convert


class Backend(ABC):
    """A search method. A subclass sets `name`, narrows what it takes, and implements `solve`."""

    name: ClassVar[str]
    """The name by which users select the backend."""
    description: ClassVar[str] = ""
    """One line for `contrastive backends`."""
    priority: ClassVar[int] = 0
    """`auto` takes the highest. The built-in backends have 10 and more."""
    kinds: ClassVar[frozenset[Kind]] = frozenset(Kind)
    """The kinds of problem that the backend supports."""
    additions: ClassVar[frozenset[str]] = ADDITIONS
    """The optional keys of a problem, among `ADDITIONS`, that the backend supports."""
    objectives: ClassVar[frozenset[Objective]] = frozenset({Objective.SIZE})
    """The objectives that the backend can minimise."""
    takes_costs: ClassVar[bool] = False
    """Whether the backend supports costs. The objective `cost` always has them."""
    max_width: ClassVar[int | None] = None
    """If set, the backend supports only problems whose own `max_width` is at most this."""
    max_atoms: ClassVar[int | None] = None
    """If set, the backend supports only problems with at most this many atoms."""
    formulas: ClassVar[frozenset[str]] = frozenset({"plain"})
    """The formulas that it takes: "plain" for propositional ones, and the qualified names of
    `Opaque` classes, which wrap an object such as a model ("opaque" for all of those).
    """
    all_optima: ClassVar[bool | frozenset[Kind]] = False
    """Whether it yields every distinct optimum when the task asks for that, or for which kinds."""
    options: ClassVar[Mapping[str, Option]] = MappingProxyType({})
    """The backend's settings, by name."""
    punctual: ClassVar[frozenset[Kind]] = frozenset()
    """The kinds for which the backend obeys `task.deadline` itself, and so needs no worker."""
    install_hint: ClassVar[str] = ""
    """What to tell a user who lacks the solver."""

    @abstractmethod
    def solve(self, task: Task) -> Iterator[Event]:
        """Searches, and yields an event for each step forward. It may be killed at any moment."""

    def why_unfit(self, problem: Problem) -> str | None:
        """Returns a reason beyond its attributes to refuse a problem, as "does not take …"."""
        return None

    def version(self) -> str:
        """Imports the solver, and returns its version. ImportError marks it as missing."""
        return ""


def why_missing(backend: Backend) -> str | None:
    """Returns why the backend's solver cannot be loaded, or None if it can."""
    try:
        backend.version()
    except Exception as error:
        if is_out_of_memory(error):
            raise
        hint = f"; {backend.install_hint}" if backend.install_hint else ""
        return f"is not available ({error}){hint}"
    return None


def why_unfit(backend: Backend, problem: Problem, all_optima: bool = False) -> str | None:
    """Returns why `backend` cannot take `problem`, or None if it can.

    With `all_optima`, the backend must also be able to list all optima.
    """
    if problem.kind not in backend.kinds:
        return f"does not take the kind '{problem.kind}'"
    fact_type = type(problem.fact)
    forms = {"plain"}
    if problem.is_opaque:
        forms = {"opaque", f"{fact_type.__module__}.{fact_type.__qualname__}"}
    if not forms & backend.formulas:
        shown = str(problem.fact) if isinstance(problem.fact, Opaque) else "plain formulas"
        return f"does not take {shown}"
    for addition in sorted(ADDITIONS - backend.additions):
        if getattr(problem, addition) not in (None, TRUE):
            return f"does not take '{addition}'"
    if problem.objective not in backend.objectives:
        return f"does not take the objective '{problem.objective}'"
    if problem.costs is not None and not backend.takes_costs:
        return "does not take costs"
    if backend.max_width and not 0 < (problem.max_width or 0) <= backend.max_width:
        return f"needs max_width to be at most {backend.max_width}"
    if backend.max_atoms is not None and len(problem.atoms) > backend.max_atoms:
        return f"takes at most {backend.max_atoms} atoms"
    listing = backend.all_optima
    lists_optima = listing if isinstance(listing, bool) else problem.kind in listing
    if all_optima and not lists_optima:
        return "does not list further optima"
    return why_missing(backend) or backend.why_unfit(problem)


def option_values(backend: Backend, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns all of the backend's options: the `settings`, converted, and else the defaults."""
    values = {name: option.default for name, option in backend.options.items()}
    for name, value in settings.items():
        if name not in backend.options:
            raise unknown(f"option of {backend.name!r}:", name, backend.options)
        try:
            values[name] = backend.options[name].convert(value)
        except (ValueError, TypeError) as error:
            raise InputError(f"option {backend.name}.{name}: {error}") from None
    return values
