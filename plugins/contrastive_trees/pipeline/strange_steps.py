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
    is_open: bool = False
    """Whether it may have been fitted on other categories than those."""
    keeps_words: bool = False
    blanked_words: list[str] | None = None
    """If it takes numbers but also changes words, those that it makes missing."""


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
        raise untranslatable(f"the pipeline step {name}", f"it {error}") from None
    return Probed(name, probing.treatments, probing.outputs, probing.trials)


class _Probing:
    def __init__(self, step: Any, count: int, names: Sequence[Any] | None) -> None:
        self._step, stores = step, stores_of(step, names)
        self._stores = [[x for x in stores if x.owner in (n, None)] for n in range(count)]
        self.trials = trials = Trials(step, names, self._rows())
        self._tried: dict[int, Array] = {}
        self._for_blank: dict[int, Array] = {}
        self._mute: set[int] = set()
        """The inputs whose floats show nothing."""
        self.treatments, self._outputs = [Treatment() for _ in range(count)], dict[int, Output]()
        courses = self._courses()
        for place, course in enumerate(courses):
            try:
                self._read_numbers(place, course)
            except UnfitError as error:
                raise UnfitError(f"{error} in {names[place]!r}" if names else error) from None
        self._read_words()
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
        taken = self._try({n: own for n, own in tried.items() if not trials.wants_words(n)})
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
            self._for_blank[place] = made
        return taken

    def _read_numbers(self, place: int, course: Course) -> None:
        own, spikes = self.treatments[place], course.spikes()
        specials = self._kept(place, is_text=False, is_special=True)
        is_level = course.is_level_between(spikes)
        told = [x for x in course.values[spikes].tolist() if x not in specials]
        if is_level and len(known := self._categories(place, told)) > 1:
            own.categories, own.markers = known, [x for x in specials if x in known]
        elif not is_level or len(spikes):
            own.markers = [*specials, *course.blanked()]
            own.edges, refused = course.levels(own.markers)
            own.refused = refused or None
        if is_level and own.categories is None:
            self._mute.add(place)
        self._note_outputs(place, course.is_kept(), course.is_stepped)

    def _read_words(self) -> None:
        trials = self.trials
        places = (n for n, own in enumerate(self.treatments) if own.categories is None)
        # Most columns of numbers refuse the first word, and need not be tried with the rest.
        firsts = {n: np.array(max(self._own_lists(n), key=len)[:1], object) for n in places}
        words = {n: np.array(self._words(n), object) for n in trials.taken(firsts)}
        numbers, taken = dict(self._tried), self._try(words)
        outputs = trials.outputs(taken)
        strange = {n: made[np.isin(taken[n], _STRANGERS)] for n, made in outputs.items()}
        told = {n: _told_apart(taken[n], made, strange[n]) for n, made in outputs.items()}
        is_kept = {n: (x == trials.coded(taken[n])[:, None]).all(0) for n, x in outputs.items()}
        near = trials.outputs(
            trials.taken({n: _near(told[n]) for n in told if not is_kept[n].any()})
        )
        for place, made in outputs.items():
            own = self.treatments[place]
            own.keeps_words = bool(is_kept[place].any())
            if own.keeps_words:
                if place in self._mute:
                    self._note_outputs(place, is_kept[place], True)
                for number in np.flatnonzero(trials.owners == place).tolist():
                    filler = self._filler(place)
                    self._outputs[number] = self._outputs[number]._replace(filler=filler)
            elif place not in self._mute:
                is_blank = np.isnan(made).any(axis=1)
                is_alone = not np.isnan(strange[place]).any()
                own.blanked_words = taken[place][is_blank & is_alone].tolist()
            elif told[place] or self._is_of_words(place, made):
                # A word that is only a part of a category, or one spelling of it, is none.
                others = np.concatenate([strange[place], near.get(place, made[:0])])
                usual = strange[place][:1] if len(strange[place]) else np.array(np.inf)
                is_exact = bool(told[place]) and are_alike(others, usual).all()
                self.treatments[place] = Treatment(
                    self._categories(place, told[place]) if is_exact else [],
                    [x for x in self._kept(place, True, is_special=True) if x in told[place]],
                    fills_blanks=own.fills_blanks,
                    is_open=not is_exact or bool(self._are_words(made).any()),
                )
                self._note_outputs(place, is_kept[place], True)
            elif place in numbers:
                self._tried[place] = numbers[place]

    def _words(self, place: int) -> list[Any]:
        """A step that tells no floats apart may still know numbers that come as objects."""
        own = (x for values in self._own_lists(place) for x in values if place in self._mute)
        return list(dict.fromkeys([*self._kept(place, is_text=True), *own, *_STRANGERS]))

    def _own_lists(self, place: int) -> Iterator[list[Any]]:
        """Those that are kept for this very input, or else a stranger."""
        yield _STRANGERS[:1]
        for store in self._stores[place]:
            if store.owner is not None and (place in self._mute or type(store.values[0]) is str):
                yield store.values

    def _is_of_words(self, place: int, made: Array) -> bool:
        """For an input whose floats show nothing, and that tells no kept word from a stranger."""
        has_words = any(type(x[0]) is str and len(x) > 1 for x in self._own_lists(place))
        is_changed = len(np.unique(made[:, self._are_words(made)], axis=0)) > 1
        return is_changed or has_words

    def _are_words(self, made: Array) -> Array:
        return np.asarray(np.isin(made, list(self.trials.codes.values())).all(axis=0))

    def _filler(self, place: int) -> Any:
        """The word that it was told to put in for a missing value, and did not learn."""
        made, codes = self._for_blank.get(place, ()), self.trials.codes
        told = (x for x in getattr(self._step, "__dict__", {}).values() if isinstance(x, str))
        return next((word for word in told if codes.get(word) in np.ravel(made)), None)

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


def _told_apart(values: Array, made: Array, strange: Array) -> list[Any]:
    """Those that get something else than any stranger does."""
    is_strange = np.logical_and.reduce(are_alike(made[:, None], strange), axis=2)
    return list(values[~is_strange.any(axis=1)].tolist())


def _near(told: list[Any]) -> Array:
    """Other spellings of these words, and words that contain them."""
    words = (x for x in told if isinstance(x, str))
    near = {y for x in words for y in (f"{x}¿", f"¿{x}", f" {x}", x.swapcase())}
    return np.array(sorted(near.difference(told)), object)
