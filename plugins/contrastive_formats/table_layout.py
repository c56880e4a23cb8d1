"""Finds the header of a table in CSV or Excel, and the role of each column.

A column is an input, an outcome, or an *aside*, which only names or describes the rules. Its role
comes from the first of these that it has:

1. A *mark* in its header, as in `out: rate`.
2. A word such as `Conditions` in the *band*, which is a row above the header that groups columns.
3. Its name and its cells: the outcome is last, and row numbers and remarks are asides.

A column that is wrongly an input stops rules from overlapping, and so hides changes from `diff`.
Where that is likely but not sure, the table is refused.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile

from contrastive import InputError
from contrastive.rules import states_policy
from contrastive.variables import declared, number_of
from contrastive_formats.sheets import Cell, Sheet, SheetRow
from contrastive_formats.table_cells import is_wildcard, looks_like_test


class Role(Enum):
    """What a column is for. Rule names and remarks, the *asides*, have no logical meaning."""

    INPUT = auto()
    OUTCOME = auto()
    RULE_NAME = auto()
    REMARK = auto()


_MARKS = {"in": Role.INPUT, "out": Role.OUTCOME, "note": Role.REMARK}
_MARKS |= {"input": Role.INPUT, "output": Role.OUTCOME}
_REMARK_WORD = (
    r"(?:comment|annotation|remark|note|description|explanation|rationale"
    r"|bemerkung|beschreibung|kommentar|commentaire|remarque|comentario|descripción)s?"
)
_BANDS = {
    Role.INPUT: re.compile(r"(?:condition|input)s?|criteria|if|when|given"),
    Role.OUTCOME: re.compile(r"(?:result|output|outcome|action|decision|conclusion)s?|then"),
    Role.REMARK: re.compile(_REMARK_WORD),
}
_REMARK = re.compile(rf"(?:rule )?(?:{_REMARK_WORD}|desc)")
_NEVER_A_VARIABLE = re.compile(r"(?:comment|annotation|remark|note)s?|rule|")
_NUMBERING = r"(?:#|no|nr|n°|№|num|number|id)"
_RULE_NAME = re.compile(
    rf"rules?|rule ?(?:name|{_NUMBERING})|(?:row|s|sl|sr|serial|seq|lfd) ?{_NUMBERING}|#|№"
)
_ROW_KEY = re.compile(rf"{_NUMBERING}|row|seq|sequence|index|idx|s/n|ref|unnamed: 0")
"""A column with such a name is an aside if each rule has a different value in it."""
_MAYBE_REMARK = re.compile(
    rf"reason|justification|source|owner|author|reference|details?|(?:.* )?{_REMARK_WORD}(?: .*)?"
    r"|(?:last )?(?:updated|modified|changed|reviewed)(?: .*)?|\w+ by|active|enabled"
)
_MAYBE_ROW_KEY = re.compile(
    rf"(?:name|label|title|case|scenario)(?: ?{_NUMBERING})?|hit policy|unique|first|u|f"
)
_MAYBE_RANK = re.compile(
    rf"(?:step|line|item|order|priority|prio|rank|salience)(?: ?{_NUMBERING})?"
)
"""Such a column may order the rules if it holds numbers. With words like `high`, it is an input."""
_NUMBERED_RULE = re.compile(r"(?:rule|row|br|r)?[ _#-]?[0-9]+[.)]?", re.IGNORECASE)
_OUTCOME = re.compile(r"decision|outcome|output")
_MAYBE_OUTCOME = re.compile(r"(?:.* )?(?:discount|rate|fee|premium|price|verdict|recommendation)")
_VERDICT = re.compile(
    r"approved?|declined?|accept(?:ed)?|reject(?:ed)?|refer(?:red)?|deny|denied|allow(?:ed)?"
    r"|grant(?:ed)?|refused?|(?:in|not )?eligible",
    re.IGNORECASE,
)
_TYPE_WORD = re.compile(r"string|text|number|integer|int|double|decimal|boolean|bool", re.I)
_LET = re.compile(r"let\s+(\w[\w .-]*)=(.+)")
_HAS_DIGIT = re.compile(r"[0-9]")
_WORDS_IN_A_SENTENCE = 4


@dataclass
class Column:
    """A column below the header. Its `role` is None until it is marked or inferred."""

    header: Cell
    name: str
    declared_type: str | None
    """What the header declares after a colon, such as `integer 0..120`."""
    cells: list[Cell]
    """The column's cell in each rule."""
    role: Role | None = None
    is_marked: bool = False
    """Whether a mark such as `out:` in the header gave its role."""
    is_under_band: bool = False
    """Whether a word such as `Results` above the header gave its role."""
    definition: str = ""
    """The expression of a header such as `let ratio = debt / income`."""

    @property
    def normal_name(self) -> str:
        """The column's name in a form in which `Rule_No.` and `rule no` are equal."""
        return _normalised(self.name)

    @property
    def texts(self) -> list[str]:
        """The text of its cell in each rule."""
        return [cell.text for cell in self.cells]

    @property
    def has_tests(self) -> bool:
        """Whether some cell has a dash, a sign or a range."""
        return any(looks_like_test(cell.text) for cell in self.cells)

    @property
    def is_plain(self) -> bool:
        """Whether each cell holds a plain value."""
        return all(self.texts) and not self.has_tests

    @property
    def is_key(self) -> bool:
        """Whether each rule has a value of its own here."""
        return self.is_plain and len(set(self.texts)) == len(self.cells)


