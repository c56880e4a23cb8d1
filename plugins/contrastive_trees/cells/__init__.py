"""A model compiled into boxes of cells, in the user's own units."""
