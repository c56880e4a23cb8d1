"""Prints how many options of a case must change, by uvllang and RC2, with nothing checked."""

import json
import sys
from pathlib import Path

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF
from uvllang import UVL

if __name__ == "__main__":
    model = UVL(from_file=sys.argv[1])
    numbers = {name: number for number, name in enumerate(model.features, start=1)}
    on, formula = set(json.loads(Path(sys.argv[2]).read_text())["only"]), WCNF()
    formula.extend(model.to_cnf(numbers).clauses)
    for name, number in numbers.items():
        formula.append([number if name.strip('"') in on else -number], weight=1)
    with RC2(formula) as solver:
        solver.compute()
        print(solver.cost)
