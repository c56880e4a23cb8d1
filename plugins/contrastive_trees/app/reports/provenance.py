"""Writes a report's provenance, called its *basis*: model, data, question, limits and assumptions.

That is all that a reader needs to repeat the report, or to judge it. Under each heading it has
labels with their texts, such as "File" and "model.json".

*Advice* is a change of a row that gives the wanted outcome and meets further conditions, such as
round numbers.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from markupsafe import Markup

from contrastive import Claim, Kind, Objective, report
from contrastive.grids.output import Basis
from contrastive.prose import counted
from contrastive.textfiles import file_errors
from contrastive.variables import Costs, as_list
from contrastive_trees.answers.claims import limits_in_words, range_text
from contrastive_trees.explainer import Explainer
from contrastive_trees.features.wording import value_text
from contrastive_trees.pipeline.wrappers import Wrappers
from contrastive_trees.questions.advice import Advice
from contrastive_trees.questions.request import Request

Arguments = Mapping[str, Any]
"""The command's arguments and options, by name."""
Facts = dict[str, str]
"""Labels, each with its text. One with no text is not shown."""
CHECKED_BY = "Checked by"
"""The heading under which a basis lists the searches and checks that confirmed the answers."""

_KINDS = {
    Kind.DIFFERENCE: "what to change in a row, with all else as it is",
    Kind.COUNTERFACTUAL: "why a row gets its outcome, and what would give it the other",
    Kind.CONTRASTIVE: "why two rows get different outcomes",
    Kind.SEPARATOR: "the smallest reason that rules out the other outcome",
    Kind.GLOBAL: "what sets two outcomes apart, for all rows",
}
_READING_OPTIONS = ("encoding", "sheet", "drop", "categorical", "missing", "decimal")
_DECLARING_OPTIONS = (
    "whole", "not_whole", "dummies", "not_dummies", "no_dummies",
    "link", "unlink", "no_links", "derived", "not_derived",
)  # fmt: skip


class TableExplainer(Explainer):
    """An explainer whose data came from a file, with what a report needs to know of that file."""

    groups: Any = None
    """Each row's group, by row position, for a report that compares groups, or None."""
    digest = ""
    """The SHA-256 of the table as it was read."""


class Provenance:
    """Collects the basis of one command's report, from its explainer, request and options."""

    def __init__(self, explainer: TableExplainer, request: Request, arguments: Arguments) -> None:
        """The files are hashed now, since they may be replaced during a long run."""
        self._explainer, self._request, self._arguments = explainer, request, arguments
        self._sources = {"Model": list(self._model().items()), "Data": list(self._data().items())}

    def basis(
        self, kind: Kind | None, has_costs: bool, claim: Claim, notes: Iterable[str] = ()
    ) -> dict[str, list[tuple[str, str]]]:
        """Returns the basis of answers of this kind. Their `claim` has what the proofs assume.

        `has_costs` says whether the answers price their changes.
        """
        request = self._request
        limits = limits_in_words(request.limits) if request.limits else [("Limits", "none")]
        from_data = list(dict.fromkeys([*self._explainer.assumptions, *claim.inferred]))
        assumptions = [
            *(("From the data", text) for text in from_data or ["none"]),
            *(("Also assumed", text) for text in claim.premises if text not in claim.inferred),
            ("Declared", self._options(*_DECLARING_OPTIONS)),
            *(("Note", note) for note in notes),
        ]
        return self._sources | {
            "Question": list(self._question(kind).items()),
            "Limits and rules": limits,
            "Effort": list(
                _costs(request.costs or Costs(), has_costs or request.has_costs).items()
            ),
            "Assumptions": assumptions,
        }

    def audit_html(self) -> Markup:
        """Returns the basis of an audit as HTML. Its findings state their own questions."""
        settings = [
            fact for fact in self._question(None).items() if fact[0] in ("Cut-off", "Policy")
        ]
        return basis_html(self._sources | {"Settings": settings})

    def class_text(self, label: Any) -> str:
        """Returns a class's name and its label, which may be text as the user typed it."""
        names = {str(key): name for key, name in self._explainer.class_names.items()}
        return f"{names[str(label)]} ({label})" if str(label) in names else str(label)

    def _model(self) -> Facts:
        """Returns what the model is, and where it came from."""
        model = self._explainer.schema.model
        wrappers = Wrappers(model.fitted)
        estimator_class = type(wrappers.estimator)
        readers = model.family.readers()
        members = Counter(type(reader.estimator).__name__ for reader in readers)
        mean_of = ", ".join(f"{count} × {name}" for name, count in members.items())
        trees = model.family.trees() if model.family.terms is None else []
        leaves = sum(int((tree.left < 0).sum()) for tree in trees)
        size = f"{counted(len(trees), 'tree')}, {counted(leaves, 'leaf', 'leaves')}"
        return {
            "Kind": f"{estimator_class.__name__} ({estimator_class.__module__.partition('.')[0]})",
            "Wrapped in": ", around ".join(wrappers.names),
            "A mean of": "" if readers == [model.family] else mean_of,
            "Steps before it": ", then ".join(map(_step_text, wrappers.steps)),
            "Known by probing": ", ".join(model.probed_steps),
            "Size": size if trees else "",
            "Predicts": ", ".join(map(self.class_text, model.classes)) or "a number",
            **self._origin(),
        }

    def _origin(self) -> Facts:
        """Returns the model's file or, if it has none, how it was trained."""
        if path := self._arguments.get("model"):
            return {"File": Path(path).name, "SHA-256": digest_of(Path(path))}
        target = self._arguments.get("target") or "the last column"
        depth = self._arguments.get("depth")
        return {
            "File": f"none; the model was trained here on the data, to predict {target}",
            "Depth": f"up to {depth}" if depth else "the least with the best held-out score",
        }

    def _data(self) -> Facts:
        """Returns which table was read, how, and which of its rows were asked about."""
        schema, arguments = self._explainer.schema, self._arguments
        return {
            "Name": Path(arguments["data"]).name,
            "Size": f"{counted(schema.size, 'row')}; {counted(len(schema.names), 'input column')}",
            "SHA-256": self._explainer.digest,
            "Read with": self._options(*_READING_OPTIONS),
            "Row": "" if arguments.get("row") is None else str(arguments["row"]),
            "Rows": str(arguments.get("rows") or ""),
            "Named by": str(arguments.get("id_column") or ""),
        }

    def _question(self, kind: Kind | None) -> Facts:
        """Returns what was asked, with the defaults spelt out."""
        request, policy = self._request, self._arguments.get("policy")
        seconds = request.time_limit or math.inf
        unit = "s a row" if self._arguments.get("rows") else "s"
        return {
            "Kind": f"{kind}: {_KINDS[kind]}" if kind else str(request.kind or ""),
            "Fact": "" if request.fact is None else self.class_text(request.fact),
            "Other row": "" if request.other_row is None else str(request.other_row),
            "Foil": self._foil(kind),
            "Wanted score": "" if request.score is None else range_text(request.score),
            "Cut-off": self._cut_off(),
            "Objective": _objective(request, kind),
            "Size counts": request.count or "",
            "Tests in a clause": f"up to {request.max_width}" if request.max_width else "",
            "Alternatives": f"up to {request.alternatives}" if request.alternatives else "",
            "Advice": _conditions(request.advice) if request.advice else "",
            "Policy": f"{policy.name}, with the SHA-256 {digest_of(policy)}" if policy else "",
            "Time limit": f"{seconds:g} {unit}" if seconds < math.inf else "none",
        }

    def _foil(self, kind: Kind | None) -> str:
        """Returns the class that the row is contrasted with, or "" if a score is wanted."""
        if self._request.foil is not None:
            return self.class_text(self._request.foil)
        if self._request.score is not None:
            return ""
        if self._request.other_row is not None:
            return "the other row's class"
        if len(self._explainer.schema.model.classes) <= 2:
            return "the class that the row does not have"
        return "every other class" if kind is Kind.SEPARATOR else "the row's runner-up class"

    def _cut_off(self) -> str:
        """Returns how the scores decide the class, or "" if no class is asked about."""
        model = self._explainer.schema.model
        if model.turning_score is not None:
            second = self.class_text(model.classes[1])
            return f"{value_text(float(model.turning_score))}, on the score of {second}"
        is_by_class = model.classes and self._request.score is None
        return "the model's own: the class with the highest score wins" if is_by_class else ""

    def _options(self, *keys: str) -> str:
        """Returns those of the options that were given, as they are typed."""
        options = []
        for key in filter(self._arguments.get, keys):
            flag = f"--{key.replace('_', '-')}"
            values = self._arguments[key]
            options += [flag] if values is True else [f"{flag} {text}" for text in as_list(values)]
        return ", ".join(options)


