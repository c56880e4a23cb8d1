"""The searches of the backend `boxes`, over sums of trees. `searcher.py` is the way in."""
