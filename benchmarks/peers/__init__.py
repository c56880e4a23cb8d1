"""One driver for each peer. It runs in the peer's own environment, on a pickled job."""