def _normalised(name: str) -> str:
    """Returns a name in lower case, with single spaces in the place of `_`, `.` and `-`."""
    return " ".join(re.split(r"[\s_.\-]+", name.lower())).strip(" :")


def read_columns(sheet: Sheet) -> tuple[list[Column], list[int]]:
    """Returns the table's columns, each with its role, and the line of each rule."""
    rows = sheet.rows[_title_length(sheet.rows) :]
    band = rows.pop(0) if len(rows) > 2 and _is_band(rows[0], rows[1]) else None
    # A long table may repeat its header on each page.
    rules = [row for row in rows[1:] if row.texts != rows[0].texts]
    if not rules:
        raise InputError(f"{sheet.path} needs a header and at least one rule")
    header = rows[0]
    _refuse_second_header(sheet, header, rules)

    columns = []
    band_role = None
    for index, header_cell in enumerate(header.cells):
        if band and band.cells[index].text:  # In CSV, a band's word stands only over its start.
            band_role = _band_role(band.cells[index])
            header_cell = header_cell if header_cell.text else band.cells[index]
        column = _column(header_cell, [row.cells[index] for row in rules])
        if not column.role and not _is_aside(column):
            column.role = band_role
            column.is_under_band = band_role is not None
        if header_cell.text or any(column.texts):
            columns.append(column)
    if band:
        _refuse_one_name_in_two_groups(sheet, band, header)
    _check_headers(sheet, columns)
    _infer_roles(sheet, columns)
    return columns, [row.line for row in rules]


def _could_be_header(row: SheetRow) -> bool:
    """Whether a row has neither a test nor a number."""
    return not any(
        looks_like_test(cell.text) or number_of(cell.text) is not None for cell in row.filled
    )


def _title_length(rows: list[SheetRow]) -> int:
    """Returns how many rows stand above the header and its band.

    Those are rows of one cell, rows such as `Owner:, Risk team`, and all rows above an empty row
    if a wider header follows it.
    """
    start = 0
    widest = 0
    after_gap = 0
    for index, row in enumerate(rows):
        if any(looks_like_test(cell.text) for cell in row.filled):
            break
        if row.follows_gap:
            after_gap = index
        if len(row.filled) > widest and _could_be_header(row) and index - after_gap <= 1:
            start = after_gap
        widest = max(widest, len(row.filled))
    while start < len(rows) and _is_title(rows[start]):
        start += 1
    return start


def _is_title(row: SheetRow) -> bool:
    """Whether a row has one cell, or begins with a label such as `Owner:`."""
    first, *others = row.filled
    if not others:
        return True
    is_label = first.text.endswith(":") and not others[0].text.endswith(":")
    return is_label and not _band_role(first)


def _band_role(cell: Cell) -> Role | None:
    """Returns the role that a word such as `Conditions` gives the columns below it, or None."""
    word = _normalised(cell.text)
    return next((role for role, pattern in _BANDS.items() if pattern.fullmatch(word)), None)


