"""The closing figures of a whole table, on the console and as a page."""

from collections import defaultdict
from functools import partial
from typing import Any

from rich.console import Console

from contrastive import Kind, report
from contrastive.console import plain, table
from contrastive.prose import counted
from contrastive_trees.answers.assumptions import range_text, sentences
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.columns import Basis
from contrastive_trees.app.outputs.words import NO_ADVICE
from contrastive_trees.app.reports.groups import Grouping
from contrastive_trees.app.reports.provenance import (
    Arguments,
    Provenance,
    TableExplainer,
    drawn_basis,
)
from contrastive_trees.app.reports.rows import OUTCOMES, Cell, cells_of
from contrastive_trees.app.reports.summary import EFFORT, Summary, figure, share
from contrastive_trees.questions.request import Request

_SELDOM = (
    "This is no ranking of importance. A feature that is seldom or never here can still matter "
    "much to the model: it may be barred from changing, or another may just do the job better."
)


class TableReport:
    def __init__(
        self, explainer: TableExplainer, request: Request, arguments: Arguments, groups: Any = None
    ) -> None:
        """`groups` is a Series with a value for each row. Rows are kept only for a page."""
        self.summary, self._request, self._arguments = Summary(), request, arguments
        self._grouping = None if groups is None else Grouping(groups)
        self._by_group: defaultdict[int, Summary] = defaultdict(Summary)
        self._has_page, output = bool(arguments.get("report")), str(arguments.get("output"))
        is_kept = self._has_page or output.lower().endswith(".xlsx")
        self._provenance = Provenance(explainer, request, arguments) if is_kept else None
        self._rows: dict[str, list[dict[str, Cell]]] = {"searched": [], "skipped": []}
        self._notes: dict[str, None] = {}
        self._assumed: dict[str, None] = {}
        self._inferred: dict[str, None] = {}
        self._limits: dict[str, None] = {}
        self._model = explainer.schema.model
        self.edges = self._model.edges(request.score)

    def add(self, record: Record) -> None:
        self.summary.add(record)
        self._assumed |= dict.fromkeys(record.get("assumptions", ()))
        self._inferred |= dict.fromkeys(record.get("inferred", ()))
        self._limits |= dict.fromkeys(record.get("limits", ()))
        if self._grouping:
            self._by_group[self._grouping.place_of(record["row"])].add(record)
        if self._has_page:
            cells = cells_of(record, self.edges)
            if self._grouping:
                cells["group"] = self._grouping.value_of(record["row"])
            self._rows["skipped" if record["status"] == "skipped" else "searched"].append(cells)
        if self._provenance:
            self._notes |= dict.fromkeys(record.get("notes", ()))

    def print(self, console: Console) -> None:
        summary = self.summary
        console.print(plain(summary.sentence(), "bold"))
        console.print(plain(" ".join(self._findings())))
        for sentence in sentences([*self._limits, *self._assumed], list(self._inferred)):
            console.print(plain(sentence))
        if summary.features:
            verb = "changes in" if summary.is_about_changes else "is in"
            console.print()
            console.print(table(("feature", verb, "of the best answers"), summary.ranking()))
            console.print(plain(_SELDOM, "dim"))
        if self._grouping:
            headings, *lines = self._comparison(self._grouping)
            console.print()
            console.print(table(headings, lines))
            console.print(plain(self._on_groups(self._grouping), "dim"))

    def page(self) -> str:
        assert self._provenance, "rows are kept only where a report is asked for"
        summary, grouping, title = self.summary, self._grouping, self._title(self._provenance)
        figures = report.render(
            "table.html",
            "contrastive_trees",
            title=title,
            summary=summary,
            findings=self._findings(),
            outcomes=OUTCOMES,
            seldom=_SELDOM,
            comparison=grouping and self._comparison(grouping),
            on_groups=grouping and self._on_groups(grouping),
            score=self._score_words(self._provenance),
            lists={name: self._listing(rows) for name, rows in self._rows.items() if rows},
            share=share,
            figure=figure,
        )
        script = report.render("rows.js", "contrastive_trees")
        return report.page(title, [figures, drawn_basis(self.basis())], script)

    def basis(self) -> Basis:
        assert self._provenance, "the files are hashed only for a page or a workbook"
        summary = self.summary
        has_costs = summary.measure == EFFORT and summary.is_about_changes
        basis = self._provenance.basis(
            summary.kind, has_costs, self._assumed, self._inferred, self._notes
        )
        basis["Question"].append(("Score", self._score_words(self._provenance)))
        return basis

    def _title(self, provenance: Provenance) -> str:
        request = self._request
        if not self.summary.is_about_changes:
            return "Why does each row get its prediction?"
        if request.score is not None:
            return f"What would make each row's score {range_text(request.score)}?"
        if request.foil is not None:
            return f"What would give each row the class {provenance.class_text(request.foil)}?"
        return "What would change each row's prediction?"

    def _score_words(self, provenance: Provenance) -> str:
        model = self._model
        if not model.classes:
            return "the model's prediction"
        request, whose = self._request, "the foil"
        if len(model.classes) == 2:
            whose = provenance.class_text(model.classes[1])
        elif self.summary.kind is Kind.SEPARATOR and request.foil is None and request.score is None:
            whose = "the row's own class"
        return f"the {'raw score' if model.family.has_raw_scores else 'probability'} of {whose}"

    def _findings(self) -> list[str]:
        summary, statuses = self.summary, self.summary.statuses
        of = partial(_part, whole=summary.asked)
        said = ["No row was searched."]
        if summary.asked:
            lack = "way to the wanted outcome" if summary.is_about_changes else "explanation"
            said = [
                f"Of {counted(summary.asked, 'row')} searched, an answer was found for "
                f"{of(summary.explained)}."
            ]
            if statuses["unsolvable"]:
                said.append(
                    f"For {of(statuses['unsolvable'])} there is provably no {lack}{self._scope()}."
                )
            if statuses[NO_ADVICE]:
                said.append(
                    f"For {of(statuses[NO_ADVICE])} no change meets all conditions of advice."
                )
            if summary.bare_changes:
                obstacles = ", ".join(
                    f"{name} for {count:,}" for name, count in summary.obstacles.most_common()
                )
                said.append(
                    f"A bare change, which is not safe to send, exists for "
                    f"{summary.bare_changes:,} of them. In the way: {obstacles}."
                )
            if statuses["unknown"]:
                said.append(f"For {of(statuses['unknown'])} time ran out, so that is left open.")
        if statuses["feasible"]:
            said.append(f"Of the answers, {statuses['feasible']:,} may not be the best.")
        if summary.explained and summary.kind is Kind.COUNTERFACTUAL:
            said.append(
                "These answers have the smallest explanation, and a smaller change may exist: "
                "the kind 'difference' finds that."
            )
        if quartiles := summary.quartiles():
            _, lower, median, upper, _ = map(figure, quartiles)
            middle = f", and the middle half lies from {lower} to {upper}" * (lower != upper)
            said.append(f"The median {summary.measure} is {median}{middle}.")
            if summary.measure == EFFORT:
                said.append("Effort has no unit: it grows with the number and the size of changes.")
        if statuses["skipped"]:
            said.append(f"Rows that already have the wanted outcome: {statuses['skipped']:,}.")
        if broken := statuses["error"] + statuses["failed"]:
            said.append(f"Not explained, because of an error: {broken:,}.")
        return said

    def _scope(self) -> str:
        """Returns the words that confine a claim to what the report lists."""
        if self._limits and self._assumed:
            return " within the limits and assumptions"
        if self._limits:
            return " within the limits"
        return " under the assumptions" if self._assumed else ""

    def _comparison(self, grouping: Grouping) -> list[list[str]]:
        """The headings, a line for each group, and one for all."""
        groups = [(grouping.labels[place], each) for place, each in sorted(self._by_group.items())]
        groups.append(("all rows", self.summary))
        lines = [[label, *self._figures(each).values()] for label, each in groups]
        return [[grouping.name, *self._figures(self.summary)], *lines]

    def _figures(self, group: Summary) -> dict[str, str]:
        own, every = group.statuses, self.summary.statuses
        figures = {"rows": f"{own.total():,}"}
        if every["skipped"]:
            figures[OUTCOMES["skipped"][0]] = _part(own["skipped"], own.total())
        if every["error"] or every["failed"]:
            figures["errors"] = _part(own["error"] + own["failed"], own.total())
        if self.summary.asked < every.total():
            figures["searched"] = f"{group.asked:,}"
        figures["answered"] = _part(group.explained, group.asked)
        if every[NO_ADVICE]:
            figures[NO_ADVICE] = _part(own[NO_ADVICE], group.asked)
        figures["no way"] = _part(own["unsolvable"], group.asked)
        if every["unknown"]:
            figures["time ran out"] = _part(own["unknown"], group.asked)
        _, lower, median, upper, _ = list(map(figure, group.quartiles())) or ["–"] * 5
        figures[f"median {self.summary.measure}"] = median
        figures["middle half"] = lower if lower == upper else f"{lower} to {upper}"
        return figures

    def _on_groups(self, grouping: Grouping) -> str:
        return (
            f"{grouping.note} The shares of answers and of rows with no way are of the group's "
            "searched rows. A small group's figures can differ by chance, and a gap does not show "
            "its cause."
        ).strip()

    def _listing(self, rows: list[dict[str, Cell]]) -> dict[str, Any]:
        """What the page's script draws, with only the columns that some row fills."""
        headings = {
            "row": "row",
            "id": self._arguments.get("id_column") or "id",
            "group": self._grouping.name if self._grouping else "",
            "alternative": "choice",
            "outcome": "outcome",
            "class": "class",
            "answer": "answer",
            "before": "score",
            "after": "score after" if self.summary.is_about_changes else "other score",
            "amount": self.summary.measure,
        }
        keys = [key for key in headings if any(row.get(key) for row in rows)]
        return {
            "columns": [(key, headings[key]) for key in keys],
            "rows": [[row.get(key, "") for key in keys] for row in rows],
        }


def _part(number: int, whole: int) -> str:
    return f"{number:,} ({share(number, whole)})" if whole else "–"
