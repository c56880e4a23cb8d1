"""Reports on a run of `--rows`: its closing figures on the terminal, and its HTML page.

Each answer comes as a *record*, which is its JSON form. The *foil* is the outcome that a row should
get instead, and a *bare change* gives it but fails some condition of safe advice. The report's
*basis* is the model, the data, the question and the assumptions. *Advice* is a change of a row that
gives the wanted outcome and meets further conditions, such as round numbers.
"""

from collections import Counter, defaultdict
from typing import Any

from rich.console import Console

from contrastive import Claim, Kind, Status, proofs, report
from contrastive.console import plain, table
from contrastive.grids.output import Basis
from contrastive.prose import counted
from contrastive.textfiles import printable
from contrastive_trees.answers.claims import range_text
from contrastive_trees.answers.narration import score_text
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.words import (
    NO_ADVICE,
    changes,
    class_name,
    conditions,
    counted_status,
)
from contrastive_trees.app.reports.groups import Grouping
from contrastive_trees.app.reports.provenance import (
    CHECKED_BY,
    Arguments,
    Provenance,
    TableExplainer,
    basis_html,
)
from contrastive_trees.app.reports.summary import (
    EFFORT,
    Summary,
    figure,
    measure_of,
    rounded,
    share,
)
from contrastive_trees.features.wording import value_text
from contrastive_trees.questions.request import Request

_OUTCOMES = {
    "optimal": ("proved best", "Within the limits and assumptions, no answer is better."),
    "feasible": ("not proved best", "The answer is correct, but time ran out on a better one."),
    NO_ADVICE: (NO_ADVICE, "No change meets all conditions of advice. The row's line says more."),
    "unsolvable": ("no way", "Within the limits and assumptions, the row provably has no answer."),
    "unknown": ("time ran out", "No answer was found in time. One may still exist."),
    "skipped": ("already there", "The row already has the outcome that was asked for."),
    "error": ("bad input", "The row could not be explained as it is. Its line says why."),
    "failed": ("failed", "The search broke down on this row. Its line says how."),
}
"""For each status, its name in a report and what it means."""
Cell = str | tuple[str, float]
"""A text, or one with the number by which it is sorted."""
_RANKING_CAVEAT = (
    "This is no ranking of importance. A feature that is seldom or never here can still matter "
    "much to the model: it may be barred from changing, or another may just do the job better."
)


