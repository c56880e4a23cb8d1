"""The `milp` backend: a second opinion on `boxes`, with which it shares no search."""
