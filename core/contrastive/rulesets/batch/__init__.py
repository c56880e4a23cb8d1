"""`why` and `check` for each row of a table of cases."""
