"""Finds what an unfamiliar pipeline step does to each column, by probing it.

The step is run on its *fitted constants*, the numbers and strings that it stores, on values around
and between them, and on the values of the data. It is refused unless each output follows one input.
If it *turns*, from rising to falling or back, at a number that is none of its constants, it is
*irregular* in that input, whose values are then listed if they can be (see
`translation/survey.py`). A *word* is a string, and an input's *place* is its position among the
step's columns.

The *owner* of an output is the one input that it follows. A *level* is a stretch of an input on
which all outputs are monotone (see `segments.py`).
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.fitted_constants import Constants, constants_of
from contrastive_trees.pipeline.probes import (
    MIXES,
    NeedsDataError,
    Sample,
    StepRunner,
    UnsupportedStepError,
    are_alike,
)
from contrastive_trees.pipeline.segments import Response
from contrastive_trees.readers.family import untranslatable
from contrastive_trees.readers.from_linear import categorical_variables, numerical_variables
from contrastive_trees.values import is_number, native

_UNKNOWN_WORDS = ["a Stranger", "another stranger?"]
"""Words that no step was fitted on, which show what it does with an unknown category."""
_MOST_CONSTANTS = 5_000_000
"""The limit on the fitted numbers of one input, times the count of inputs."""
_MOST_LISTS_TRIED = 8
"""How many of an input's lists of fitted words are tried, to find a row that the step takes."""
_LIBRARIES = ("category_encoders", "contrastive_trees", "feature_engine", "optbinning")
"""The packages whose steps store every number and word at which their outputs turn or jump."""


@dataclass
class Treatment:
    """What a step does to one of its inputs."""

    categories: list[Any] | None = None
    """The categories that it looks up, or None if it does not encode this input."""
    markers: list[Any] = field(default_factory=list)
    """The ordinary values that it takes for missing ones, such as -999."""
    edges: Array = field(default_factory=lambda: np.zeros(0))
    """The greatest value of each monotone segment, or level, but the last."""
    refused: list[int] = field(default_factory=list)
    """The levels on which it raises an error."""
    undefined: list[int] = field(default_factory=list)
    """The levels that it turns into NaN or infinity."""
    is_irregular: bool = False
    """Whether it turns at a number that is no fitted constant. With many such, it has no edges."""
    fills_blanks: bool = False
    """Whether it turns a missing value into a number."""
    is_open: bool = False
    """Whether it may have been fitted on more categories than `categories`."""
    keeps_words: bool = False
    """Whether words pass through it unchanged."""
    blanked_words: list[str] | None = None
    """If it takes numbers but also changes words, the words that it makes missing."""


class Output(NamedTuple):
    """One output column of a probed step."""

    place: int
    """The place of the input that it follows."""
    is_kept: bool = False
    """Whether it equals that input, but perhaps for missing values."""
    is_stepped: bool = True
    """Whether it is constant between the input's edges."""
    filler: Any = None
    """The constant word that it has for a missing value, if any."""


class Probed(NamedTuple):
    """What probing found of a step: a treatment for each input, and its outputs."""

    name: str
    """What messages call the step."""
    treatments: list[Treatment]
    outputs: list[Output]
    runner: StepRunner
    """What ran the step, and can run it on further values."""


