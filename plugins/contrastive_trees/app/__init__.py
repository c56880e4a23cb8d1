"""The command `explain`, with the tables that it reads and writes, and its reports."""