class TableReport:
    """Takes a table's records one by one, and then prints or draws their figures."""

    def __init__(self, explainer: TableExplainer, request: Request, arguments: Arguments) -> None:
        """Starts an empty report. It keeps the rows themselves only if `--report` needs them."""
        self.summary = Summary()
        self._request, self._arguments = request, arguments
        self._grouping = None if explainer.groups is None else Grouping(explainer.groups)
        self._by_group: defaultdict[int, Summary] = defaultdict(Summary)
        self._has_page = bool(arguments.get("report"))
        has_basis = self._has_page or str(arguments.get("output")).lower().endswith(".xlsx")
        self._provenance = Provenance(explainer, request, arguments) if has_basis else None
        self._rows: dict[str, list[dict[str, Cell]]] = {"searched": [], "skipped": []}
        self._texts: dict[str, dict[str, None]] = {
            key: {} for key in ("assumptions", "inferred", "limits", "notes")
        }
        """For these keys of the records, the distinct texts in the order in which they came."""
        self._checks = Counter[str]()
        """For each list of searches and checks, how many records it has confirmed."""
        self._model = explainer.schema.model
        self.outcome_boundaries = self._model.outcome_boundaries(request.score)
        """The scores at which the outcome turns."""

    def add(self, record: Record) -> None:
        """Adds a record to the figures, and to the page's list of rows."""
        self.summary.add(record)
        self._checks[", ".join(record.get("checked_by", ()))] += 1
        for key, texts in self._texts.items():
            if key != "notes" or self._provenance:  # Notes may differ for every row.
                texts.update(dict.fromkeys(record.get(key, ())))
        if self._grouping:
            self._by_group[self._grouping.place_of(record["row"])].add(record)
        if self._has_page:
            cells = _cells_of(record, self.outcome_boundaries)
            if self._grouping:
                cells["group"] = self._grouping.value_of(record["row"])
            self._rows["skipped" if record["status"] == "skipped" else "searched"].append(cells)

    @property
    def _claim(self) -> Claim:
        """The limits and assumptions of all rows together. Its status means nothing."""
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
            console.print(plain(_RANKING_CAVEAT, "dim"))
        if self._grouping:
            headings, *lines = self._comparison(self._grouping)
            console.print()
            console.print(table(headings, lines))
            console.print(plain(self._note_on_groups(self._grouping), "dim"))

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
            outcomes=_OUTCOMES,
            seldom=_RANKING_CAVEAT,
            comparison=grouping and self._comparison(grouping),
            on_groups=grouping and self._note_on_groups(grouping),
            score=self._score_words(self._provenance),
            lists={name: self._listing(rows) for name, rows in self._rows.items() if rows},
            share=share,
            figure=figure,
        )
        script = report.render("rows.js", "contrastive_trees")
        return report.page(title, [figures, basis_html(self.basis())], script)

    def basis(self) -> Basis:
        """Returns what the answers so far rest on."""
        assert self._provenance, "the files are hashed only for a page or a workbook"
        summary = self.summary
        has_costs = summary.measure == EFFORT and summary.is_about_changes
        basis = self._provenance.basis(summary.kind, has_costs, self._claim, self._texts["notes"])
        basis["Question"].append(("Score", self._score_words(self._provenance)))
        basis[CHECKED_BY] = [
            (counted(count, "answer"), names) for names, count in self._checks.most_common()
        ]
        return basis

    def _title(self, provenance: Provenance) -> str:
        """Returns the question that the page answers."""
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
        sentences = self._findings_on_searched_rows() if summary.asked else ["No row was searched."]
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

    def _findings_on_searched_rows(self) -> list[str]:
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
        answered = _count_and_share(summary.explained, summary.asked)
        return [
            f"Of {counted(summary.asked, 'row')} searched, an answer was found for {answered}.",
            *(
                f"For {_count_and_share(summary.statuses[status], summary.asked)} {ending}"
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
        statuses = group.statuses
        _, lower, median, upper, _ = list(map(figure, group.quartiles())) or ["–"] * 5
        figures = {
            "rows": f"{statuses.total():,}",
            "already there": _count_and_share(statuses["skipped"], statuses.total()),
            "errors": _count_and_share(statuses["error"] + statuses["failed"], statuses.total()),
            "searched": f"{group.asked:,}",
            "answered": _count_and_share(group.explained, group.asked),
            NO_ADVICE: _count_and_share(statuses[NO_ADVICE], group.asked),
            "no way": _count_and_share(statuses["unsolvable"], group.asked),
            "time ran out": _count_and_share(statuses["unknown"], group.asked),
            f"median {self.summary.measure}": median,
            "middle half": lower if lower == upper else f"{lower} to {upper}",
        }
        in_table = self.summary.statuses
        is_needed = {
            "already there": in_table["skipped"],
            "errors": in_table["error"] or in_table["failed"],
            "searched": self.summary.asked < in_table.total(),
            NO_ADVICE: in_table[NO_ADVICE],
            "time ran out": in_table["unknown"],
        }
        return {heading: text for heading, text in figures.items() if is_needed.get(heading, True)}

    def _note_on_groups(self, grouping: Grouping) -> str:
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


def _count_and_share(number: int, whole: int) -> str:
    """Returns a count with its share, such as "12 (30%)"."""
    return f"{number:,} ({share(number, whole)})" if whole else "–"


def _cells_of(record: Record, edges: list[float]) -> dict[str, Cell]:
    """Returns a record's cells by column. No score is rounded across one of the `edges`."""
    rank = record.get("alternative")
    cells: dict[str, Cell] = {
        "row": (str(record["row"]), record["row"]),
        "id": printable(value_text(record["id"])) if "id" in record else "",
        "alternative": (str(rank), rank) if rank else "",
        "outcome": _OUTCOMES[counted_status(record)][0],
        "class": printable(_classes(record)),
        "answer": printable(_answer(record)),
    }
    for column, key in (("before", "score"), ("after", "example_score")):
        if isinstance(score := record.get(key), int | float):
            cells[column] = (score_text(score, edges), float(f"{score:.9g}"))
    if measured := measure_of(record):
        amount = measured[1]
        text = str(amount) if isinstance(amount, int) else figure(rounded(amount))
        cells["amount"] = (text, amount)
    return cells


def _classes(record: Record) -> str:
    """Returns the row's class and the foil, or "" if the foil is a range of scores."""
    if record.get("score_range"):
        return ""
    names = (class_name(record, key) for key in ("predicted", "foil"))
    link = " → " if "example" in record else ", not "
    return link.join(str(name) for name in names if name is not None)


def _answer(record: Record) -> str:
    """Returns the answer itself in a first line, and its grounds in the others."""
    if record.get("bare"):
        return f"{record['cause']}\nThe bare change, not safe to send: {changes(record['bare'])}"
    if record.get("size") is None:
        return str(record.get("cause") or "")
    if record.get("conditions") is None:
        return "Its clauses are too wide for a table. Ask about this row alone."
    theta, theta_prime, chi = (conditions(record, name) for name in ("theta", "theta_prime", "chi"))
    if example := record.get("example"):
        moves = (
            f"{name}: {value_text(old)} → {value_text(example[name])}"
            for name, old in record["before"].items()
        )
        lines = [("", "; ".join(moves)), ("Now: ", theta), ("Enough: ", theta_prime)]
        if record["kind"] != "difference":
            lines.append(("Given: ", chi))
    else:
        lines = [("", theta), ("The other row: ", theta_prime), ("Both: ", chi)]
    return "\n".join(label + text for label, text in lines if text) or "No condition is needed."
