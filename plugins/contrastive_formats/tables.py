"""Reads a decision table in CSV or Excel. Each row is a rule; by default, the first match decides.

`sheets` reads the texts, `table_layout` finds the columns' roles, `table_cells` parses a test, and
`table_columns` settles what the tests of a column mean together. A column is *marked* if its header
states its role, as `out: rate` does. A *band* is a row above the header that groups the columns.

A `Rulebook` has the variables, rules and decision tables of a file.
"""

from pathlib import Path

from contrastive import InputError, all_of
from contrastive.rules import (
    OTHERWISE,
    ColumnRole,
    Decision,
    Entry,
    Heading,
    Layout,
    Row,
    Rule,
    Rulebook,
    TableCells,
    states_policy,
    with_policy,
)
from contrastive.textfiles import at_line
from contrastive.variables import Variable, is_number, word_value
from contrastive_formats.entries import column_entries
from contrastive_formats.sheets import Sheet, read_sheet
from contrastive_formats.table_arithmetic import TableArithmetic
from contrastive_formats.table_cells import is_wildcard, looks_like_test
from contrastive_formats.table_columns import (
    Condition,
    Input,
    read_outcomes,
    refuse_bounds_as_values,
)
from contrastive_formats.table_layout import Column, Role, read_columns


def read_decision_table(path: Path) -> Rulebook:
    """Returns the table in a CSV file or a workbook as a rulebook with one decision."""
    sheet = read_sheet(path)
    columns, lines = read_columns(sheet)
    input_columns = [column for column in columns if column.role is Role.INPUT]
    outcome_columns = [column for column in columns if column.role is Role.OUTCOME]
    _check_outcome_columns(sheet, input_columns, outcome_columns)

    book = Rulebook(sheet.path)
    book.layout = _inferred_layout(columns)
    book.table_cells = _table_cells(columns, lines)
    inputs = _read_inputs(sheet, input_columns)
    _declare_inputs(book, inputs)
    conditions = {name: inputs[name].conditions(book) for name in inputs}
    outcomes = zip(*(read_outcomes(sheet, column, book) for column in outcome_columns), strict=True)
    naming_column = _naming_column(columns)
    entries_by_row = list(zip(*(_entries(column, conditions) for column in columns), strict=True))

    tests_by_row: list[list[Condition]] = [[] for _ in lines]
    for column in input_columns:
        by_text = conditions[column.name]
        for tests, text in zip(tests_by_row, column.texts, strict=True):
            if text in by_text:
                tests.append(by_text[text])

    rows: list[Row] = []
    for index, (line, outcome) in enumerate(zip(lines, outcomes, strict=True)):
        tests = tests_by_row[index]
        formula = all_of([test.formula for test in tests])
        text = " & ".join([test.text for test in tests]) or OTHERWISE
        name = naming_column.cells[index].text if naming_column else ""
        rule = Rule(formula, book.file, line, text, name, is_catch_all=not tests)
        book.line = line
        try:
            rows.extend(book.syntax.branches(Row(rule, outcome, entries_by_row[index])))
        except InputError as error:
            raise InputError(f"{rule.place}: {error}") from None

    book.line = None
    outputs = tuple(column.name for column in outcome_columns)
    headings = tuple(map(_heading, columns))
    line = outcome_columns[0].header.row
    decision = Decision(" and ".join(outputs), outputs, rows, headings=headings, line=line)
    with at_line(sheet.path, line):
        decision = _under_policy(decision, outcome_columns)
        book.add_decision(decision, has_bare_outputs=True)
    return book


def _under_policy(decision: Decision, outcomes: list[Column]) -> Decision:
    """Returns the decision under the hit policy in a header such as `fee: collect sum`, if any."""
    stated = {column.declared_type or "" for column in outcomes}
    policies = sorted(filter(states_policy, stated))
    if len(policies) > 1:
        raise InputError(f"a table has one hit policy, but this has {' and '.join(policies)}")
    return with_policy(decision, policies[0]) if policies else decision


def _heading(column: Column) -> Heading:
    """Returns a column's heading, for reports."""
    if column.role is Role.INPUT:
        return Heading(column.header.text, ColumnRole.INPUT, column.name)
    if column.role is Role.OUTCOME:
        return Heading(column.header.text, ColumnRole.OUTPUT, column.name)
    return Heading(column.header.text, ColumnRole.NOTE)


def _entries(column: Column, conditions: dict[str, dict[str, Condition]]) -> list[Entry]:
    """Returns a column's cell in each rule, given each input's conditions by their cells' text."""
    by_text = conditions[column.name] if column.role is Role.INPUT else {}
    return column_entries(column.texts, {text: test.formula for text, test in by_text.items()})


