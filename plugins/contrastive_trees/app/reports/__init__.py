"""Pages that can be filed, and the figures of a whole table."""
