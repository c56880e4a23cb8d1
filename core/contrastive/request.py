"""The keywords that questions about rule sets and about models share.

Each keyword is declared once, as a field of `ChangeRequest` or of a subclass. Python calls, the
command line and policy files all fill such a request. `takes_keywords` gives a method the keywords.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from functools import cached_property, wraps
from numbers import Integral
from typing import Any, ParamSpec, TypeVar, get_type_hints

from contrastive.errors import InputError, unknown
from contrastive.extension.backend import Backend
from contrastive.ir.objective import Objective
from contrastive.result import Result
from contrastive.runtime.driver import Backends, Driver
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT, deadline_after
from contrastive.variables import Costs, Limits

__all__ = ["ChangeRequest", "keyword", "keywords_of", "stated_keywords", "takes_keywords"]

_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")
_CHECKED_TYPES: list[tuple[str, Any, str]] = [
    ("limits", Limits, "Limits(...)"),
    ("costs", Costs, "Costs(...)"),
    ("objective", str, "a text"),
    ("options", Mapping, "a mapping from names to values"),
    ("on_progress", Callable, "a function"),
]
"""Keywords, each with its type and the words for that."""


def keyword(default: Any, meaning: str) -> Any:
    """Returns a dataclass field that users may give as a keyword. `help()` shows its meaning."""
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True, kw_only=True)
class ChangeRequest:
    """What may change, which change is the best, and how it is searched for.

    Making one raises InputError for a value of the wrong type, or for values that clash.
    """

    limits: Limits | None = keyword(None, "What may change.")
    costs: Costs | None = keyword(None, "What a change costs.")
    objective: Objective | str = keyword(
        Objective.SIZE, "'size' for the fewest changes, or 'cost' for the cheapest."
    )
    alternatives: int | None = keyword(None, "How many different answers to list.")
    backend: Backends = keyword("auto", "The solver, or several that race.")
    crosscheck: bool = keyword(False, "Let the backends finish, and raise if they disagree.")
    options: Mapping[str, Any] | None = keyword(None, "The backends' own options.")
    time_limit: float | None = keyword(DEFAULT_TIME_LIMIT, "In seconds. None is no limit.")
    on_progress: Callable[[Result], None] | None = keyword(None, "Gets each better result.")

    def __post_init__(self) -> None:
        for name, value_type, expected in _CHECKED_TYPES:
            value = getattr(self, name)
            if value is not None and not isinstance(value, value_type):
                raise _wrong_type(name, value, expected)
        if self.crosscheck not in (True, False):
            raise _wrong_type("crosscheck", self.crosscheck, "true or false")
        # These two raise for an unknown objective, and for a time limit that is not above 0.
        Objective.named(self.objective)
        deadline_after(self.time_limit)
        count = self.alternatives
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise InputError(f"the number of alternatives must be 1 or more, not {count!r}")
        if "auto" in self.named_backends:
            raise InputError("the backend 'auto' does not go with others")
        if self.crosscheck and len(self.named_backends) == 1:
            raise InputError("a cross-check needs two backends; name another, or none for all")

    def driver(self) -> Driver:
        """Returns the driver for the problems of one question. Its clock starts now."""
        return Driver(
            self.backend, self.time_limit, self.crosscheck, self.options, self.on_progress
        )

    @cached_property
    def named_backends(self) -> list[str | Backend]:
        """The backends that the user names, without repeats. The list is empty for "auto"."""
        is_single = isinstance(self.backend, str) or not isinstance(self.backend, Iterable)
        backends: Any = [self.backend] if is_single else list(self.backend)  # type: ignore[arg-type]
        if not all(isinstance(backend, str | Backend) for backend in backends):
            raise _wrong_type("backend", self.backend, "a backend's name, or a list of names")
        distinct = list(dict.fromkeys(backends))
        return [] if distinct == ["auto"] else distinct


def _wrong_type(name: str, value: object, expected: str) -> InputError:
    """Returns the error for a keyword whose value is not of the `expected` kind."""
    return InputError(f"{name!r} cannot be {value!r:.60}; it must be {expected}")


def keywords_of(*request_types: Any) -> dict[str, Field[Any]]:
    """Returns the fields of these dataclasses that `keyword` declares, by name."""
    return {
        declared.name: declared
        for request_type in request_types
        for declared in fields(request_type)
        if "meaning" in declared.metadata
    }


def stated_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the keywords without those that are None, which stands for "not given".

    The time limit stays, since there None means that there is no limit.
    """
    return {
        name: value for name, value in keywords.items() if value is not None or name == "time_limit"
    }


def takes_keywords(
    *request_types: type, without: Collection[str] = (), only: Collection[str] = ()
) -> Callable[[Callable[_Parameters, _Returned]], Callable[_Parameters, _Returned]]:
    """Returns a decorator for a method whose `**keywords` are those of these dataclasses.

    The method takes all of them but those in `without`, or else `only` some. `help()` lists them,
    and any other keyword raises InputError.
    """
    declared = keywords_of(*request_types)
    names = [name for name in only or declared if name not in without]
    types = {name: hint for cls in request_types for name, hint in get_type_hints(cls).items()}

    def decorate(method: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
        """Returns the method with these keywords in its signature and docstring, and checked."""
        signature = inspect.signature(method)
        parameters = dict(signature.parameters)
        del parameters["keywords"]
        for name in names:
            parameter = inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=declared[name].default,
                annotation=types[name],
            )
            parameters.setdefault(name, parameter)

        @wraps(method)
        def checking(*args: _Parameters.args, **keywords: _Parameters.kwargs) -> _Returned:
            """Calls the method. Raises InputError for a keyword that it does not take."""
            for name in keywords:
                if name in declared and name not in parameters:
                    raise InputError(f"{method.__name__}() does not take the keyword {name!r}")
                if name not in parameters:
                    raise unknown("keyword", name, list(parameters)[1:])
            return method(*args, **keywords)

        meanings = "\n".join(f"{name}: {declared[name].metadata['meaning']}" for name in names)
        checking.__doc__ = f"{inspect.getdoc(method)}\n\n{meanings}"
        checking.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
        return checking

    return decorate
