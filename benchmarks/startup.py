"""A whole `contrastive solve` against importing its libraries: `python -m benchmarks.startup`."""

import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.common import ROOT, ms, timed, use_one_core

_PROBLEM = ROOT / "configs/paper/example-3.10-difference.toml"
_COMMANDS = {
    "imports": [sys.executable, "-c", "import rich.console, pysat.solvers, clingo"],
    "solve": [str(Path(sys.executable).with_name("contrastive")), "solve", str(_PROBLEM)],
}

if __name__ == "__main__":
    use_one_core()
    rounds = [
        [timed(subprocess.check_output, command)[1] for command in _COMMANDS.values()]
        for _ in range(30)
    ]
    imports, solve = map(median, zip(*rounds, strict=True))
    print(f"imports {ms(imports)} ms, solve {ms(solve)} ms, ratio {solve / imports:.2f}")