def _is_band(upper: SheetRow, lower: SheetRow) -> bool:
    """Whether a row only groups the names in the row below it."""
    if not _could_be_header(lower):
        return False
    if set(upper.filled) & set(lower.filled):  # A header cell is merged over both rows.
        return True
    groups = [cell for cell in upper.filled if not _RULE_NAME.fullmatch(_normalised(cell.text))]
    roles = [_band_role(cell) for cell in groups]
    spans_columns = len(upper.filled) < len(lower.filled) or len(set(roles)) < len(roles)
    return spans_columns and None not in roles and Role.INPUT in roles


def _refuse_second_header(sheet: Sheet, header: SheetRow, rules: list[SheetRow]) -> None:
    """Raises if the first rule is more likely the header, or a row of types or units."""
    first = rules[0]
    if len(first.filled) > 1 and all(_TYPE_WORD.fullmatch(cell.text) for cell in first.filled):
        message = "this row lists types; declare them in the header, as in 'age: integer'"
        raise sheet.error(first.filled[0], message)
    is_set_apart = first.follows_gap and not any(row.follows_gap for row in rules[1:])
    is_under_band = all(_band_role(cell) for cell in header.filled)
    later_outcomes = [number_of(row.cells[-1].text) for row in rules[1:]]
    heads_numbers = len(later_outcomes) > 1 and None not in later_outcomes
    # Read as a rule, a row of units would match every case, and hide all rules below it.
    has_no_test = all(is_wildcard(cell.text) for cell in first.cells[:-1] if cell.text)
    if heads_numbers and has_no_test and number_of(first.cells[-1].text) is None:
        raise sheet.error(first.cells[-1], "this row looks like units, and not a rule; delete it")
    if (is_set_apart or is_under_band) and heads_numbers and _could_be_header(first):
        message = (
            f"this row could be the header or a rule; if line {header.line} is a title, delete it"
        )
        raise sheet.error(first.filled[0], message)


def _refuse_one_name_in_two_groups(sheet: Sheet, band: SheetRow, header: SheetRow) -> None:
    """Raises for `age` under both `Applicant` and `Partner`, which would be one variable."""
    group_by_name: dict[str, str] = {}
    group = ""
    for group_cell, cell in zip(band.cells, header.cells, strict=True):
        group = group_cell.text or group
        first_group = group_by_name.setdefault(cell.text, group)
        if cell.text and first_group != group:
            message = f"{cell.text!r} stands under both {first_group!r} and {group!r}; rename one"
            raise sheet.error(cell, message)


def _column(header: Cell, cells: list[Cell]) -> Column:
    """Returns a column with the role that its header marks or implies by a declaration."""
    text = " ".join(line.strip() for line in header.text.split("\n"))
    if let := _LET.fullmatch(text):
        name, definition = let[1].strip(), let[2].strip()
        return Column(header, name, None, cells, Role.INPUT, is_marked=True, definition=definition)
    mark, _, rest = text.partition(":")
    role = _MARKS.get(mark.strip().lower())
    is_short_mark = mark.strip().lower() in ("in", "out", "note")
    names_column = (is_short_mark and rest.strip().isalpha()) or not _declares_type(rest)
    if role and rest.strip() and names_column:
        column = _column(header._replace(text=rest.strip()), cells)
        return replace(column, header=header, role=role, is_marked=True)
    name, _, declared_type = text.partition(":")
    if not declared_type.strip() or _ROW_KEY.fullmatch(text.lower()):
        return Column(header, text.removesuffix(":").strip(), None, cells)
    column = Column(header, name.strip(), declared_type.strip(), cells)
    if states_policy(declared_type.strip()):  # Only an outcome has one.
        return replace(column, role=Role.OUTCOME, is_marked=True)
    return column


def _declares_type(text: str) -> bool:
    """Whether the text declares a variable, as it does in the header `input: A | B`."""
    try:
        declared("", text)
    except InputError:
        return False
    return ":" not in text


def _check_headers(sheet: Sheet, columns: list[Column]) -> None:
    """Raises unless each column has a name of its own. Row numbers need none."""
    seen = set()
    for column in columns:
        header = column.header
        if not header.text and not (column is columns[0] and _holds_rule_numbers(column)):
            cell = next(cell for cell in column.cells if cell.text)
            raise sheet.error(
                cell,
                f"{cell.text!r} has no header in {header.address}; a cell with a comma goes in "
                "double quotes, and a title needs an empty row below it",
            )
        if header in seen:
            raise sheet.error(
                header,
                f"{header.text!r} is merged over several columns; give each a name of its own, "
                "and write a range in one column, as [18..65]",
            )
        seen.add(header)
        if header.defect:
            raise sheet.error(header, header.defect)
        if looks_like_test(header.text) or number_of(header.text) is not None:
            raise sheet.error(
                header, f"{header.text!r} is no name; a header comes before the rules"
            )


