"""Traces each input of the trees back through the pipeline to the user's column that it comes from.

A *step* is a transformer of the pipeline, and an *input* is a column that a step, or the trees,
take. Only steps that treat each column alone are accepted. What a step does to the values is never
copied here: it is found by running the step.

Most steps only rise or only fall between some values, their *breakpoints*. The stretch between two
of those is a *level*, and a *route* is the earlier steps that lead to a step (see
`breakpoints.py`). The breakpoints of scikit-learn's own steps are known. Those of any other are
found by *probing*: running it on chosen values (`custom_steps.py`). A column is *irregular* if they
cannot all be found. A *custom* step is one that may run the user's own code.

A *word* is a string, and a *marker* is an ordinary value that stands for a missing one, such as
-999.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import impute, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from contrastive_trees.pipeline import breakpoints
from contrastive_trees.pipeline.breakpoints import Breakpoints, LevelsOf, Route
from contrastive_trees.pipeline.custom_steps import Output, Probed, Treatment, is_custom, probe
from contrastive_trees.pipeline.inputs import Branches, is_sampler
from contrastive_trees.pipeline.probes import sample_of
from contrastive_trees.readers.family import Family
from contrastive_trees.values import Blank, is_number, native

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_ENCODERS = (preprocessing.OrdinalEncoder, preprocessing.OneHotEncoder, preprocessing.TargetEncoder)


@dataclass(frozen=True)
class Source:
    """Where a column within the pipeline comes from, and what the steps so far did to it."""

    column: int
    """The position of the user's column."""
    is_raw: bool = True
    """Whether the values are still the user's own."""
    filler: Any = None
    """A constant that an imputer put in for missing values."""
    is_stepped: bool = False
    """Whether it changes only at breakpoints, so that any later step may take it for a category."""
    keeps_words: bool = False
    """Whether only numbers were changed, so that a column of text is still the user's own."""


class Irregularity(NamedTuple):
    """Why the steps on a column of numbers are known only value by value."""

    cause: str
    """The reason in words, for the message that refuses the model."""
    is_encoded: bool = False
    """Whether a later step takes the changed numbers for categories."""
    has_edges: bool = False
    """Whether a custom step changes direction so seldom that breakpoints can describe it."""


