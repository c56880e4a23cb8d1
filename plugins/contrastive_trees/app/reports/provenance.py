"""What a report rests on: the model, the data, the question, its limits and its assumptions."""

import hashlib
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from markupsafe import Markup

from contrastive import Kind, Objective, report
from contrastive.prose import counted
from contrastive.textfiles import file_errors
from contrastive.variables import Costs, as_list
from contrastive_trees.answers.assumptions import limits_in_words, range_text
from contrastive_trees.app.outputs.columns import Basis
from contrastive_trees.explainer import Explainer
from contrastive_trees.features.wording import value_text
from contrastive_trees.pipeline.wrappers import Wrappers
from contrastive_trees.questions.request import Request

Arguments = Mapping[str, Any]
Facts = Iterator[tuple[str, str]]
"""Terms, each with its text. One with no text is left out."""

_KINDS = {
    Kind.DIFFERENCE: "what to change in a row, with all else as it is",
    Kind.COUNTERFACTUAL: "why a row gets its outcome, and what would give it the other",
    Kind.CONTRASTIVE: "why two rows get different outcomes",
    Kind.SEPARATOR: "the smallest reason that rules out the other outcome",
    Kind.GLOBAL: "what sets two outcomes apart, for all rows",
}
_READING = ("encoding", "sheet", "drop", "categorical", "missing", "decimal")
_DECLARING = ("whole", "not_whole", "dummies", "not_dummies", "no_dummies")
_LINKING = ("link", "unlink", "no_links", "derived", "not_derived")


class TableExplainer(Explainer):
    """It also knows what a report needs of the file beside the model's inputs."""

    groups: Any = None
    """The column that gives each row its group, by row position."""
    digest = ""
    """The SHA-256 of the table as it was read."""


