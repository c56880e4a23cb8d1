"""The records of many rows as a table: in a file, or in a DataFrame."""
