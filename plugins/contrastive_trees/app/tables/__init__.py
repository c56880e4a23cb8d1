"""Reads tables of data from CSV, Excel and Parquet. `reading.read_table` is the way in."""