class ProbingError(InputError):
    """A step is refused because synthetic rows show nothing of it. Real ones may."""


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

    `names` are the inputs' names, and `sample` has their values in the data. The `earlier` result,
    which was found without data, stands if the sample agrees with it.
    """
    name = type(step).__name__
    function = getattr(getattr(step, "func", None), "__name__", None)
    if function:
        name += f" of {function}"
    try:
        if earlier and (sample is None or _agrees_with_data(earlier, sample)):
            return earlier
        probing = _Probing(step, count, names, sample)
        if sample and not sample.is_explained(probing.runner, []):
            raise UnsupportedStepError(MIXES)
    except UnsupportedStepError as error:
        refusal = untranslatable(f"the pipeline step {name}", f"it {error}")
        if isinstance(error, NeedsDataError):
            raise ProbingError(str(refusal)) from None
        raise refusal from None
    for place, variable in categorical_variables(step).items():
        probing.treatments[place] = Treatment(
            variable.categories, variable.special_codes, fills_blanks=True
        )
    return Probed(name, probing.treatments, probing.outputs, probing.runner)


def _agrees_with_data(probed: Probed, sample: Sample) -> bool:
    """Whether the data shows nothing of a step that synthetic rows did not."""
    if (probed.runner.owners < 0).any():
        return False
    for place, treatment in enumerate(probed.treatments):
        categories = treatment.categories
        if categories and not sample.words(place):
            return False  # Only the data can tell whether numbers are categories.
        takes_words = treatment.keeps_words or treatment.blanked_words is not None
        if categories is None and not takes_words and sample.words(place):
            return False
    kept = [number for number, output in enumerate(probed.outputs) if output.is_kept]
    return sample.is_explained(probed.runner, kept)


def _are_mostly_other_numbers(values: Array, listed: list[Any]) -> bool:
    """Whether a step only picks some numbers from a column, as `isin` does, and is no encoder."""
    return values.dtype.kind in "iuf" and 2 * np.isin(values, listed).sum() < len(values)


class _WordResults(NamedTuple):
    """What a step gave for the words that were tried in one input."""

    outputs: Array
    for_unknown: Array
    """The rows of `outputs` for the unknown words."""
    recognised: list[Any]
    """The words that get other outputs than any unknown word does."""
    is_kept: Array
    """For each output, whether it is the word itself."""

    @classmethod
    def of(cls, words: Array, outputs: Array, runner: StepRunner) -> "_WordResults":
        """Sorts out the `outputs` that a step gave for these words."""
        for_unknown = outputs[np.isin(words, _UNKNOWN_WORDS)]
        matches = np.asarray(are_alike(outputs[:, None], for_unknown).all(axis=2))
        is_like_unknown = matches.any(axis=1)
        is_kept = (outputs == runner.coded(words)[:, None]).all(axis=0)
        return cls(outputs, for_unknown, words[~is_like_unknown].tolist(), is_kept)


class _Probing:
    """Probes one step on construction: with numbers, then with words, then with other values.

    The results are its `treatments` and `outputs`.
    """

    def __init__(
        self, step: Any, count: int, names: Sequence[Any] | None, sample: Sample | None
    ) -> None:
        self._step, self._names, self._sample = step, names, sample
        groups = constants_of(step, names)
        self._constants = [
            [group for group in groups if group.owner in (place, None)] for place in range(count)
        ]
        for place in range(count):
            if sample and sample.words(place):
                self._constants[place].append(
                    Constants(sample.words(place), place, is_special=False)
                )
        self.runner = StepRunner(step, names, self._rows())
        self._tried: dict[int, Array] = {}
        """Values of each input that the step accepts, for the check that inputs do not mix."""
        self._blank_outputs: dict[int, Array] = {}
        """Each input's outputs for a missing value."""
        self._ignores_floats: set[int] = set()
        """The inputs that get the same outputs for every float, and so may be for words."""
        self.treatments = [Treatment() for _ in range(count)]
        self._outputs: dict[int, Output] = {}
        for place, response in enumerate(self._responses()):
            self._read_numbers(place, response)
        if sample:  # A real row may hide from `find_owners` that columns mix, as a zero does.
            self.runner.check_independence(self._tried)
        self._read_words()
        if sample:
            self._read_other_values(sample)
        self.runner.check_independence(self._tried)
        if not self._outputs:
            raise NeedsDataError("gives every row the same")
        self.outputs = [
            self._outputs.get(number) or Output(self._likely_owner(number))
            for number in range(len(self.runner.owners))
        ]

    def _likely_owner(self, number: int) -> int:
        """Returns the input for an output that never changed: its namesake, or any that is used."""
        name = self.runner.output_names[number]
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

    def _constants_for(self, place: int, is_text: bool, only_special: bool = False) -> list[Any]:
        """Returns an input's distinct fitted words or numbers, or only its special codes."""
        groups = (group for group in self._constants[place] if group.is_special or not only_special)
        values = (value for group in groups for value in group.values)
        return list(dict.fromkeys(value for value in values if isinstance(value, str) == is_text))

    def _rows(self) -> Iterator[list[Any]]:
        """Yields candidates for the base row: from the data, of ones, and of fitted constants."""
        if self._sample:
            yield from self._sample.rows()
        yield [1.0] * len(self._constants)
        owned = [
            [group.values for group in groups if group.owner is not None]
            for groups in self._constants
        ]
        longest = [max(lists, key=len, default=[1.0])[0] for lists in owned]
        yield [cell if isinstance(cell, str) else float(cell) for cell in longest]
        words = [_lists_of_words(group.values for group in groups) for groups in self._constants]
        yield [max(lists, key=len, default=_UNKNOWN_WORDS)[0] for lists in words]
        # Beside its categories, an encoder keeps labels of its own making, which it does not take.
        owned_words = list(map(_lists_of_words, owned))
        for turn in range(_MOST_LISTS_TRIED):
            yield [lists[turn % len(lists)][0] if lists else 1.0 for lists in owned_words]

    def _responses(self) -> list[Response]:
        """Runs the step along each input that takes numbers, until every jump is located."""
        runner, count = self.runner, len(self._constants)
        constants = [
            np.array(self._constants_for(place, is_text=False), float) for place in range(count)
        ]
        if max(map(len, constants)) * count > _MOST_CONSTANTS:
            raise UnsupportedStepError("keeps too many numbers to try them all")
        runner.constants = dict(enumerate(constants))
        responses = list(map(Response, constants))
        tried = {place: response.first_values() for place, response in enumerate(responses)}
        numeric = {place: tried[place] for place in tried if not runner.wants_words(place)}
        taken = self._try(numeric)
        if self._sample:
            self._find_owners_in(self._sample)
        while tried:
            outputs = runner.outputs(taken)
            for place, values in tried.items():
                no_outputs = np.zeros((0, (runner.owners == place).sum()))
                responses[place].add(
                    values, taken.get(place, values[:0]), outputs.get(place, no_outputs)
                )
            further = {place: responses[place].further_values() for place in tried}
            tried = {place: values for place, values in further.items() if len(values)}
            taken = runner.taken(tried)
        return responses

    def _find_owners_in(self, sample: Sample) -> None:
        """Finds the inputs of the outputs that only real values move, or integers near them."""
        present = {place: values for place, values in enumerate(sample.values) if len(values)}
        self.runner.find_owners(present)
        if (self.runner.owners < 0).any():
            # An encoder may refuse the numbers between its categories.
            with suppress(UnsupportedStepError):
                self.runner.find_owners(
                    {place: sample.with_whole_numbers(place) for place in present}
                )

    def _try(self, values: dict[int, Array]) -> dict[int, Array]:
        """Returns the values that the step takes.

        It also runs them, and a missing value, to find which outputs follow these inputs.
        """
        runner = self.runner
        taken = runner.taken(values)
        blanks = runner.taken(
            {place: np.array([np.nan], column.dtype) for place, column in taken.items()}
        )
        with_blanks = {
            place: np.append(column, blanks.get(place, column[:0]))
            for place, column in taken.items()
        }
        runner.find_owners(with_blanks)
        self._tried |= with_blanks
        for place, outputs in runner.outputs(blanks).items():
            self.treatments[place].fills_blanks = bool(np.isfinite(outputs).any())
            self._blank_outputs[place] = outputs
        return taken

    def _read_numbers(self, place: int, response: Response) -> None:
        """Notes an input's categories if the step looks its numbers up, and else its levels."""
        treatment, spikes = self.treatments[place], response.spikes()
        specials = self._constants_for(place, is_text=False, only_special=True)
        is_constant = response.is_constant_between(spikes)
        recognised = [
            number for number in response.values[spikes].tolist() if number not in specials
        ]
        categories = self._categories(place, recognised) if is_constant else []
        only_picks = self._sample and _are_mostly_other_numbers(
            self._sample.values[place], recognised
        )
        if len(categories) > 1 and not (only_picks and is_custom(self._step)):
            treatment.categories = categories
            treatment.markers = [number for number in specials if number in categories]
            treatment.is_open = is_custom(self._step)
        elif not is_constant or len(spikes):
            treatment.markers = [*specials, *response.blanked()]
            levels = response.levels(treatment.markers)
            treatment.is_irregular = levels is None or levels.stray_turns > 0
            if levels:
                treatment.edges = levels.edges
                treatment.refused, treatment.undefined = levels.refused, levels.undefined
        if is_constant and treatment.categories is None and len(categories) <= 1:
            self._ignores_floats.add(place)
        self._note_outputs(place, response.is_identity(), response.is_stepped)

    def _first_word(self, place: int) -> Array:
        """Returns the word that an input is most likely to take, as an array."""
        usual = self.runner.base_word(place)
        if usual is not None:
            return usual
        return np.array(max(self._lists_for(place), key=len)[:1], object)

    def _read_words(self) -> None:
        """Tries words on the inputs that have no categories yet, and notes what the step does."""
        runner = self.runner
        numerical = numerical_variables(self._step)
        # Most columns of numbers refuse the first word, and need not be tried with the rest.
        first_words = {
            place: self._first_word(place)
            for place, treatment in enumerate(self.treatments)
            if treatment.categories is None and place not in numerical
        }
        words = {place: np.array(self._words(place), object) for place in runner.taken(first_words)}
        tried_numbers = dict(self._tried)
        taken = self._try(words)
        results = {
            place: _WordResults.of(taken[place], outputs, runner)
            for place, outputs in runner.outputs(taken).items()
        }
        respelt = {
            place: _respellings(result.recognised)
            for place, result in results.items()
            if not result.is_kept.any()
        }
        respelt_outputs = runner.outputs(runner.taken(respelt))
        for place, result in results.items():
            if result.is_kept.any():
                self._note_kept_words(place, result.is_kept)
            elif place not in self._ignores_floats:
                # A word is a marker only if unknown words do not become missing too.
                is_marker = (
                    np.isnan(result.outputs).any(axis=1) & ~np.isnan(result.for_unknown).any()
                )
                self.treatments[place].blanked_words = taken[place][is_marker].tolist()
            elif result.recognised or self._is_text_input(place, result.outputs):
                self._note_encoded_words(
                    place, result, respelt_outputs.get(place, result.outputs[:0])
                )
            elif place in tried_numbers:
                self._tried[place] = tried_numbers[place]

    def _note_kept_words(self, place: int, is_kept: Array) -> None:
        """Notes that an input's words pass unchanged into the outputs flagged in `is_kept`."""
        self.treatments[place].keeps_words = True
        if place in self._ignores_floats:
            self._note_outputs(place, is_kept, is_stepped=True)
        filler = self._filler(place)
        for number in np.flatnonzero(self.runner.owners == place).tolist():
            self._outputs[number] = self._outputs[number]._replace(filler=filler)

    def _note_encoded_words(self, place: int, result: _WordResults, for_respelt: Array) -> None:
        """Notes that the step encodes an input's words as categories.

        They are listed only if other spellings get what unknown words do. Otherwise a recognised
        word may be only a part of a category, or one spelling of it.
        """
        for_others = np.concatenate([result.for_unknown, for_respelt])
        expected = result.for_unknown[:1] if len(result.for_unknown) else np.array(np.inf)
        is_exact = bool(result.recognised) and are_alike(for_others, expected).all()
        specials = self._constants_for(place, is_text=True, only_special=True)
        self.treatments[place] = Treatment(
            categories=self._categories(place, result.recognised) if is_exact else [],
            markers=[word for word in specials if word in result.recognised],
            fills_blanks=self.treatments[place].fills_blanks,
            is_open=not is_exact or bool(self._are_word_outputs(result.outputs).any()),
        )
        self._note_outputs(place, result.is_kept, is_stepped=True)

    def _words(self, place: int) -> list[Any]:
        """Returns the values to try as objects in an input, the unknown words last."""
        words = self._constants_for(place, is_text=True)
        if place in self._ignores_floats:  # It may still know numbers that come as objects.
            words += [value for values in self._lists_for(place) for value in values]
        return list(dict.fromkeys([*words, *_UNKNOWN_WORDS]))

    def _lists_for(self, place: int) -> Iterator[list[Any]]:
        """Yields an unknown word, and then the lists of constants stored for this very input.

        Lists of numbers count only if the input ignores floats.
        """
        yield _UNKNOWN_WORDS[:1]
        for group in self._constants[place]:
            is_wanted = place in self._ignores_floats or type(group.values[0]) is str
            if group.owner is not None and is_wanted:
                yield group.values

    def _is_text_input(self, place: int, outputs: Array) -> bool:
        """Whether an input is for words, though it ignores floats and recognises no fitted word.

        That is so if the step rewrites words in different ways, or keeps a list of words for it.
        """
        has_words = any(
            type(values[0]) is str and len(values) > 1 for values in self._lists_for(place)
        )
        is_changed = len(np.unique(outputs[:, self._are_word_outputs(outputs)], axis=0)) > 1
        return is_changed or has_words

    def _are_word_outputs(self, outputs: Array) -> Array:
        """Returns for each output whether all its values are codes of words."""
        return np.asarray(np.isin(outputs, list(self.runner.codes.values())).all(axis=0))

    def _filler(self, place: int) -> Any:
        """Returns the constant word that the step puts in for a missing value, or None.

        A word that it learnt, such as the most frequent one, is a real category and does not count.
        """
        for_blank = set(np.ravel(self._blank_outputs.get(place, ())).tolist())
        candidates = self.runner.codes if is_custom(self._step) else vars(self._step).values()
        words = [word for word in candidates if isinstance(word, str)]
        return next((word for word in words if self.runner.codes.get(word) in for_blank), None)

    def _categories(self, place: int, recognised: list[Any]) -> list[Any]:
        """Returns the shortest fitted list that has all the `recognised` values, or else those."""
        invented = self._group_labels(place)
        wanted = set(recognised) - invented
        lists = [group.values for group in self._constants[place] if wanted.issubset(group.values)]
        values = min(lists, key=len) if wanted and lists else recognised
        return [value for value in dict.fromkeys(values) if value not in invented]

    def _group_labels(self, place: int) -> set[Any]:
        """Returns the labels that a `CountEncoder` invents for its groups of rare categories."""
        groups = getattr(self._step, "_min_group_categories", None) or {}
        lumped = groups.get(self._names[place] if self._names else place, {})
        return set(lumped.values()).difference(lumped)

    def _note_outputs(self, place: int, is_kept: Array, is_stepped: bool) -> None:
        """Records the outputs that an input owns. `is_kept` has an entry for each of them."""
        numbers = np.flatnonzero(self.runner.owners == place).tolist()
        for number, equals_input in zip(numbers, is_kept.tolist(), strict=True):
            self._outputs[number] = Output(place, equals_input, is_stepped)


def _lists_of_words(lists: Iterable[list[Any]]) -> list[list[Any]]:
    """Returns those of the lists that hold words, judging by their first value."""
    return [values for values in lists if isinstance(values[0], str)]


def _respellings(values: list[Any]) -> Array:
    """Returns other spellings of the words among these values, and words that contain them."""
    spellings = {
        spelling
        for word in values
        if isinstance(word, str)
        for spelling in (f"{word}¿", f"¿{word}", f" {word}", word.swapcase())
    }
    return np.array(sorted(spellings.difference(values)), object)
