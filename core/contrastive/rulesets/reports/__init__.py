"""The HTML reports of rule sets: a summary, lists, and the decision tables with rows marked."""
