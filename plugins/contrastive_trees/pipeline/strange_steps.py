"""What a step that is not known by name does to each column, as found by probing it.

It is tried on every number and word that it keeps, around them and between them. It is refused
unless each output follows one input, and changes course only at such a number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.courses import Course
from contrastive_trees.pipeline.keepsakes import stores_of
from contrastive_trees.pipeline.trials import Trials, UnfitError, are_alike
from contrastive_trees.readers.family import untranslatable

_STRANGERS = ["a Stranger", "another stranger?"]
_MOST_KEPT = 5_000_000
"""Of numbers for one input, times the inputs."""


@dataclass
class Treatment:
    """That of one input."""

    categories: list[Any] | None = None
    markers: list[Any] = field(default_factory=list)
    edges: Array = field(default_factory=lambda: np.zeros(0))
    refused: list[int] | None = None
    """The levels between the edges for which it is not defined."""
    fills_blanks: bool = False
    lumps: bool = False
    """Whether it gives one name to all categories but those."""


class Output(NamedTuple):
    place: int
    """That of its input."""
    is_kept: bool = False
    """Whether it is that input as it was, but perhaps for missing values."""
    is_stepped: bool = True
    filler: Any = None


class Probed(NamedTuple):
    name: str
    treatments: list[Treatment]
    outputs: list[Output]
    trials: Trials


def probe(step: Any, count: int, names: Sequence[Any] | None) -> Probed:
    name = type(step).__name__
    if function := getattr(getattr(step, "func", None), "__name__", None):
        name += f" of {function}"
    try:
        probing = _Probing(step, count, names)
    except UnfitError as error:
        raise untranslatable(
            f"the pipeline step {name}",
            f"it {error}. A step must treat each column alone or, if it only adds columns, come "
            "first and be given a DataFrame",
        ) from None
    return Probed(name, probing.treatments, probing.outputs, probing.trials)


class _Probing:
    def __init__(self, step: Any, count: int, names: Sequence[Any] | None) -> None:
        self._step, stores = step, stores_of(step, names)
        self._stores = [[x for x in stores if x.owner in (n, None)] for n in range(count)]
        self.trials = trials = Trials(step, names, self._rows())
        self._tried: dict[int, Array] = {}
        self.treatments, self._outputs = [Treatment() for _ in range(count)], dict[int, Output]()
        courses = self._courses()
        self._read_words([n for n, course in enumerate(courses) if self._read_numbers(n, course)])
        trials.check_independence(self._tried)
        if not self._outputs:
            raise UnfitError("gives every row the same")
        # An output that never changes may as well be said to follow any input that is used.
        constant = Output(next(iter(self._outputs.values())).place)
        self.outputs = [self._outputs.get(n, constant) for n in range(len(trials.owners))]

    def _kept(self, place: int, is_text: bool, is_special: bool = False) -> list[Any]:
        stores = (x for x in self._stores[place] if x.is_special or not is_special)
        values = (value for store in stores for value in store.values)
        return list(dict.fromkeys(x for x in values if isinstance(x, str) == is_text))

    def _rows(self) -> Iterator[list[Any]]:
        """Of numbers, of what may be each input's own categories, and of words."""
        yield [1.0] * len(self._stores)
        own = [[x.values for x in stores if x.owner is not None] for stores in self._stores]
        yield [max(lists, key=len, default=[1.0])[0] for lists in own]
        words = [
            [x.values for x in stores if isinstance(x.values[0], str)] for stores in self._stores
        ]
        yield [max(lists, key=len, default=_STRANGERS)[0] for lists in words]

    def _courses(self) -> list[Course]:
        trials, count = self.trials, len(self._stores)
        kept = [np.array(self._kept(place, is_text=False), float) for place in range(count)]
        if max(map(len, kept)) * count > _MOST_KEPT:
            raise UnfitError("keeps too many numbers to try them all")
        courses, trials.kept = list(map(Course, kept)), dict(enumerate(kept))
        tried = {place: course.first_values() for place, course in enumerate(courses)}
        taken = self._try(tried)
        while tried:
            outputs = trials.outputs(taken)
            for place, values in tried.items():
                none = np.zeros((0, (trials.owners == place).sum()))
                courses[place].add(values, taken.get(place, values[:0]), outputs.get(place, none))
            tried = {n: more for n in tried if len(more := courses[n].further_values())}
            taken = trials.taken(tried)
        return courses

    def _try(self, values: dict[int, Array]) -> dict[int, Array]:
        """Those that are taken. With a missing value, they show which outputs follow them."""
        trials = self.trials
        taken = trials.taken(values)
        blanks = trials.taken({n: np.array([np.nan], own.dtype) for n, own in taken.items()})
        every = {n: np.append(own, blanks.get(n, own[:0])) for n, own in taken.items()}
        trials.find_owners(every)
        self._tried |= every
        for place, made in trials.outputs(blanks).items():
            self.treatments[place].fills_blanks = bool(np.isfinite(made).any())
        return taken

    def _read_numbers(self, place: int, course: Course) -> bool:
        """True if they show nothing, so that the input may be one of words."""
        own, is_kept, spikes = self.treatments[place], course.is_kept(), course.spikes()
        specials = self._kept(place, is_text=False, is_special=True)
        is_level = course.is_level_between(spikes)
        told = [x for x in course.values[spikes].tolist() if x not in specials]
        if is_level and len(known := self._categories(place, told)) > 1:
            own.categories, own.markers = known, [x for x in specials if x in known]
        elif not is_level or len(spikes):
            own.markers = [*specials, *course.blanked()]
            own.edges, refused = course.levels(own.markers)
            own.refused = refused or None
        self._note_outputs(place, is_kept, course.is_stepped)
        return bool(is_kept.any()) or (is_level and own.categories is None)

    def _read_words(self, places: list[int]) -> None:
        trials = self.trials
        # Most columns of numbers refuse the first word, and need not be tried with the rest.
        firsts = {n: np.array([max(self._lists_of_words(n), key=len)[0]], object) for n in places}
        places = list(trials.taken(firsts))
        words = {n: np.array([*self._kept(n, is_text=True), *_STRANGERS], object) for n in places}
        numbers = {n: self._tried[n] for n in places if n in self._tried}
        taken = self._try(words)
        for place, made in trials.outputs(taken).items():
            values, are_words = taken[place], self._are_words(made)
            strange = made[np.isin(values, _STRANGERS)]
            is_strange = np.logical_and.reduce(are_alike(made[:, None], strange), axis=2)
            told = values[~is_strange.any(axis=1)].tolist()
            if not are_alike(strange, strange[:1]).all():
                # New words stay apart, so only a later step can know the categories.
                self._note_outputs(place, are_words, True, self._filler(place))
            elif told:
                self.treatments[place] = Treatment(
                    self._categories(place, told),
                    [x for x in self._kept(place, is_text=True, is_special=True) if x in told],
                    fills_blanks=self.treatments[place].fills_blanks,
                    lumps=bool(are_words.any()),
                )
                self._note_outputs(place, np.zeros_like(are_words), True)
            elif place in numbers:
                self._tried[place] = numbers[place]

    def _lists_of_words(self, place: int) -> Iterator[list[Any]]:
        """Those that are kept for this very input, or else a stranger."""
        yield _STRANGERS[:1]
        for store in self._stores[place]:
            if store.owner is not None and isinstance(store.values[0], str):
                yield store.values

    def _are_words(self, made: Array) -> Array:
        return np.asarray(np.isin(made, list(self.trials.codes.values())).all(axis=0))

    def _filler(self, place: int) -> Any:
        """The word that it was told to put in for a missing value, and did not learn."""
        trials = self.trials
        made = trials.outputs(trials.taken({place: np.array([np.nan], object)})).get(place, ())
        told = (x for x in vars(self._step).values() if isinstance(x, str))
        return next((word for word in told if trials.codes.get(word) in np.ravel(made)), None)

    def _categories(self, place: int, told: list[Any]) -> list[Any]:
        """Those that are told from strangers, and those that are kept together with them."""
        wanted = set(told)
        whole = [x.values for x in self._stores[place] if wanted and wanted.issubset(x.values)]
        return list(dict.fromkeys(sorted(whole, key=len)[0] if whole else told))

    def _note_outputs(
        self, place: int, is_kept: Array, is_stepped: bool, filler: Any = None
    ) -> None:
        numbers = np.flatnonzero(self.trials.owners == place).tolist()
        for number, is_own in zip(numbers, is_kept.tolist(), strict=True):
            self._outputs[number] = Output(place, is_own, is_stepped, filler)
