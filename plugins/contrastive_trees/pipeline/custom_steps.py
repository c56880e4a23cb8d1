"""What a step that is not known by name does to each column, as found by probing it.

It is tried on every number and word that it keeps, around them and between them, and on the values
of the data. It is refused unless each output follows one input. If it changes course at a number
that it does not keep, it is *irregular* in that input, whose values are then listed if they can be.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.fitted_constants import Store, stores_of
from contrastive_trees.pipeline.probes import MIXES, NeedsDataError, Trials, UnfitError, are_alike
from contrastive_trees.pipeline.samples import Sample
from contrastive_trees.pipeline.segments import Course
from contrastive_trees.readers.family import untranslatable
from contrastive_trees.readers.optbinning_variables import (
    categorical_variables,
    numerical_variables,
)
from contrastive_trees.values import is_number, native

_STRANGERS = ["a Stranger", "another stranger?"]
_MOST_KEPT = 5_000_000
"""Of numbers for one input, times the inputs."""
_MOST_LISTS_TRIED = 8
_LIBRARIES = ("category_encoders", "contrastive_trees", "feature_engine", "optbinning")
"""The packages whose steps keep every number and word at which they change course."""


@dataclass
class Treatment:
    """That of one input."""

    categories: list[Any] | None = None
    markers: list[Any] = field(default_factory=list)
    edges: Array = field(default_factory=lambda: np.zeros(0))
    refused: list[int] = field(default_factory=list)
    """The levels between the edges that it does not take."""
    undefined: list[int] = field(default_factory=list)
    """Those that it turns into NaN or infinity."""
    is_irregular: bool = False
    """Whether it rises and falls at numbers that it does not keep. With many, it has no edges."""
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


class ProbingError(InputError):
    """A step is refused because made-up rows show nothing of it. Real ones may."""


def is_custom(step: Any) -> bool:
    """Whether a step may run the user's own code, which can do anything to any value."""
    package = type(step).__module__.partition(".")[0]
    return package not in _LIBRARIES or hasattr(step, "transformer")


def probe(
    step: Any,
    count: int,
    names: Sequence[Any] | None,
    sample: Sample | None = None,
    earlier: Probed | None = None,
) -> Probed:
    """Returns what a step with `count` inputs does to each, or refuses it.

    The `earlier` result, which was found without data, stands if the sample bears it out.
    """
    name = type(step).__name__
    function = getattr(getattr(step, "func", None), "__name__", None)
    if function:
        name += f" of {function}"
    try:
        if earlier and (sample is None or _is_borne_out(earlier, sample)):
            return earlier
        probing = _Probing(step, count, names, sample)
        if sample and not sample.is_explained(probing.trials, []):
            raise UnfitError(MIXES)
    except UnfitError as error:
        refusal = untranslatable(f"the pipeline step {name}", f"it {error}")
        if isinstance(error, NeedsDataError):
            raise ProbingError(str(refusal)) from None
        raise refusal from None
    for place, variable in categorical_variables(step).items():
        probing.treatments[place] = Treatment(
            variable.categories, variable.special_codes, fills_blanks=True
        )
    return Probed(name, probing.treatments, probing.outputs, probing.trials)


def _is_borne_out(probed: Probed, sample: Sample) -> bool:
    """Whether the data shows nothing of a step that made-up rows did not."""
    if (probed.trials.owners < 0).any():
        return False
    for place, treatment in enumerate(probed.treatments):
        categories = treatment.categories
        if categories and not sample.words(place):
            return False  # Only the data can tell whether numbers are categories.
        takes_words = treatment.keeps_words or treatment.blanked_words is not None
        if categories is None and not takes_words and sample.words(place):
            return False
    kept = [number for number, output in enumerate(probed.outputs) if output.is_kept]
    return sample.is_explained(probed.trials, kept)


def _are_mostly_other_numbers(values: Array, listed: list[Any]) -> bool:
    """Whether a step only picks some numbers from a column, as `isin` does, and is no encoder."""
    return values.dtype.kind in "iuf" and 2 * np.isin(values, listed).sum() < len(values)


