"""Which of the user's columns each input of the model comes from.

Only steps that treat each column alone are accepted, and only if they are monotone between
breakpoints. That is known of scikit-learn's own, and probed in any other. What they do to the
values is never copied here: it is found by running them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import impute, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from contrastive_trees.pipeline import breakpoints
from contrastive_trees.pipeline.breakpoints import Breakpoints, LevelsOf, Route
from contrastive_trees.pipeline.functions import function_of
from contrastive_trees.pipeline.inputs import Branches, is_sampler
from contrastive_trees.pipeline.strange_steps import Output, Probed, Treatment, probe
from contrastive_trees.readers.family import Family, untranslatable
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


class Lineage:
    def __init__(
        self, steps: list[Any], count: int, names: list[Any] | None, probed: dict[int, Probed]
    ) -> None:
        """`probed` keeps what is found out about a step, by its identity."""
        self._names, self._probed = names, probed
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
        has_words = str in map(type, map(native, known or ()))
        if has_words and source.column in self.reworded:
            self.note_words(source.column)
        elif source.is_raw or (source.keeps_words and has_words):
            values = list(map(native, known or ()))
            own = [x for x in values if not isinstance(x, Blank) and x != source.filler]
            self.categories[source.column] = [*self.categories.get(source.column, ()), *own]
            if blanks := tuple(x for x in values if isinstance(x, Blank)):
                self.blanks[source.column] = blanks
        elif source.column not in self.categories and not source.is_stepped:
            raise untranslatable(
                f"{owner} on the numbers of {self._name(source)}, which an earlier step changes,",
                "give it the column as it is, or the bins of a KBinsDiscretizer",
            )

    def note_words(self, column: int) -> None:
        """For one that is `reworded`. Only the data has its categories as the user spells them."""
        self.categories.setdefault(column, [])
        self.open.add(column)
        for word in self.reworded[column]:
            self.mark(Source(column), word)

    def _name(self, source: Source) -> str:
        return repr(self._names[source.column]) if self._names else f"column {source.column}"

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
        if id(step) not in self._probed:
            names = self._names and [self._names[source.column] for source in inputs]
            self._probed[id(step)] = probe(step, len(inputs), names_of(step) or names)
        name, treatments, outputs, _ = probed = self._probed[id(step)]
        self.probed_steps += [name] * (name not in self.probed_steps)
        for source, own in zip(inputs, treatments, strict=True):
            if own.categories is not None:
                self.note_categories(source, own.categories, name)
            if own.blanked_words is not None and source.column not in self.categories:
                self.reworded.setdefault(source.column, []).extend(own.blanked_words)
            for marker in own.markers:
                self.mark(source, marker)
            self.imputed.update([source.column] * own.fills_blanks)
            self.open.update([source.column] * own.is_open)
        self._break_as_probed(probed, inputs, route)
        return [_after(inputs[each.place], each, treatments[each.place]) for each in outputs]

    def _break_as_probed(self, probed: Probed, inputs: list[Source], route: Route) -> None:
        """Where its integers overflow, and at its edges."""
        treatments, columns = probed.treatments, [source.column for source in inputs]
        changed = {each.place for each in probed.outputs if not each.is_kept}
        counts = [
            3 if n in changed and x.categories is None else 1 for n, x in enumerate(treatments)
        ]
        levels = partial(breakpoints.unwrapped, probed.trials.safe_integers)
        self.breakpoints.append(Breakpoints(route, levels, columns, counts, [[0, 2]] * len(inputs)))
        edges, counts = [x.edges for x in treatments], [len(x.edges) + 1 for x in treatments]
        if any(map(len, edges)):
            levels, refused = partial(breakpoints.between, edges), [x.refused for x in treatments]
            self.breakpoints.append(Breakpoints(route, levels, columns, counts, refused))
            slivers = [2 * count - 1 for count in counts]
            self._break(route, partial(breakpoints.at_narrow_floats, edges), inputs, slivers)

    def _is_known_monotone(self, step: Any, inputs: list[Source], route: Route) -> bool:
        kind = type(step)
        if kind is preprocessing.FunctionTransformer and (function := function_of(step)):
            if function.domain:
                self._break(route, function.domain, inputs, refused=0)
            if function.turns:
                self._break(route, function.turns, inputs)
            if function.fills_blanks:
                self.imputed.update(source.column for source in inputs)
        elif kind is preprocessing.PowerTransformer:
            if step.method == "box-cox":
                self._break(route, partial(breakpoints.within_box_cox, step), inputs, refused=0)
        elif kind is preprocessing.QuantileTransformer:
            negatives = None if step.ignore_implicit_zeros else 0  # Refused in a sparse table.
            self._break(route, breakpoints.around_omitted, inputs, 3, negatives)
        else:
            return kind in _SCALERS
        return True

    def _break(
        self,
        route: Route,
        levels: LevelsOf,
        inputs: list[Source],
        count: Any = 2,
        refused: Any = None,
    ) -> None:
        """`count` and `refused` are for all inputs, or lists."""
        counts, lacks = (np.broadcast_to(each, len(inputs)).tolist() for each in (count, refused))
        self.breakpoints.append(
            Breakpoints(route, levels, [each.column for each in inputs], counts, lacks)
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
        self, step: Any, inputs: list[Source], route: Route, refused: Any = None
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
            1 if step.error_on_new and n not in flagged else None for n in range(len(inputs))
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