def basis_html(basis: Basis) -> Markup:
    """Returns a basis as HTML."""
    return report.render("provenance.html", "contrastive_trees", sections=basis)


def digest_of(path: Path | None) -> str:
    """Returns the SHA-256 of a file, or "" if there is no regular file."""
    if path is None or not path.is_file():
        return ""
    with file_errors("read", path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _step_text(step: Any) -> str:
    """Returns the class of a pipeline's step, and in brackets those of the steps inside it."""
    lists = (getattr(step, name, ()) for name in ("steps", "transformers", "transformer_list"))
    parts = [entry[1] for entries in lists for entry in entries]
    parts.append(getattr(step, "remainder", None))
    inside = ", ".join(_step_text(part) for part in parts if not isinstance(part, str | None))
    return type(step).__name__ + (f" ({inside})" if inside else "")


def _objective(request: Request, kind: Kind | None) -> str:
    """Returns the objective's name, and what it minimises."""
    if request.objective == Objective.COST:
        return "cost: the least effort"
    is_change = kind is Kind.DIFFERENCE and request.count != "tests"
    least_change = "the fewest changes, and of those the least effort"
    aim = least_change if is_change else "the smallest explanation"
    return f"{Objective.named(request.objective)}: {aim}"


def _conditions(advice: Advice) -> str:
    """Returns the conditions of advice that are in force, each with its setting."""
    settings = vars(advice) | {"also": counted(len(advice.also), "further model")}
    return "; ".join(f"{key}: {settings[key]}" for key in advice.in_force) or "bare"


def _costs(costs: Costs, are_used: bool) -> Facts:
    """Returns how the effort of a change is reckoned."""
    if not are_used:
        return {"Effort": "not used"}
    return {
        "Meaning": "how much a change asks, with no unit; the records call it cost",
        "Of one feature": "the fixed part + its weight × the distance ÷ its scale",
        "Distance": "to another category, or from a missing value, it is one scale",
        "Fixed part (fee)": value_text(costs.fee),
        "Weights": _by_feature(costs.weights, default="1"),
        "Scales": _by_feature(costs.scales, default="its standard deviation in the data"),
    }


def _by_feature(numbers: Mapping[str, float], default: str) -> str:
    """Returns a list such as "age: 2; each other feature: 1"."""
    texts = [f"{name}: {value_text(number)}" for name, number in numbers.items()]
    return "; ".join([*texts, f"each {'other feature' if numbers else 'feature'}: {default}"])