def _holds_rule_numbers(column: Column) -> bool:
    """Whether a column's cells are such as 1, 2, 3 or R1, R2, R3. Excel's `=ROW()` counts too."""
    return all(_NUMBERED_RULE.fullmatch(cell.text) or cell.defect for cell in column.cells)


def _counts_from_one(column: Column) -> bool:
    """Whether a column's cells are 1 to n, in any order."""
    return set(column.texts) == {str(number + 1) for number in range(len(column.cells))}


def _is_aside(column: Column) -> bool:
    """Whether a column's header says that it names or describes the rules."""
    if column.declared_type:
        return False
    if column.normal_name in ("", "rule") or _REMARK.fullmatch(column.normal_name):
        return True
    if _RULE_NAME.fullmatch(column.normal_name):
        return not any(cell.text.startswith(("<", ">", "[")) for cell in column.cells)
    is_computed = any(cell.defect for cell in column.cells) and _holds_rule_numbers(column)
    return bool(_ROW_KEY.fullmatch(column.normal_name)) and (column.is_key or is_computed)


def _infer_roles(sheet: Sheet, columns: list[Column]) -> None:
    """Gives each column that has no role yet the one that its name and its place imply."""
    asides = [column for column in columns if not column.role and _is_aside(column)]
    for column in asides:
        column.role = Role.REMARK if _REMARK.fullmatch(column.normal_name) else Role.RULE_NAME
    if not any(column.role is Role.OUTCOME for column in columns):
        _infer_outcomes(sheet, columns)
    undecided = [column for column in columns if not column.role]
    for column in undecided:
        column.role = Role.INPUT
    inputs = [column for column in columns if column.role is Role.INPUT]
    if not inputs:  # In a look-up table, `id` is what the rules test.
        inputs = [column for column in asides if _could_be_input(column)][-1:]
        for column in inputs:
            column.role = Role.INPUT
    if not inputs or not any(column.role is Role.OUTCOME for column in columns):
        raise sheet.error(
            columns[0].header, "the header must name each input, and then the outcome"
        )
    for column in asides:
        is_description = column.role is Role.REMARK and _could_be_input(column)
        if is_description and column.has_tests and column is not columns[-1]:
            raise _unclear_role(
                sheet, column, f"{column.name!r} holds tests, so it may be no remark"
            )
    _refuse_needed_aside(sheet, columns, asides)
    for column in undecided:
        if len(inputs) > 1 and not column.declared_type and _may_describe_rules(column, inputs):
            cause = f"each rule has its own {column.name!r}, so this may be no input"
            raise _unclear_role(sheet, column, cause)


def _unclear_role(sheet: Sheet, column: Column, cause: str) -> InputError:
    """Returns the error for a column whose role is in doubt, which says how to mark it."""
    return sheet.error(
        column.header,
        f"{cause}; head it 'in: {column.name}' for an input, 'out: {column.name}' for an outcome "
        f"or 'note: {column.name}' to skip it",
    )


def _refuse_needed_aside(sheet: Sheet, columns: list[Column], asides: list[Column]) -> None:
    """Raises for a column such as `id` or `description` without which a rule could never apply."""
    leading = takewhile(lambda column: column.role is not Role.OUTCOME, columns)
    for column in leading:
        if column not in asides or column.role is Role.INPUT or not _could_be_input(column):
            continue
        are_rule_numbers = _holds_rule_numbers(column) and not column.cells[0].text.isdigit()
        if _RULE_NAME.fullmatch(column.normal_name) or _counts_from_one(column) or are_rule_numbers:
            continue
        row = _first_unreachable_row(columns)
        if row is not None:
            raise _unclear_role(
                sheet, column, f"line {row} can only apply if {column.name!r} is an input"
            )


