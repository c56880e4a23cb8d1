"""Cross-checks and timings over many problems."""