class Lineage:
    """What the steps of a pipeline do to the user's columns, traced on construction.

    Its dictionaries and sets are keyed by the positions of those columns.
    """

    def __init__(
        self,
        steps: list[Any],
        count: int,
        names: list[Any] | None,
        probed: dict[int, Probed],
        data: Any = None,
    ) -> None:
        """Traces `count` columns through the steps, or raises InputError if one is unsupported.

        `names` are the columns' names, if they have any. `probed` caches what probing found, by a
        step's `id`. Custom steps are tested on `data`.
        """
        self._names, self._probed, self._data = names, probed, data
        self.custom: dict[int, str] = {}
        """The columns that pass through the user's own code, with the name of such a step."""
        self.irregular: dict[int, Irregularity] = {}
        """The columns of numbers on which the steps are not monotone between known breakpoints."""
        self.probed_steps: list[str] = []
        """The names of the steps that had to be probed."""
        self.open: set[int] = set()
        """The columns that may have more fitted categories than `categories` lists."""
        self.reworded: dict[int, list[str]] = {}
        """The columns in which a step takes numbers and also rewrites any words.

        Each has the words that the step turns into missing values.
        """
        self.categories: dict[int, list[Any]] = {}
        """The encoded columns, with the categories that their encoders were fitted on."""
        self.markers: dict[int, tuple[Any, ...]] = {}
        """The ordinary values, such as -999, that a step takes for missing ones."""
        self.blanks: dict[int, tuple[Blank, ...]] = {}
        """The kinds of missing value, such as NaN or None, that an encoder has as categories."""
        self.as_objects: set[int] = set()
        """The columns that an encoder was fitted on as objects. It then takes no numeric dtype."""
        self.imputed: set[int] = set()
        """The columns whose missing values a step fills in."""
        self.imputed_blanks: dict[int, tuple[Blank]] = {}
        """The kind of missing value that an imputer looks for."""
        self.breakpoints: list[Breakpoints] = []
        """Where the steps stop being monotone, in the order in which a row meets them."""
        self.is_resampled = False
        """Whether a sampler may have added synthetic rows to the training data."""
        self.read: set[int] = set()
        """The columns that some step, or the model, looks at."""
        self.outputs = self._trace_steps(steps, list(map(Source, range(count))), ())
        """For each input of the trees, where it comes from."""
        self.read.update(source.column for source in self.outputs)
        self._data = None  # A model is sent to workers, which must not get the data with it.

    def note_categories(self, source: Source, categories: list[Any] | None, owner: str) -> None:
        """Records that the step or model named `owner` reads an input as these `categories`."""
        column = source.column
        values = list(map(native, categories or ()))
        has_words = str in map(type, values)
        if has_words and column in self.reworded:
            self.note_words(column)
        elif source.is_raw or (source.keeps_words and has_words):
            present = [value for value in values if not isinstance(value, Blank)]
            unfilled = [value for value in present if value != source.filler]
            earlier = self.categories.get(column, ())
            self.categories[column] = list(dict.fromkeys([*earlier, *unfilled]))
            blanks = tuple(value for value in values if isinstance(value, Blank))
            if blanks:
                self.blanks[column] = blanks
        elif column not in self.categories and not source.is_stepped:
            cause = f"{owner} gets numbers that an earlier step changes"
            self.irregular[column] = Irregularity(cause, is_encoded=True)

    def note_words(self, column: int) -> None:
        """Records that a `reworded` column holds words, whose categories only the data can give."""
        self.categories.setdefault(column, [])
        self.open.add(column)
        for word in self.reworded[column]:
            self.mark(Source(column), word)

    def mark(self, source: Source, marker: Any) -> None:
        """Records that `marker` stands for a missing value in the column that `source` comes from.

        Nothing is recorded if an earlier step has changed the user's values.
        """
        markers = self.markers.get(source.column, ())
        if source.is_raw and marker not in markers:
            self.markers[source.column] = (*markers, marker)

    def _trace_steps(self, steps: list[Any], inputs: list[Source], route: Route) -> list[Source]:
        """Returns the outputs of steps that run one after another. `route` leads to the first."""
        for step in steps:
            if is_sampler(step):
                self.is_resampled = True
            elif step not in (None, "passthrough"):
                inputs, route = self._trace_step(step, inputs, route), (*route, step)
        return inputs

    def _trace_step(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        """Returns the outputs of one step, and records what it does to its inputs."""
        kind = type(step)
        if step is None or isinstance(step, str):
            return [] if step == "drop" else inputs
        if kind is Pipeline or _has_class(step, "imblearn.pipeline.Pipeline"):
            return self._trace_steps([inner for _, inner in step.steps], inputs, route)
        if _has_class(step, "sklearn.frozen._frozen.FrozenEstimator"):
            return self._trace_step(step.estimator, inputs, route)
        if kind is Branches:
            return [
                output
                for branch in step.branches
                for output in self._trace_steps(branch, inputs, route)
            ]
        if kind in (ColumnTransformer, FeatureUnion):
            return self._trace_parallel(step, inputs, route)
        if kind is preprocessing.FunctionTransformer and step.func is None:
            return inputs
        self.read.update(source.column for source in inputs)
        if _only_selects(step):
            return [inputs[index] for index in step.get_support(indices=True)]
        if kind is impute.SimpleImputer:
            return self._trace_imputer(step, inputs, route)
        if kind is impute.MissingIndicator:
            return self._trace_indicator(step, inputs, route)
        if kind in _ENCODERS:
            for source, categories in zip(inputs, step.categories_, strict=True):
                self.note_categories(source, list(categories), kind.__name__)
                if source.is_raw and categories.dtype == object:
                    self.as_objects.add(source.column)
            return _stepped_outputs(
                inputs, [_encoded_width(step, index) for index in range(len(inputs))]
            )
        if kind is preprocessing.KBinsDiscretizer:
            counts = step.n_bins_.tolist()
            self._add_breakpoints(
                (*route, breakpoints.as_ordinal(step)), breakpoints.as_given, inputs, counts
            )
            return _stepped_outputs(inputs, 1 if step.encode == "ordinal" else counts)
        if kind is preprocessing.Binarizer:
            self._add_breakpoints((*route, step), breakpoints.as_given, inputs)
            return _stepped_outputs(inputs)
        if not self._is_known_monotone(step, inputs, route):
            return self._trace_by_probing(step, inputs, route)
        return [replace(source, is_raw=False) for source in inputs]

    def _trace_by_probing(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        """Returns the outputs of a step that is not known by name, and records what it does."""
        probed = self._probe(step, inputs, route)
        if probed.name not in self.probed_steps:
            self.probed_steps.append(probed.name)
        for source, treatment in zip(inputs, probed.treatments, strict=True):
            column = source.column
            if treatment.categories is not None:
                self.note_categories(source, treatment.categories, probed.name)
            if treatment.blanked_words is not None and column not in self.categories:
                self.reworded.setdefault(column, []).extend(treatment.blanked_words)
            for marker in treatment.markers:
                self.mark(source, marker)
            if treatment.fills_blanks:
                self.imputed.add(column)
            if treatment.is_open:
                self.open.add(column)
            if treatment.is_irregular and not source.is_stepped:
                has_edges = len(treatment.edges) > 0 and is_custom(step)
                if not has_edges or column not in self.irregular:
                    cause = turning_cause(probed.name)
                    self.irregular[column] = Irregularity(cause, has_edges=has_edges)
            if is_custom(step):
                self.custom[column] = probed.name
        self._add_probed_breakpoints(probed, inputs, route)
        return [
            _probed_output(inputs[output.place], output, probed.treatments[output.place])
            for output in probed.outputs
        ]

    def _probe(self, step: Any, inputs: list[Source], route: Route) -> Probed:
        """Returns what probing shows of a step, from the cache where that is still valid.

        The data is used for a custom step, and for one on which synthetic rows have failed.
        """
        earlier = self._probed.get(id(step))
        sample = None
        if self._data is not None and (earlier is None or is_custom(step)):
            sample = sample_of(step, route, self._data)
        names = names_of(step)
        if not names and self._names:
            names = [self._names[source.column] for source in inputs]
        if not names and sample:
            names = sample.names
        self._probed[id(step)] = probe(step, len(inputs), names, sample, earlier)
        return self._probed[id(step)]

    def _add_probed_breakpoints(self, probed: Probed, inputs: list[Source], route: Route) -> None:
        """Adds the breakpoints at which a step's integers overflow, and those at its edges."""
        treatments = probed.treatments
        changed = {output.place for output in probed.outputs if not output.is_kept}
        # The three levels are the integers that are too low, those that are safe, and too high.
        counts = [
            3 if place in changed and treatment.categories is None else 1
            for place, treatment in enumerate(treatments)
        ]
        levels = partial(breakpoints.without_overflow, probed.runner.safe_integers)
        self._add_breakpoints(route, levels, inputs, counts, refused=[[0, 2]] * len(inputs))
        edges = [treatment.edges for treatment in treatments]
        if not any(map(len, edges)):
            return
        counts = [len(treatment.edges) + 1 for treatment in treatments]
        refused = [treatment.refused for treatment in treatments]
        undefined = [treatment.undefined for treatment in treatments]
        self._add_breakpoints(
            route, partial(breakpoints.between, edges), inputs, counts, refused, undefined
        )
        narrow_counts = [2 * count - 1 for count in counts]
        self._add_breakpoints(
            route, partial(breakpoints.at_narrow_floats, edges), inputs, narrow_counts
        )

    def _is_known_monotone(self, step: Any, inputs: list[Source], route: Route) -> bool:
        """Whether a step is known to be monotone between breakpoints, which are then added."""
        kind = type(step)
        function = (
            breakpoints.function_of(step) if kind is preprocessing.FunctionTransformer else None
        )
        lowest_level = [[0]] * len(inputs)
        if function:
            if function.domain:
                outside = [range(function.domain_levels - 1)] * len(inputs)
                self._add_breakpoints(
                    route, function.domain, inputs, function.domain_levels, (), outside
                )
            if function.turns:
                self._add_breakpoints(route, function.turns, inputs)
            if function.fills_blanks:
                self.imputed.update(source.column for source in inputs)
        elif kind is preprocessing.PowerTransformer:
            if step.method == "box-cox":
                levels = partial(breakpoints.within_box_cox, step)
                self._add_breakpoints(route, levels, inputs, refused=lowest_level)
        elif kind is preprocessing.QuantileTransformer:
            # In a sparse table, it passes over zeros and refuses negative numbers.
            refused = [] if step.ignore_implicit_zeros else lowest_level
            levels = partial(breakpoints.around, 0)
            self._add_breakpoints(route, levels, inputs, 3, refused, only_if_sparse=True)
        else:
            return kind in _SCALERS
        return True

    def _add_breakpoints(
        self,
        route: Route,
        levels: LevelsOf,
        inputs: list[Source],
        count: int | list[int] = 2,
        refused: Sequence[Sequence[int]] = (),
        undefined: Sequence[Sequence[int]] = (),
        only_if_sparse: bool = False,
    ) -> None:
        """Records a step's breakpoints. See `Breakpoints` for the arguments.

        `count` is the number of levels, either for all inputs or for each.
        """
        columns = [source.column for source in inputs]
        counts = np.broadcast_to(count, len(inputs)).tolist()
        no_levels = [()] * len(inputs)
        self.breakpoints.append(
            Breakpoints(
                route,
                levels,
                columns,
                counts,
                refused or no_levels,
                undefined or no_levels,
                only_if_sparse,
            )
        )

    def _trace_parallel(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        """Returns the outputs of a `FeatureUnion` or a `ColumnTransformer`."""
        is_union = type(step) is FeatureUnion
        branches = step.transformer_list if is_union else step.transformers_
        outputs = []
        for name, inner, *_ in branches:
            if is_union:
                sources = self._trace_step(inner, inputs, route)
            elif indices := list(step._transformer_to_input_indices[name]):
                sources = self._trace_step(
                    inner, [inputs[index] for index in indices], (*route, indices)
                )
            else:
                continue
            is_weighted = (step.transformer_weights or {}).get(name, 1) != 1
            outputs += (
                [replace(source, is_raw=False) for source in sources] if is_weighted else sources
            )
        return outputs

    def _note_marker(
        self, step: Any, inputs: list[Source], route: Route, refused: Sequence[list[int]] = ()
    ) -> None:
        """Records the `missing_values` of an imputer or indicator. A number gets breakpoints."""
        marker = native(step.missing_values)
        if isinstance(marker, Blank):
            self.imputed_blanks |= {source.column: (marker,) for source in inputs if source.is_raw}
            return
        for source in inputs:
            self.mark(source, marker)
        if is_number(marker):
            self._add_breakpoints(route, partial(breakpoints.around, marker), inputs, 3, refused)

    def _trace_indicator(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        """Returns the outputs of a `MissingIndicator`: a flag for some of its inputs."""
        flagged = step.features_.tolist()
        # It may refuse the marker, which is level 1, in a column that had none in training.
        refused = [
            [1] if step.error_on_new and place not in flagged else []
            for place in range(len(inputs))
        ]
        self._note_marker(step, inputs, route, refused)
        return _stepped_outputs([inputs[index] for index in flagged])

    def _trace_imputer(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        """Returns the outputs of a `SimpleImputer`: the columns that it keeps, then any flags."""
        self.imputed.update(source.column for source in inputs)
        self._note_marker(step, inputs, route)
        outputs = [
            replace(source, filler=filler) if step.strategy == "constant" else source
            for source, filler in zip(inputs, step.statistics_, strict=True)
            if step.keep_empty_features or native(filler) is not Blank.NAN
        ]
        flagged = step.indicator_.features_ if step.add_indicator else ()
        return [*outputs, *_stepped_outputs([inputs[index] for index in flagged])]


def turning_cause(step_name: str) -> str:
    """Returns the `Irregularity.cause` for a step that changes direction at unknown values."""
    return f"the pipeline step {step_name} rises and falls at numbers that it does not keep"


def _probed_output(source: Source, output: Output, treatment: Treatment) -> Source:
    """Returns where an output of a probed step comes from, given the `source` of its input."""
    if output.is_kept:
        return replace(source, filler=output.filler or source.filler)
    keeps_words = treatment.keeps_words and (source.is_raw or source.keeps_words)
    return Source(
        source.column,
        is_raw=False,
        is_stepped=output.is_stepped or source.is_stepped,
        keeps_words=keeps_words,
    )


def columns_of(steps: Sequence[Any], family: Family) -> tuple[int, list[Any] | None]:
    """Returns how many columns a model takes, and their names, by the first step that knows.

    If no step does, they are those of `family`, the model that follows the steps.
    """
    for step in _flattened(steps):
        if names := names_of(step):
            return len(names), names
        if hasattr(step, "n_features_in_"):
            return step.n_features_in_, names
    return family.column_count, family.column_names


def names_of(step: Any) -> list[Any] | None:
    """Returns the names of the columns that a step was fitted on, if it records them."""
    if _has_class(step, "category_encoders.wrapper.PolynomialWrapper"):
        # It has an encoder for each class.
        step = next(iter(step.feature_encoders.values()), None)
    names = getattr(step, "feature_names_in_", getattr(step, "variable_names", None))
    return None if names is None else list(names)


def _flattened(steps: Iterable[Any]) -> Iterator[Any]:
    """Yields the transformers within these steps, through nested pipelines and unions."""
    for step in steps:
        if parts := getattr(step, "steps", None) or getattr(step, "transformer_list", None):
            yield from _flattened(part for _, part in parts)
        elif not (step is None or isinstance(step, str) or is_sampler(step)):
            yield step


def _has_class(step: Any, name: str) -> bool:
    """Whether a step's class has this full name. Its library need not be installed."""
    return f"{type(step).__module__}.{type(step).__name__}" == name


def _only_selects(step: Any) -> bool:
    """Whether a step is a feature selector that has not replaced how it transforms."""
    return isinstance(step, SelectorMixin) and all(
        getattr(type(step), name) is getattr(SelectorMixin, name)
        for name in ("transform", "_transform", "get_support")
    )


def _stepped_outputs(inputs: list[Source], widths: int | Sequence[int] = 1) -> list[Source]:
    """Returns the outputs of a step that turns each input into `widths` codes or flags."""
    columns = np.repeat([source.column for source in inputs], widths).tolist()
    return [Source(column, is_raw=False, is_stepped=True) for column in columns]


def _encoded_width(encoder: Any, index: int) -> int:
    """Returns how many columns an encoder makes of its input at `index`."""
    if type(encoder) is preprocessing.OrdinalEncoder:
        return 1
    if type(encoder) is preprocessing.TargetEncoder:
        return len(encoder.classes_) if encoder.target_type_ == "multiclass" else 1
    width = len(encoder.categories_[index])
    rare = getattr(encoder, "infrequent_categories_", None)
    if rare is not None and rare[index] is not None:
        width -= len(rare[index]) - 1
    drops_one = encoder.drop_idx_ is not None and encoder.drop_idx_[index] is not None
    return width - 1 if drops_one else width
