"""Checks answers about a row again, with none of the code that narrows or runs the search."""
