"""Which of the user's columns each input of the model comes from.

Only steps that treat each column alone are accepted. Most are monotone between breakpoints, which
is known of scikit-learn's own, and probed in any other. Where one is not, the column is irregular.
What steps do to the values is never copied here: it is found by running them.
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
from contrastive_trees.pipeline.functions import function_of
from contrastive_trees.pipeline.inputs import Branches, is_sampler
from contrastive_trees.pipeline.samples import sample_of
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
    column: int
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
    is_encoded: bool = False
    """Whether a later step takes the changed numbers for categories."""
    has_edges: bool = False
    """Whether a custom step turns so seldom that breaks can stand in for a list of values."""


class Lineage:
    def __init__(
        self,
        steps: list[Any],
        count: int,
        names: list[Any] | None,
        probed: dict[int, Probed],
        data: Any = None,
    ) -> None:
        """`probed` keeps what is found out about a step, by its identity. `data` tests that."""
        self._names, self._probed, self._data = names, probed, data
        self.custom: dict[int, str] = {}
        """The columns that pass through the user's own code, each with the name of such a step."""
        self.irregular: dict[int, Irregularity] = {}
        self.probed_steps: list[str] = []
        self.open: set[int] = set()
        """The columns that a step may have been fitted on other categories of than it shows."""
        self.reworded: dict[int, list[str]] = {}
        """The columns whose words a step changes, if they hold any, with those that it blanks."""
        self.categories: dict[int, list[Any]] = {}
        """What the encoders know of each column."""
        self.markers: dict[int, tuple[Any, ...]] = {}
        """By column, the ordinary values that a step takes for missing ones."""
        self.blanks: dict[int, tuple[Blank, ...]] = {}
        """The sorts of missing value that an encoder has as categories."""
        self.as_objects: set[int] = set()
        """The columns that an encoder was fitted on as objects. It then takes no numbers."""
        self.imputed: set[int] = set()
        self.imputed_blanks: dict[int, Blank] = {}
        """The sort of missing value that an imputer looks for."""
        self.breakpoints: list[Breakpoints] = []
        """In the order in which a row meets them."""
        self.is_resampled = False
        """Whether the model may have been trained on made-up rows."""
        self.read: set[int] = set() if steps else set(range(count))
        """The columns that some step, or the model, looks at."""
        self.outputs = self._in_turn(steps, list(map(Source, range(count))), ())
        self.read.update(source.column for source in self.outputs)

    def note_categories(self, source: Source, known: list[Any] | None, owner: str) -> None:
        """Records that `owner` reads an input as categories, of which it has the `known` ones."""
        column = source.column
        values = list(map(native, known or ()))
        has_words = str in map(type, values)
        if has_words and column in self.reworded:
            self.note_words(column)
        elif source.is_raw or (source.keeps_words and has_words):
            present = [value for value in values if not isinstance(value, Blank)]
            unfilled = [value for value in present if value != source.filler]
            self.categories[column] = [*self.categories.get(column, ()), *unfilled]
            blanks = tuple(value for value in values if isinstance(value, Blank))
            if blanks:
                self.blanks[column] = blanks
        elif column not in self.categories and not source.is_stepped:
            cause = f"{owner} gets numbers that an earlier step changes"
            self.irregular[column] = Irregularity(cause, is_encoded=True)

    def note_words(self, column: int) -> None:
        """For one that is `reworded`. Only the data has its categories as the user spells them."""
        self.categories.setdefault(column, [])
        self.open.add(column)
        for word in self.reworded[column]:
            self.mark(Source(column), word)

    def mark(self, source: Source, marker: Any) -> None:
        if source.is_raw and marker not in (known := self.markers.get(source.column, ())):
            self.markers[source.column] = (*known, marker)

    def _in_turn(self, steps: list[Any], inputs: list[Source], route: Route) -> list[Source]:
        for step in steps:
            if is_sampler(step):
                self.is_resampled = True
            elif step not in (None, "passthrough"):
                inputs, route = self._through(step, inputs, route), (*route, step)
        return inputs

    def _through(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        kind = type(step)
        if step is None or isinstance(step, str):
            return [] if step == "drop" else inputs
        if kind is Pipeline or _is(step, "imblearn.pipeline.Pipeline"):
            return self._in_turn([inner for _, inner in step.steps], inputs, route)
        if _is(step, "sklearn.frozen._frozen.FrozenEstimator"):
            return self._through(step.estimator, inputs, route)
        if kind is Branches:
            return [each for own in step.branches for each in self._in_turn(own, inputs, route)]
        if kind in (ColumnTransformer, FeatureUnion):
            return self._side_by_side(step, inputs, route)
        if kind is preprocessing.FunctionTransformer and step.func is None:
            return inputs
        self.read.update(source.column for source in inputs)
        if _only_selects(step):
            return [inputs[index] for index in step.get_support(indices=True)]
        if kind is impute.SimpleImputer:
            return self._imputed(step, inputs, route)
        if kind is impute.MissingIndicator:
            return self._indicated(step, inputs, route)
        if kind in _ENCODERS:
            for source, known in zip(inputs, step.categories_, strict=True):
                self.note_categories(source, list(known), kind.__name__)
                if source.is_raw and known.dtype == object:
                    self.as_objects.add(source.column)
            return _stepped(inputs, [_width(step, index) for index in range(len(inputs))])
        if kind is preprocessing.KBinsDiscretizer:
            counts = step.n_bins_.tolist()
            self._break(route, partial(breakpoints.bins, step), inputs, counts)
            return _stepped(inputs, 1 if step.encode == "ordinal" else counts)
        if kind is preprocessing.Binarizer:
            self._break(route, partial(breakpoints.outputs, step), inputs)
            return _stepped(inputs)
        if not self._is_known_monotone(step, inputs, route):
            return self._by_probing(step, inputs, route)
        return [replace(source, is_raw=False) for source in inputs]

    def _by_probing(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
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
        self._break_as_probed(probed, inputs, route)
        return [
            _after(inputs[output.place], output, probed.treatments[output.place])
            for output in probed.outputs
        ]

    def _probe(self, step: Any, inputs: list[Source], route: Route) -> Probed:
        """Probes a step once. The data is used for a custom one, and where made-up rows failed."""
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

    def _break_as_probed(self, probed: Probed, inputs: list[Source], route: Route) -> None:
        """Adds the breakpoints at which a step's integers overflow, and those at its edges."""
        treatments = probed.treatments
        changed = {output.place for output in probed.outputs if not output.is_kept}
        counts = [
            3 if place in changed and treatment.categories is None else 1
            for place, treatment in enumerate(treatments)
        ]
        levels = partial(breakpoints.unwrapped, probed.trials.safe_integers)
        self._break(route, levels, inputs, counts, refused=[[0, 2]] * len(inputs))
        edges = [treatment.edges for treatment in treatments]
        if not any(map(len, edges)):
            return
        counts = [len(treatment.edges) + 1 for treatment in treatments]
        refused = [treatment.refused for treatment in treatments]
        undefined = [treatment.undefined for treatment in treatments]
        self._break(route, partial(breakpoints.between, edges), inputs, counts, refused, undefined)
        slivers = [2 * count - 1 for count in counts]
        self._break(route, partial(breakpoints.at_narrow_floats, edges), inputs, slivers)

    def _is_known_monotone(self, step: Any, inputs: list[Source], route: Route) -> bool:
        """Whether a step is known to be monotone between breakpoints, which are then added."""
        kind = type(step)
        function = function_of(step) if kind is preprocessing.FunctionTransformer else None
        lowest_level = [[0]] * len(inputs)
        if function:
            if function.domain:
                outside = [range(function.domain_levels - 1)] * len(inputs)
                self._break(route, function.domain, inputs, function.domain_levels, (), outside)
            if function.turns:
                self._break(route, function.turns, inputs)
            if function.fills_blanks:
                self.imputed.update(source.column for source in inputs)
        elif kind is preprocessing.PowerTransformer:
            if step.method == "box-cox":
                levels = partial(breakpoints.within_box_cox, step)
                self._break(route, levels, inputs, refused=lowest_level)
        elif kind is preprocessing.QuantileTransformer:
            # It refuses the negative numbers of a sparse table.
            refused = [] if step.ignore_implicit_zeros else lowest_level
            self._break(route, breakpoints.around_omitted, inputs, 3, refused)
        else:
            return kind in _SCALERS
        return True

    def _break(
        self,
        route: Route,
        levels: LevelsOf,
        inputs: list[Source],
        count: int | list[int] = 2,
        refused: Sequence[Sequence[int]] = (),
        undefined: Sequence[Sequence[int]] = (),
    ) -> None:
        """Adds a step's breakpoints. `count` is that of the levels, for all inputs or for each."""
        columns = [source.column for source in inputs]
        counts = np.broadcast_to(count, len(inputs)).tolist()
        no_levels = [()] * len(inputs)
        self.breakpoints.append(
            Breakpoints(
                route, levels, columns, counts, refused or no_levels, undefined or no_levels
            )
        )

    def _side_by_side(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        is_union, outputs = type(step) is FeatureUnion, []
        for name, inner, *_ in step.transformer_list if is_union else step.transformers_:
            if is_union:
                own = self._through(inner, inputs, route)
            elif indices := list(step._transformer_to_input_indices[name]):
                own = self._through(inner, [inputs[n] for n in indices], (*route, indices))
            else:
                continue
            is_weighted = (step.transformer_weights or {}).get(name, 1) != 1
            outputs += [replace(each, is_raw=False) for each in own] if is_weighted else own
        return outputs

    def _note_marker(
        self, step: Any, inputs: list[Source], route: Route, refused: Sequence[list[int]] = ()
    ) -> None:
        if isinstance(marker := native(step.missing_values), Blank):
            self.imputed_blanks |= {source.column: marker for source in inputs if source.is_raw}
            return
        for source in inputs:
            self.mark(source, marker)
        if is_number(marker):
            self._break(route, partial(breakpoints.around, marker), inputs, 3, refused)

    def _indicated(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        flagged = step.features_.tolist()
        refused = [
            [1] if step.error_on_new and place not in flagged else []
            for place in range(len(inputs))
        ]
        self._note_marker(step, inputs, route, refused)
        return _stepped([inputs[index] for index in flagged])

    def _imputed(self, step: Any, inputs: list[Source], route: Route) -> list[Source]:
        self.imputed.update(source.column for source in inputs)
        self._note_marker(step, inputs, route)
        outputs = [
            replace(source, filler=filler) if step.strategy == "constant" else source
            for source, filler in zip(inputs, step.statistics_, strict=True)
            if step.keep_empty_features or native(filler) is not Blank.NAN
        ]
        flagged = step.indicator_.features_ if step.add_indicator else ()
        return [*outputs, *_stepped([inputs[index] for index in flagged])]


def turning_cause(step_name: str) -> str:
    """Returns the words for why a step is known only value by value."""
    return f"the pipeline step {step_name} rises and falls at numbers that it does not keep"


def _after(source: Source, output: Output, treatment: Treatment) -> Source:
    if output.is_kept:
        return replace(source, filler=output.filler or source.filler)
    keeps_words = treatment.keeps_words and (source.is_raw or source.keeps_words)
    return Source(source.column, False, None, output.is_stepped or source.is_stepped, keeps_words)


def columns_of(steps: Sequence[Any], family: Family) -> tuple[int, list[Any] | None]:
    """How many columns a model takes, and their names, by the first step that was told them."""
    for step in _flattened(steps):
        if (names := names_of(step)) or hasattr(step, "n_features_in_"):
            return len(names) if names else step.n_features_in_, names
    return family.column_count, family.column_names


def names_of(step: Any) -> list[Any] | None:
    """Returns the names of the columns that a step was fitted on, if it records them."""
    if _is(
        step, "category_encoders.wrapper.PolynomialWrapper"
    ):  # It has an encoder for each class.
        step = next(iter(step.feature_encoders.values()), None)
    names = getattr(step, "feature_names_in_", getattr(step, "variable_names", None))
    return None if names is None else list(names)


def _flattened(steps: Iterable[Any]) -> Iterator[Any]:
    for step in steps:
        if parts := getattr(step, "steps", None) or getattr(step, "transformer_list", None):
            yield from _flattened(part for _, part in parts)
        elif not (step is None or isinstance(step, str) or is_sampler(step)):
            yield step


def _is(step: Any, name: str) -> bool:
    """For a class that may not be installed."""
    return f"{type(step).__module__}.{type(step).__name__}" == name


def _only_selects(step: Any) -> bool:
    return isinstance(step, SelectorMixin) and all(
        getattr(type(step), name) is getattr(SelectorMixin, name)
        for name in ("transform", "_transform", "get_support")
    )


def _stepped(inputs: list[Source], widths: int | Sequence[int] = 1) -> list[Source]:
    columns = np.repeat([source.column for source in inputs], widths).tolist()
    return [Source(column, is_raw=False, is_stepped=True) for column in columns]


def _width(encoder: Any, index: int) -> int:
    if type(encoder) is preprocessing.OrdinalEncoder:
        return 1
    if type(encoder) is preprocessing.TargetEncoder:
        return len(encoder.classes_) if encoder.target_type_ == "multiclass" else 1
    width = len(encoder.categories_[index])
    rare = getattr(encoder, "infrequent_categories_", None)
    if rare is not None and rare[index] is not None:
        width -= len(rare[index]) - 1
    return width - (encoder.drop_idx_ is not None and encoder.drop_idx_[index] is not None)
