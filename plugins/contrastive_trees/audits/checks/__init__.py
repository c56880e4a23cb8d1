"""The second proof of an audit, with none of the code that narrows or runs the first search."""