def _check_outcome_columns(sheet: Sheet, inputs: list[Column], outcomes: list[Column]) -> None:
    """Raises for an outcome whose name is taken, and for a row that is no complete rule."""
    names = {column.name for column in inputs}
    for column in outcomes:
        if column.name in names:
            raise sheet.error(column.header, f"the outcome {column.name!r} needs a name of its own")
        names.add(column.name)
    input_cells = {cell for column in inputs for cell in column.cells if cell.text}
    for cells in zip(*(column.cells for column in outcomes), strict=True):
        if not any(cell.text for cell in cells):
            message = "the rule has no outcome; a remark goes above the header or in a column"
            raise sheet.error(cells[0], message, outcomes[0].name)
        if shared := input_cells.intersection(cells):
            cell = min(shared)
            raise sheet.error(cell, f"{cell.text!r} is merged over both an input and an outcome")


def _read_inputs(sheet: Sheet, columns: list[Column]) -> dict[str, Input]:
    """Returns the inputs by name. Columns of one name test the same variable."""
    columns_by_name: dict[str, list[Column]] = {}
    for column in columns:
        columns_by_name.setdefault(column.name, []).append(column)
    arithmetic = TableArithmetic(columns_by_name)
    inputs = {name: Input(sheet, group, arithmetic) for name, group in columns_by_name.items()}
    for name, expression in arithmetic.headers.items():
        is_stated_input = any(
            column.is_marked or column.declared_type for column in columns_by_name[name]
        )
        parts = [inputs[part] for part in (name, *expression.names)]
        if not is_stated_input and all(
            part.is_untyped or part.variable.categories is None for part in parts
        ):
            inputs[name].definition = expression
    for name, group in columns_by_name.items():
        if len(group) > 1:
            inputs[name].refuse_two_values_in_a_rule(group)
    refuse_bounds_as_values(sheet, columns, inputs)
    return inputs


def _declare_inputs(book: Rulebook, inputs: dict[str, Input]) -> None:
    """Adds the inputs to the book. One that only expressions say anything about is a number."""
    names_read = dict.fromkeys(name for column in inputs.values() for name in column.names_read)
    for column in inputs.values():
        if column.name in names_read and column.is_untyped:
            column.variable = Variable(column.name)
        if column.definition is None:
            column.declare(book)
    for name in names_read:
        if name not in inputs:
            book.declare(Variable(name))
    for column in inputs.values():
        if column.definition is not None:
            column.declare(book)


def _naming_column(columns: list[Column]) -> Column | None:
    """Returns the column that names the rules. Names go before row numbers."""
    candidates = [
        column
        for column in columns
        if column.role is Role.RULE_NAME and not any(cell.defect for cell in column.cells)
    ]
    named = (column for column in candidates if not column.cells[0].text.isdigit())
    return next(named, candidates[0] if candidates else None)


def _inferred_layout(columns: list[Column]) -> Layout | None:
    """Returns the columns' roles, or None if the header marks all that is no input."""
    if all(column.is_marked or column.role is Role.INPUT for column in columns):
        return None

    def names(*roles: Role) -> tuple[str, ...]:
        chosen = (column for column in columns if column.role in roles and column.name)
        return tuple(dict.fromkeys(column.name for column in chosen))

    ignored = names(Role.RULE_NAME, Role.REMARK)
    return Layout(names(Role.INPUT), names(Role.OUTCOME), ignored, _marks_outcomes(columns))


def _marks_outcomes(columns: list[Column]) -> bool:
    """Whether the header or its band says which columns are outcomes."""
    outcomes = [column for column in columns if column.role is Role.OUTCOME]
    return all(column.is_marked or column.is_under_band for column in outcomes)


def _table_cells(columns: list[Column], lines: list[int]) -> TableCells | None:
    """Returns the table's values, in which `diff` looks for changes to possible outcomes.

    Returns None if no unmarked column could be an outcome.
    """
    possible_outcomes = _possible_outcomes(columns)
    if not possible_outcomes:
        return None
    values = {}
    for column in columns:
        if column.role in (Role.INPUT, Role.OUTCOME) or column.name in possible_outcomes:
            value_by_text = {
                text: word_value(text) for text in set(column.texts) if not is_wildcard(text)
            }
            values[column.name] = [value_by_text.get(text) for text in column.texts]
    return TableCells(values, possible_outcomes, lines)


def _possible_outcomes(columns: list[Column]) -> tuple[str, ...]:
    """Returns the unmarked inputs that hold only values, and the remarks that hold only numbers.

    Only the columns after the first input count. If outcomes are marked, only those after the
    first outcome do.
    """
    roles = [column.role for column in columns]
    start = roles.index(Role.OUTCOME if _marks_outcomes(columns) else Role.INPUT) + 1
    names = []
    for column in columns[start:]:
        if column.is_marked or column.is_under_band or column.declared_type:
            continue
        texts = {cell.text for cell in column.cells if not is_wildcard(cell.text)}
        is_plain_input = column.role is Role.INPUT and not any(map(looks_like_test, texts))
        is_numeric_remark = column.role is Role.REMARK and all(map(is_number, texts))
        if texts and (is_plain_input or is_numeric_remark):
            names.append(column.name)
    return tuple(names)
