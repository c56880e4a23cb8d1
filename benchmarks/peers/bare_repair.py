"""Prints how many options of a case must change, by uvllang and RC2, with nothing checked."""

import json
import sys
from pathlib import Path

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF
from uvllang import UVL

if __name__ == "__main__":
    cnf = UVL(from_file=sys.argv[1]).to_cnf()
    on, formula = set(json.loads(Path(sys.argv[2]).read_text())["only"]), WCNF()
    formula.extend(cnf.clauses)
    for _, number, name in (comment.split(maxsplit=2) for comment in cnf.comments):
        formula.append([int(number) if name.strip('"') in on else -int(number)], weight=1)
    with RC2(formula) as solver:
        solver.compute()
        print(solver.cost)
