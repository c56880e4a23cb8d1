"""Programs as text: the `.lp` files, and facts."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

import clingo

from contrastive import Circuit
from contrastive.textfiles import printable
from contrastive_asp.gates import cone

Fact = tuple[str | int, ...]
PARTS = ("theta", "theta_prime", "chi")


@cache
def _encoding(name: str) -> str:
    return files(__package__).joinpath(f"{name}.lp").read_text("utf-8")


def program(encodings: Iterable[str], facts: Iterable[Fact]) -> str:
    stated = (f"{name}({','.join(map(str, arguments))})." for name, *arguments in facts)
    return "\n".join([*map(_encoding, encodings), *stated, ""])


def each_of(name: str, *arguments: str | int, last: Iterable[int]) -> Iterator[Fact]:
    """One fact for each of the last arguments."""
    if pool := ";".join(map(str, last)):
        yield name, *arguments, f"({pool})"


def world_facts(circuit: Circuit, background: int, wires: Iterable[int] = ()) -> Iterator[Fact]:
    """The input of worlds.lp, with the gates that these wires need."""
    yield "background", background
    yield "atom", f"1..{len(circuit.atoms)}"
    for output in cone(circuit, [background, *wires]):
        if (gate := circuit.gates.get(output)) and gate.is_xor:
            yield "xor", output, *gate.inputs
        elif gate:
            yield "and", output
            yield from each_of("input", output, last=gate.inputs)


def name_facts(circuit: Circuit) -> Iterator[Fact]:
    """The only facts with text of the user's, which clingo quotes."""
    for number, name in enumerate(circuit.atoms, start=1):
        yield "name", number, str(clingo.String(printable(name)))
