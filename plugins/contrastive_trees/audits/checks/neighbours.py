"""The pairs of rows that `monotone` compares, built for the second proof.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *box* has a set of cells of each axis. The axis on which the two rows differ has a
*twin* for the second row, and so has each derived column that follows it.

If a sum falls between any two cells, it falls between two neighbours on the way.
"""

from collections.abc import Iterator, Sequence

from contrastive_trees.audits.space import Space
from contrastive_trees.ensemble.boxes import Box, Cells, narrowed, within


def neighbour_boxes(space: Space, order: Sequence[int]) -> Iterator[Box]:
    """Yields boxes with all pairs whose second row is in the next cell of `order` that it can have.

    Where cells alone cannot say which that is, every higher cell counts.
    """
    (axis, twin), *following = space.twins.items()
    has_hidden_gaps = _has_hidden_gaps(space)
    for place, cell in enumerate(order):
        first_rows = narrowed(space.region.box, axis, 1 << cell)
        if has_hidden_gaps:
            yield narrowed(first_rows, twin, sum(1 << higher for higher in order[place:]))
            continue
        if following:  # A derived column may change its cell while its part keeps one.
            yield narrowed(first_rows, twin, 1 << cell)
        yield from _up_to_next_cell(space, first_rows, order[place + 1 :])


def _up_to_next_cell(space: Space, first_rows: Box, higher_cells: Sequence[int]) -> Iterator[Box]:
    """Yields the pairs of these rows with each higher cell, if `where` forbids all before it."""
    twin = next(iter(space.twins.values()))
    unpaired: set[tuple[Cells, ...]] = {tuple(first_rows)}
    for cell in higher_cells:
        pairs = [narrowed(list(rows), twin, 1 << cell) for rows in unpaired]
        yield from pairs
        unpaired = set()
        for sides in space.region.forbidden:
            if twin in sides:
                forbidden_pairs = (within(box, sides) for box in pairs)
                unpaired.update(map(tuple, filter(all, forbidden_pairs)))
        if not unpaired:
            return


def _has_hidden_gaps(space: Space) -> bool:
    """Returns whether a formula may keep a row out of some cells of the first doubled axis."""
    axis, *following = space.twins
    box, forbidden = space.region
    compared = [
        space.views[0].axis_of[part] for rule in space.inequalities for part in rule.columns
    ]
    if axis in compared or (space.inequalities and following):
        return True
    ruled = set().union(*forbidden)
    return any(index in ruled or box[index] != space.grid.everything[index] for index in following)
