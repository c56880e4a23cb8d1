"""What rule sets and models share: comparisons, limits, costs and the words for a condition."""

from contrastive.variables.codes import is_number, refuse_lookalikes, word_value
from contrastive.variables.comparisons import (
    MIRRORED,
    NUMBER,
    QUOTED,
    TESTS,
    Comparisons,
    Test,
    index_of,
    number_of,
    unquoted,
)
from contrastive.variables.dates import DATE, Day, dates_as_text, read_day
from contrastive.variables.limits import (
    ANYWHERE,
    Costs,
    Ends,
    Limits,
    Range,
    Share,
    VariableLimits,
    as_list,
    ends_of,
    read_limits,
    shifted,
)
from contrastive.variables.variable import OTHER, Variable, declared, refuse_respellings
from contrastive.variables.wording import Interval, Phrase, categories_text, number_text

__all__ = [
    "ANYWHERE",
    "DATE",
    "MIRRORED",
    "NUMBER",
    "OTHER",
    "QUOTED",
    "TESTS",
    "Comparisons",
    "Costs",
    "Day",
    "Ends",
    "Interval",
    "Limits",
    "Phrase",
    "Range",
    "Share",
    "Test",
    "Variable",
    "VariableLimits",
    "as_list",
    "categories_text",
    "dates_as_text",
    "declared",
    "ends_of",
    "index_of",
    "is_number",
    "number_of",
    "number_text",
    "read_day",
    "read_limits",
    "refuse_lookalikes",
    "refuse_respellings",
    "shifted",
    "unquoted",
    "word_value",
]
