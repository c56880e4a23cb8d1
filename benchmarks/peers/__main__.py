"""Runs `peers/NAME.py` on the jobs in a pickle file, and writes the results over them."""

import pickle
import sys
from importlib import import_module
from pathlib import Path

driver, exchange = import_module(f"benchmarks.peers.{sys.argv[1]}"), Path(sys.argv[2])
jobs = pickle.loads(exchange.read_bytes())
exchange.write_bytes(pickle.dumps([driver.run(**job) for job in jobs]))