class _Probing:
    """Finds the `treatments` and `outputs` of one step."""

    def __init__(
        self, step: Any, count: int, names: Sequence[Any] | None, sample: Sample | None
    ) -> None:
        self._step, self._names, self._sample = step, names, sample
        stores = stores_of(step, names)
        self._stores = [
            [store for store in stores if store.owner in (place, None)] for place in range(count)
        ]
        for place in range(count):
            if sample and sample.words(place):
                self._stores[place].append(Store(sample.words(place), place, is_special=False))
        self.trials = Trials(step, names, self._rows())
        self._tried: dict[int, Array] = {}
        self._for_blank: dict[int, Array] = {}
        self._mute: set[int] = set()
        """The inputs whose floats show nothing."""
        self.treatments = [Treatment() for _ in range(count)]
        self._outputs: dict[int, Output] = {}
        for place, course in enumerate(self._courses()):
            self._read_numbers(place, course)
        if sample:  # A real row may hide from `find_owners` that columns mix, as a zero does.
            self.trials.check_independence(self._tried)
        self._read_words()
        if sample:
            self._read_other_values(sample)
        self.trials.check_independence(self._tried)
        if not self._outputs:
            raise NeedsDataError("gives every row the same")
        self.outputs = [
            self._outputs.get(number) or Output(self._likely_owner(number))
            for number in range(len(self.trials.owners))
        ]

    def _likely_owner(self, number: int) -> int:
        """Returns the input for an output that never changed: its namesake, or any that is used."""
        name = self.trials.output_names[number]
        if self._names and name in self._names:
            return list(self._names).index(name)
        return next(iter(self._outputs.values())).place

    def _read_other_values(self, sample: Sample) -> None:
        """Takes the values of an input for categories if they are no numbers or words, as dates."""
        for place, values in enumerate(sample.values):
            first = native(values[0]) if len(values) else 0
            is_other = not (is_number(first) or isinstance(first, str))
            is_read = any(
                output.place == place and not output.is_kept for output in self._outputs.values()
            )
            if is_other and is_read:
                self.treatments[place] = Treatment(categories=[], is_open=True)

    def _kept(self, place: int, is_text: bool, is_special: bool = False) -> list[Any]:
        stores = (x for x in self._stores[place] if x.is_special or not is_special)
        values = (value for store in stores for value in store.values)
        return list(dict.fromkeys(x for x in values if isinstance(x, str) == is_text))

    def _rows(self) -> Iterator[list[Any]]:
        """Yields rows that the step may take: of the data, of numbers, and of what it keeps."""
        if self._sample:
            yield from self._sample.rows()
        yield [1.0] * len(self._stores)
        owned = [
            [store.values for store in stores if store.owner is not None] for stores in self._stores
        ]
        longest = [max(lists, key=len, default=[1.0])[0] for lists in owned]
        yield [cell if isinstance(cell, str) else float(cell) for cell in longest]
        words = [_lists_of_words(store.values for store in stores) for stores in self._stores]
        yield [max(lists, key=len, default=_STRANGERS)[0] for lists in words]
        # Beside its categories, an encoder keeps labels of its own making, which it does not take.
        owned_words = list(map(_lists_of_words, owned))
        for turn in range(_MOST_LISTS_TRIED):
            yield [lists[turn % len(lists)][0] if lists else 1.0 for lists in owned_words]

    def _courses(self) -> list[Course]:
        """Runs the step along each input that takes numbers, until every jump is located."""
        trials, count = self.trials, len(self._stores)
        kept = [np.array(self._kept(place, is_text=False), float) for place in range(count)]
        if max(map(len, kept)) * count > _MOST_KEPT:
            raise UnfitError("keeps too many numbers to try them all")
        trials.kept = dict(enumerate(kept))
        courses = list(map(Course, kept))
        tried = {place: course.first_values() for place, course in enumerate(courses)}
        numeric = {place: tried[place] for place in tried if not trials.wants_words(place)}
        taken = self._try(numeric)
        if self._sample:
            self._find_owners_in(self._sample)
        while tried:
            outputs = trials.outputs(taken)
            for place, values in tried.items():
                none = np.zeros((0, (trials.owners == place).sum()))
                courses[place].add(values, taken.get(place, values[:0]), outputs.get(place, none))
            further = {place: courses[place].further_values() for place in tried}
            tried = {place: values for place, values in further.items() if len(values)}
            taken = trials.taken(tried)
        return courses

    def _find_owners_in(self, sample: Sample) -> None:
        """Finds the inputs of the outputs that only real values move, or whole ones near them."""
        present = {place: values for place, values in enumerate(sample.values) if len(values)}
        self.trials.find_owners(present)
        if (self.trials.owners < 0).any():
            widened = sample.with_whole_numbers()
            with suppress(UnfitError):  # An encoder may refuse the numbers between its categories.
                self.trials.find_owners({place: widened[place] for place in present})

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
        """Notes an input's categories if the step looks its numbers up, and else its levels."""
        treatment, spikes = self.treatments[place], course.spikes()
        specials = self._kept(place, is_text=False, is_special=True)
        is_level = course.is_level_between(spikes)
        told = [number for number in course.values[spikes].tolist() if number not in specials]
        known = self._categories(place, told) if is_level else []
        only_picks = self._sample and _are_mostly_other_numbers(self._sample.values[place], told)
        if len(known) > 1 and not (only_picks and is_custom(self._step)):
            treatment.categories = known
            treatment.markers = [number for number in specials if number in known]
            treatment.is_open = is_custom(self._step)
        elif not is_level or len(spikes):
            treatment.markers = [*specials, *course.blanked()]
            levels = course.levels(treatment.markers)
            treatment.is_irregular = levels is None or levels.stray_turns > 0
            if levels:
                treatment.edges = levels.edges
                treatment.refused, treatment.undefined = levels.refused, levels.undefined
        if is_level and treatment.categories is None and len(known) <= 1:
            self._mute.add(place)
        self._note_outputs(place, course.is_kept(), course.is_stepped)

    def _first_word(self, place: int) -> Array:
        """Returns the word that an input is most likely to take, as an array."""
        usual = self.trials.usual_word(place)
        if usual is not None:
            return usual
        return np.array(max(self._own_lists(place), key=len)[:1], object)

    def _read_words(self) -> None:
        """Tries words on the inputs that have no categories yet, and notes what they get."""
        trials = self.trials
        numerical = numerical_variables(self._step)
        # Most columns of numbers refuse the first word, and need not be tried with the rest.
        firsts = {
            place: self._first_word(place)
            for place, treatment in enumerate(self.treatments)
            if treatment.categories is None and place not in numerical
        }
        words = {place: np.array(self._words(place), object) for place in trials.taken(firsts)}
        numbers = dict(self._tried)
        taken = self._try(words)
        outputs = trials.outputs(taken)
        for_strangers, told, is_kept = {}, {}, {}
        for place, results in outputs.items():
            for_strangers[place] = results[np.isin(taken[place], _STRANGERS)]
            told[place] = _told_apart(taken[place], results, for_strangers[place])
            is_kept[place] = (results == trials.coded(taken[place])[:, None]).all(axis=0)
        respelt = {place: _near(told[place]) for place in told if not is_kept[place].any()}
        for_respelt = trials.outputs(trials.taken(respelt))
        for place, results in outputs.items():
            treatment, strange = self.treatments[place], for_strangers[place]
            treatment.keeps_words = bool(is_kept[place].any())
            if treatment.keeps_words:
                if place in self._mute:
                    self._note_outputs(place, is_kept[place], True)
                filler = self._filler(place)
                for number in np.flatnonzero(trials.owners == place).tolist():
                    self._outputs[number] = self._outputs[number]._replace(filler=filler)
            elif place not in self._mute:
                is_blank = np.isnan(results).any(axis=1)
                is_alone = not np.isnan(strange).any()
                treatment.blanked_words = taken[place][is_blank & is_alone].tolist()
            elif told[place] or self._is_of_words(place, results):
                # A word that is only a part of a category, or one spelling of it, is none.
                others = np.concatenate([strange, for_respelt.get(place, results[:0])])
                usual = strange[:1] if len(strange) else np.array(np.inf)
                is_exact = bool(told[place]) and are_alike(others, usual).all()
                specials = self._kept(place, is_text=True, is_special=True)
                self.treatments[place] = Treatment(
                    self._categories(place, told[place]) if is_exact else [],
                    [word for word in specials if word in told[place]],
                    fills_blanks=treatment.fills_blanks,
                    is_open=not is_exact or bool(self._are_words(results).any()),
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
        """Returns the word that it was told to put in for a missing value, and did not learn."""
        for_blank = set(np.ravel(self._for_blank.get(place, ())).tolist())
        told = self.trials.codes if is_custom(self._step) else vars(self._step).values()
        words = [word for word in told if isinstance(word, str)]
        return next((word for word in words if self.trials.codes.get(word) in for_blank), None)

    def _categories(self, place: int, told: list[Any]) -> list[Any]:
        """Returns the values that are told from strangers, and those that are kept with them."""
        invented = self._group_labels(place)
        wanted = set(told) - invented
        lists = [store.values for store in self._stores[place] if wanted.issubset(store.values)]
        values = min(lists, key=len) if wanted and lists else told
        return [value for value in dict.fromkeys(values) if value not in invented]

    def _group_labels(self, place: int) -> set[Any]:
        """Returns the labels that a `CountEncoder` invents for its groups of rare categories."""
        groups = getattr(self._step, "_min_group_categories", None) or {}
        lumped = groups.get(self._names[place] if self._names else place, {})
        return set(lumped.values()).difference(lumped)

    def _note_outputs(
        self, place: int, is_kept: Array, is_stepped: bool, filler: Any = None
    ) -> None:
        numbers = np.flatnonzero(self.trials.owners == place).tolist()
        for number, is_own in zip(numbers, is_kept.tolist(), strict=True):
            self._outputs[number] = Output(place, is_own, is_stepped, filler)


def _lists_of_words(lists: Iterable[list[Any]]) -> list[list[Any]]:
    return [values for values in lists if isinstance(values[0], str)]


def _told_apart(values: Array, made: Array, strange: Array) -> list[Any]:
    """Those that get something else than any stranger does."""
    is_strange = np.logical_and.reduce(are_alike(made[:, None], strange), axis=2)
    return list(values[~is_strange.any(axis=1)].tolist())


def _near(told: list[Any]) -> Array:
    """Other spellings of these words, and words that contain them."""
    words = (x for x in told if isinstance(x, str))
    near = {y for x in words for y in (f"{x}¿", f"¿{x}", f" {x}", x.swapcase())}
    return np.array(sorted(near.difference(told)), object)