def _first_unreachable_row(columns: list[Column]) -> int | None:
    """Returns the line of the first rule that an earlier one with another outcome hides, or None.

    It looks only for an earlier rule with the same tests, or with no test at all.
    """
    inputs = [column.cells for column in columns if column.role is Role.INPUT]
    outcomes = [column.cells for column in columns if column.role is Role.OUTCOME]
    only_dashes = ("-",) * len(inputs)
    outcome_by_tests: dict[tuple[str, ...], list[str]] = {}
    for index, cells in enumerate(zip(*inputs, strict=True)):
        tests = tuple("-" if is_wildcard(cell.text) else cell.text for cell in cells)
        outcome = [column[index].text for column in outcomes]
        first_outcome = outcome_by_tests.setdefault(tests, outcome)
        if outcome != first_outcome or outcome != outcome_by_tests.get(only_dashes, outcome):
            return outcomes[0][index].row
    return None


def _could_be_input(aside: Column) -> bool:
    """Whether a column that seems to name or describe the rules may be a variable after all."""
    return aside.role is not Role.OUTCOME and not _NEVER_A_VARIABLE.fullmatch(aside.normal_name)


def _infer_outcomes(sheet: Sheet, columns: list[Column]) -> None:
    """Makes the last column the outcome, or all from one that is called `decision` or the like."""
    undecided = [column for column in columns if not column.role]
    if _description_is_outcome(columns[-1], undecided):
        columns[-1].role = Role.OUTCOME
        return
    if not undecided:
        return
    named_as_outcomes = (
        index
        for index, column in enumerate(undecided)
        if _OUTCOME.fullmatch(column.normal_name) and column.is_plain and not column.declared_type
    )
    first = next(named_as_outcomes, len(undecided) - 1)
    for column in undecided[first:]:
        column.role = Role.OUTCOME
        texts = [cell.text for cell in column.cells if cell.text]
        if texts and all(map(looks_like_test, texts)):
            cause = f"{column.name!r} would be an outcome, but holds tests"
            raise sheet.error(column.header, f"{cause}; head each outcome column 'out: NAME'")
    _refuse_outcome_among_inputs(sheet, undecided[:first], undecided[first])


def _refuse_outcome_among_inputs(sheet: Sheet, inputs: list[Column], outcome: Column) -> None:
    """Raises if one of the last inputs, which has no test in any cell, looks like an outcome."""
    precedes_remark = _MAYBE_REMARK.fullmatch(outcome.normal_name)
    last_inputs = reversed(inputs[1:])
    for column in takewhile(
        lambda column: column.is_plain and not column.declared_type, last_inputs
    ):
        verdicts = {cell.text for cell in column.cells if _VERDICT.fullmatch(cell.text)}
        if precedes_remark or len(verdicts) > 1 or _MAYBE_OUTCOME.fullmatch(column.normal_name):
            raise sheet.error(
                column.header,
                f"{column.name!r} could be an input or an outcome; head each outcome column "
                f"'out: NAME', as in 'out: {outcome.name}', and a remark 'note: NAME'",
            )


def _description_is_outcome(last: Column, others: list[Column]) -> bool:
    """Whether a last column such as `description` must be the outcome, and is no remark.

    It must if the column before it cannot be: that one is the only input, is declared, holds
    tests, or is needed to tell two rules apart.
    """
    if last.role is not Role.REMARK or last.is_marked or not others:
        return False
    if _NEVER_A_VARIABLE.fullmatch(last.normal_name):
        return False
    *inputs, candidate = others
    if not inputs or candidate.declared_type or candidate.has_tests:
        return True
    distinct_conditions = set(zip(*(column.texts for column in inputs), strict=True))
    return len(distinct_conditions) < len(candidate.cells)


def _may_describe_rules(column: Column, inputs: list[Column]) -> bool:
    """Whether an unmarked input looks like the rules' names, ranks or descriptions."""
    if not column.is_key or len(column.cells) < 2:
        return False
    if _MAYBE_ROW_KEY.fullmatch(column.normal_name) or _MAYBE_REMARK.fullmatch(column.normal_name):
        return True
    if _MAYBE_RANK.fullmatch(column.normal_name) and all(map(_HAS_DIGIT.search, column.texts)):
        return True
    if _counts_from_one(column) and column is inputs[0]:
        return any(is_wildcard(cell.text) for other in inputs for cell in other.cells)
    are_rule_numbers = _holds_rule_numbers(column) and all(text[0] in "rR" for text in column.texts)
    are_sentences = all(
        len(text.split()) >= _WORDS_IN_A_SENTENCE and "," not in text and '"' not in text
        for text in column.texts
    )
    return are_rule_numbers or are_sentences