class Provenance:
    def __init__(self, explainer: TableExplainer, request: Request, arguments: Arguments) -> None:
        """The files are hashed now, since they may be replaced during a long run."""
        self._explainer, self._request, self._arguments = explainer, request, arguments
        self._sources = {"Model": list(self._model()), "Data": list(self._data())}

    def basis(
        self,
        kind: Kind | None,
        has_costs: bool,
        assumptions: Iterable[str],
        inferred: Collection[str],
        notes: Iterable[str] = (),
    ) -> dict[str, list[tuple[str, str]]]:
        """Returns the sections of the basis. `inferred` are the assumptions from the data."""
        request, sections = self._request, dict(self._sources)
        sections["Question"] = list(self._question(kind))
        limits = limits_in_words(request.limits) if request.limits else [("Limits", "none")]
        sections["Limits and rules"] = list(limits)
        sections["Effort"] = list(_costs(request.costs, has_costs or request.has_costs))
        from_data = list(dict.fromkeys([*self._explainer.assumptions, *inferred]))
        sections["Assumptions"] = [
            *(("From the data", text) for text in from_data or ["none"]),
            *(("Also assumed", text) for text in assumptions if text not in inferred),
            ("Declared", self._options(*_DECLARING, *_LINKING)),
            *(("Note", each) for each in notes),
        ]
        return sections

    def of_the_model(self) -> Markup:
        """For an audit, whose findings each state their own question."""
        question = [each for each in self._question(None) if each[0] in ("Cut-off", "Policy")]
        return drawn_basis(self._sources | {"Settings": question})

    def class_text(self, label: Any) -> str:
        """A label may be given as the user typed it."""
        names = {str(each): name for each, name in self._explainer.class_names.items()}
        return f"{names[str(label)]} ({label})" if str(label) in names else str(label)

    def _model(self) -> Facts:
        model, path = self._explainer.schema.model, self._arguments.get("model")
        wrappers = Wrappers(model.fitted)
        inner = wrappers.estimator
        library = type(inner).__module__.partition(".")[0]
        yield "Kind", f"{type(inner).__name__} ({library})"
        yield "Wrapped in", ", around ".join(wrappers.names)
        if (readers := model.family.readers()) != [model.family]:
            members = Counter(type(each.estimator).__name__ for each in readers)
            yield "A mean of", ", ".join(f"{count} × {name}" for name, count in members.items())
        yield "Steps before it", ", then ".join(map(_step, wrappers.steps))
        yield "Known by probing", ", ".join(model.probed_steps)
        if model.family.terms is None and (trees := model.family.trees()):
            leaves = sum(int((tree.left < 0).sum()) for tree in trees)
            yield "Size", f"{counted(len(trees), 'tree')}, {counted(leaves, 'leaf', 'leaves')}"
        yield "Predicts", ", ".join(map(self.class_text, model.classes)) or "a number"
        if path is None:
            target = self._arguments.get("target") or "the last column"
            yield "File", f"none; the model was trained here on the data, to predict {target}"
            depth = self._arguments.get("depth")
            yield "Depth", f"up to {depth}" if depth else "the least with the best held-out score"
        else:
            yield "File", Path(path).name
            yield "SHA-256", digest_of(Path(path))

    def _data(self) -> Facts:
        schema, path = self._explainer.schema, Path(self._arguments["data"])
        yield "Name", path.name
        yield "Size", f"{counted(schema.size, 'row')}; {counted(len(schema.names), 'input column')}"
        yield "SHA-256", self._explainer.digest
        yield "Read with", self._options(*_READING)
        for term, key in (("Row", "row"), ("Rows", "rows"), ("Named by", "id_column")):
            yield term, "" if (given := self._arguments.get(key)) is None else str(given)

    def _question(self, kind: Kind | None) -> Facts:
        request, model = self._request, self._explainer.schema.model
        yield "Kind", f"{kind}: {_KINDS[kind]}" if kind else str(request.kind or "")
        yield "Fact", "" if request.fact is None else self.class_text(request.fact)
        yield "Other row", "" if request.other_row is None else str(request.other_row)
        if request.foil is not None:
            yield "Foil", self.class_text(request.foil)
        elif request.score is None:
            usual = "every other class" if kind is Kind.SEPARATOR else "the row's runner-up class"
            usual = usual if len(model.classes) > 2 else "the class that the row does not have"
            yield "Foil", usual if request.other_row is None else "the other row's class"
        if request.score is not None:
            yield "Wanted score", range_text(request.score)
        if model.turning_score is not None:
            second = self.class_text(model.classes[1])
            yield "Cut-off", f"{value_text(float(model.turning_score))}, on the score of {second}"
        elif model.classes and request.score is None:
            yield "Cut-off", "the model's own: the class with the highest score wins"
        if request.objective == Objective.COST:
            aim = "the least effort"
        elif kind is Kind.DIFFERENCE and request.count != "tests":
            aim = "the fewest changes, and of those the least effort"
        else:
            aim = "the smallest explanation"
        yield "Objective", f"{Objective.named(request.objective)}: {aim}"
        yield "Size counts", request.count or ""
        yield "Tests in a clause", f"up to {request.max_width}" if request.max_width else ""
        yield "Alternatives", f"up to {request.alternatives}" if request.alternatives else ""
        if advice := request.advice:
            said = vars(advice) | {"also": counted(len(advice.also), "further model")}
            yield "Advice", "; ".join(f"{key}: {said[key]}" for key in advice.in_force) or "bare"
        if path := self._arguments.get("policy"):
            yield "Policy", f"{path.name}, with the SHA-256 {digest_of(path)}"
        seconds, each = request.time_limit or math.inf, bool(self._arguments.get("rows"))
        yield "Time limit", f"{seconds:g} s{' a row' * each}" if seconds < math.inf else "none"

    def _options(self, *keys: str) -> str:
        return ", ".join(
            f"--{key.replace('_', '-')}" + ("" if value is True else f" {value}")
            for key in keys
            if (given := self._arguments.get(key))
            for value in ([given] if given is True else as_list(given))
        )


def drawn_basis(basis: Basis) -> Markup:
    return report.render("provenance.html", "contrastive_trees", sections=basis)


def digest_of(path: Path | None) -> str:
    """Of a model's file. Empty if there is none."""
    if path is None or not path.is_file():
        return ""
    with file_errors("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _step(step: Any) -> str:
    lists = (getattr(step, name, ()) for name in ("steps", "transformers", "transformer_list"))
    parts = [*(each[1] for named in lists for each in named), getattr(step, "remainder", None)]
    inside = ", ".join(_step(part) for part in parts if not isinstance(part, str | None))
    return type(step).__name__ + (f" ({inside})" if inside else "")


def _costs(given: Costs | None, are_used: bool) -> Facts:
    if not are_used:
        yield "Effort", "not used"
        return
    costs = given or Costs()
    yield "Meaning", "how much a change asks, with no unit; the records call it cost"
    yield "Of one feature", "the fixed part + its weight × the distance ÷ its scale"
    yield "Distance", "to another category, or from a missing value, it is one scale"
    yield "Fixed part (fee)", value_text(costs.fee)
    for term, numbers, usual in (
        ("Weights", costs.weights, "1"),
        ("Scales", costs.scales, "its standard deviation in the data"),
    ):
        own = [f"{name}: {value_text(number)}" for name, number in numbers.items()]
        yield term, "; ".join([*own, f"each {'other ' * bool(own)}feature: {usual}"])
