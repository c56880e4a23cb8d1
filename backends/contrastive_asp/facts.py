"""A task as ASP facts. They hold numbers only, so no name of the user's reaches a program."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

from contrastive import Circuit, Explanation, Task

Fact = tuple[str | int, ...]
PARTS = ("theta", "theta_prime", "chi")


def program(encodings: Iterable[str], facts: Iterable[Fact]) -> str:
    rules = [files(__package__).joinpath(f"{name}.lp").read_text("utf-8") for name in encodings]
    stated = (f"{name}({','.join(map(str, arguments))})." for name, *arguments in facts)
    return "\n".join([*rules, *stated, ""])


def task_facts(task: Task, circuit: Circuit) -> Iterator[Fact]:
    """What both programs need. All other wires must be in the circuit by now."""
    yield "background", circuit.wire(task.background)
    yield "max_width", task.max_width
    yield from (("atom", number) for number in range(1, circuit.true))
    yield from (("usable", circuit.number(literal)) for literal in task.vocabulary)
    for output, gate in circuit.gates.items():
        if gate.is_xor:
            yield "xor", output, *gate.inputs
        else:
            yield "and", output
            yield from (("input", output, wire) for wire in gate.inputs)


def prime_facts(part: str, clauses: Iterable[Sequence[int]]) -> Iterator[Fact]:
    for index, clause in enumerate(clauses):
        yield "prime", part, f"{part}({index})"
        yield from (("member", f"{part}({index})", literal) for literal in clause)


def earlier_facts(number: int, explanation: Explanation, circuit: Circuit) -> Iterator[Fact]:
    yield "earlier", number
    for side in (1, 2):
        for index, clause in enumerate(explanation.side(side - 1)):
            yield "had", number, side, index
            yield from (("had", number, side, index, circuit.number(each)) for each in clause)
