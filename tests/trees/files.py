"""Table files read as the command reads them, with no model at hand."""

from contrastive_trees.app.tables import reading
from contrastive_trees.pipeline.expectations import Expected


def read_table(path, form=None):
    return reading.read_table(path, form).frame


def for_model(names=(), known=(), **options):
    """The format for a model with these columns, of which some have `known` categories."""
    known = dict(known)
    expected = [
        Expected(name, categories=(lambda _, name=name: known[name]) if name in known else None)
        for name in dict.fromkeys([*names, *known])
    ]
    return reading.TableFormat(expected=expected, **options)
