"""The report on a whole table: its closing figures on the terminal, and its HTML page."""

from collections import defaultdict
from typing import Any

from rich.console import Console

from contrastive import Claim, Kind, Status, proofs, report
from contrastive.console import plain, table
from contrastive.prose import counted
from contrastive_trees.answers.assumptions import range_text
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
    """Takes a table's records one by one, and then prints or draws their figures."""

    def __init__(
        self, explainer: TableExplainer, request: Request, arguments: Arguments, groups: Any = None
    ) -> None:
        """`groups` is a Series with a value for each row. Rows are kept only for a page."""
        self.summary = Summary()
        self._request = request
        self._arguments = arguments
        self._grouping = None if groups is None else Grouping(groups)
        self._by_group: defaultdict[int, Summary] = defaultdict(Summary)
        self._has_page = bool(arguments.get("report"))
        has_basis = self._has_page or str(arguments.get("output")).lower().endswith(".xlsx")
        self._provenance = Provenance(explainer, request, arguments) if has_basis else None
        self._rows: dict[str, list[dict[str, Cell]]] = {"searched": [], "skipped": []}
        self._texts: dict[str, dict[str, None]] = {"assumptions": {}, "inferred": {}, "limits": {}}
        """For these keys of the records, the distinct texts in the order in which they came."""
        if has_basis:
            self._texts["notes"] = {}
        self._model = explainer.schema.model
        self.edges = self._model.edges(request.score)
        """The scores at which the outcome turns."""

    def add(self, record: Record) -> None:
        """Counts a record in."""
        self.summary.add(record)
        for key, texts in self._texts.items():
            texts.update(dict.fromkeys(record.get(key, ())))
        if self._grouping:
            self._by_group[self._grouping.place_of(record["row"])].add(record)
        if self._has_page:
            cells = cells_of(record, self.edges)
            if self._grouping:
                cells["group"] = self._grouping.value_of(record["row"])
            self._rows["skipped" if record["status"] == "skipped" else "searched"].append(cells)

    @property
    def _claim(self) -> Claim:
        """All that narrows the claim of some row. The statuses are in the summary."""
        limits = list(self._texts["limits"])
        premises = [text for text in self._texts["assumptions"] if text not in limits]
        inferred = list(self._texts["inferred"])
        return Claim(Status.UNKNOWN, limits=limits, premises=premises, inferred=inferred)

    def print(self, console: Console) -> None:
        """Prints the findings, the assumptions, the most frequent features and the groups."""
        summary = self.summary
        console.print(plain(summary.sentence(), "bold"))
        console.print(plain(" ".join(self._findings())))
        for sentence in proofs.assumption_lines(self._claim):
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
        """Returns the HTML page, with the figures, every row and the basis."""
        assert self._provenance, "rows are kept only where a report is asked for"
        grouping = self._grouping
        title = self._title(self._provenance)
        figures = report.render(
            "table.html",
            "contrastive_trees",
            title=title,
            summary=self.summary,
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
        """Returns what the answers so far rest on."""
        assert self._provenance, "the files are hashed only for a page or a workbook"
        summary = self.summary
        has_costs = summary.measure == EFFORT and summary.is_about_changes
        basis = self._provenance.basis(summary.kind, has_costs, self._claim, self._texts["notes"])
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
        """Returns what the table's scores are, such as "the probability of good"."""
        model = self._model
        if not model.classes:
            return "the model's prediction"
        has_foil = self._request.foil is not None or self._request.score is not None
        whose = "the foil"
        if len(model.classes) == 2:
            whose = provenance.class_text(model.classes[1])
        elif self.summary.kind is Kind.SEPARATOR and not has_foil:
            whose = "the row's own class"
        return f"the {'raw score' if model.family.has_raw_scores else 'probability'} of {whose}"

    def _findings(self) -> list[str]:
        """Returns the sentences that open the report."""
        summary = self.summary
        statuses = summary.statuses
        sentences = self._on_searched_rows() if summary.asked else ["No row was searched."]
        if statuses["feasible"]:
            sentences.append(f"Of the answers, {statuses['feasible']:,} may not be the best.")
        if summary.explained and summary.kind is Kind.COUNTERFACTUAL:
            sentences.append(
                "These answers have the smallest explanation, and a smaller change may exist: "
                "the kind 'difference' finds that."
            )
        if summary.explained:
            _, lower, median, upper, _ = map(figure, summary.quartiles())
            middle = "" if lower == upper else f", and the middle half lies from {lower} to {upper}"
            sentences.append(f"The median {summary.measure} is {median}{middle}.")
        if summary.explained and summary.measure == EFFORT:
            sentences.append(
                "Effort has no unit: it grows with the number and the size of changes."
            )
        if statuses["skipped"]:
            sentences.append(f"Rows that already have the wanted outcome: {statuses['skipped']:,}.")
        if errors := statuses["error"] + statuses["failed"]:
            sentences.append(f"Not explained, because of an error: {errors:,}.")
        return sentences

    def _on_searched_rows(self) -> list[str]:
        """Returns how many of the searched rows have an answer, and how the others ended."""
        summary = self.summary
        sought = "way to the wanted outcome" if summary.is_about_changes else "explanation"
        no_advice = "no change meets all conditions of advice."
        if summary.bare_changes:
            counts = summary.obstacles.most_common()
            obstacles = ", ".join(f"{name} for {count:,}" for name, count in counts)
            no_advice += (
                " A bare change, which is not safe to send, exists for "
                f"{summary.bare_changes:,} of them. In the way: {obstacles}."
            )
        endings = {
            "unsolvable": f"there is provably no {sought}{proofs.scope(self._claim)}.",
            NO_ADVICE: no_advice,
            "unknown": "time ran out, so that is left open.",
        }
        answered = _part(summary.explained, summary.asked)
        return [
            f"Of {counted(summary.asked, 'row')} searched, an answer was found for {answered}.",
            *(
                f"For {_part(summary.statuses[status], summary.asked)} {ending}"
                for status, ending in endings.items()
                if summary.statuses[status]
            ),
        ]

    def _comparison(self, grouping: Grouping) -> list[list[str]]:
        """Returns the table that compares groups: headings, a line for each, and one for all."""
        groups = [(grouping.labels[key], self._by_group[key]) for key in sorted(self._by_group)]
        groups.append(("all rows", self.summary))
        lines = [[label, *self._figures(group).values()] for label, group in groups]
        return [[grouping.name, *self._figures(self.summary)], *lines]

    def _figures(self, group: Summary) -> dict[str, str]:
        """Returns a group's figures by heading, without those that no row of the table has."""
        in_group, in_table = group.statuses, self.summary.statuses
        figures = {"rows": f"{in_group.total():,}"}
        if in_table["skipped"]:
            figures[OUTCOMES["skipped"][0]] = _part(in_group["skipped"], in_group.total())
        if in_table["error"] or in_table["failed"]:
            figures["errors"] = _part(in_group["error"] + in_group["failed"], in_group.total())
        if self.summary.asked < in_table.total():
            figures["searched"] = f"{group.asked:,}"
        figures["answered"] = _part(group.explained, group.asked)
        for status in (NO_ADVICE, "unsolvable", "unknown"):
            if in_table[status] or status == "unsolvable":
                figures[OUTCOMES[status][0]] = _part(in_group[status], group.asked)
        _, lower, median, upper, _ = list(map(figure, group.quartiles())) or ["–"] * 5
        figures[f"median {self.summary.measure}"] = median
        figures["middle half"] = lower if lower == upper else f"{lower} to {upper}"
        return figures

    def _on_groups(self, grouping: Grouping) -> str:
        """Returns the note below the comparison of groups."""
        return (
            f"{grouping.note} The shares of answers and of rows with no way are of the group's "
            "searched rows. A small group's figures can differ by chance, and a gap does not show "
            "its cause."
        ).strip()

    def _listing(self, rows: list[dict[str, Cell]]) -> dict[str, Any]:
        """Returns what the page's script draws, with only the columns that some row fills."""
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
    """Returns a count with its share, such as "12 (30%)"."""
    return f"{number:,} ({share(number, whole)})" if whole else "–"
