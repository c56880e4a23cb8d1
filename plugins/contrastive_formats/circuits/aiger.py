"""AIGER, as text (`aag`) or binary (`aig`). Literal 2v is variable v, and 2v + 1 its negation."""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from contrastive import FALSE, Formula, InputError
from contrastive.textfiles import read_bytes, read_text
from contrastive_formats.circuits.netlist import (
    MAX_PORTS,
    NO_STATE,
    Gate,
    Netlist,
    cube,
    refuse_namesakes,
)

_NUMBER = re.compile(r"[0-9]{1,18}")
_HEADER = re.compile(r"a[ai]g(\s+[0-9]{1,18}){5,9}")
_SYMBOL = re.compile(r"([io][0-9]{1,18})\s+(.+)")


class _Stream:
    """A file's lines and bytes, with the `place` of what was last read."""

    def __init__(self, path: Path) -> None:
        content = read_bytes(path)
        self.is_binary = content.startswith(b"aig")
        self.bytes = BytesIO(content if self.is_binary else read_text(path).encode())
        self.path, self.place, self.lines = path, str(path), 0
        self.is_open = False
        """Whether the last word that was read runs into the end of the file."""

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def line(self) -> str:
        """The next line that is not blank, or "" at the end."""
        for line in self.bytes:
            self.lines += 1
            self.place = f"{self.path}:{self.lines}"
            if text := line.decode(errors="backslashreplace").strip():
                self.is_open = not line[-1:].isspace()
                return text
        return ""

    def literals(self, count: int, what: str, variables: int) -> list[int]:
        if not (words := self.line().split()):
            raise self.error(f"the file ends before {what}; is it cut short?")
        if len(words) != count or not all(map(_NUMBER.fullmatch, words)):
            raise self.error(f"expected {what}, found {' '.join(words)[:40]!r}")
        if (largest := max(map(int, words))) // 2 > variables:
            raise self.error(f"literal {largest}, but the header declares {variables} variables")
        if self.is_open and 0 < (last := int(words[-1])) * 10 <= 2 * variables + 1:
            cause = f"the last literal may be cut short, as {last}0 is one too"
            raise self.error(f"{cause}; if it is whole, add a line break")
        return list(map(int, words))

    def below(self, literal: int) -> int:
        """A binary gate gives each literal by its distance from the last, seven bits a byte."""
        self.place = f"{self.path}, byte {self.bytes.tell()}"
        distance = 0
        for shift in range(0, 64, 7):
            if not (byte := self.bytes.read(1)):
                raise self.error("the file ends before its last gate; is it cut short?")
            distance |= (byte[0] & 127) << shift
            if byte[0] < 128 and distance <= literal:
                return literal - distance
            if distance > literal:
                break
        raise self.error("this gate's input is below literal 0; the file is damaged")

    def defined(self, literal: int) -> str:
        if literal % 2 or not literal:
            raise self.error(f"expected an even literal from 2 up, found {literal}")
        return str(literal)

    def conjunction(self, literals: Sequence[int]) -> Gate:
        signs = "".join("10"[literal % 2] for literal in literals)
        wires = [str(literal & ~1) for literal in literals]
        return Gate(self.place, wires, lambda inputs: cube(signs, inputs))


def read_aiger(path: Path, output: object = None) -> Formula:
    """Input 3 is `i3` and output 3 is `o3`, unless the symbol table names them."""
    stream, netlist = _Stream(path), Netlist(path)
    variables, input_count, output_count, gate_count = _header(stream)
    inputs = []
    for index in range(input_count):
        (literal,) = (
            [2 * index + 2] if stream.is_binary else stream.literals(1, "an input", variables)
        )
        inputs.append((stream.place, stream.defined(literal)))
    outputs = [
        stream.conjunction(stream.literals(1, "an output", variables)) for _ in range(output_count)
    ]
    gates = []
    for index in range(gate_count):
        if stream.is_binary:
            own = 2 * (input_count + index + 1)
            operands = [first := stream.below(own), stream.below(first)]
        else:
            own, *operands = stream.literals(3, "a gate of three literals", variables)
        gates.append((stream.defined(own), stream.conjunction(operands)))
    input_names, output_names = _symbols(stream, input_count, output_count)
    netlist.add_gate(str(path), "0", (), lambda _: FALSE)
    for (place, wire), name in zip(inputs, input_names, strict=True):
        netlist.add_input(place, wire, name)
    for wire, gate in gates:
        netlist.add_gate(gate.place, wire, gate.inputs, gate.function)
    netlist.outputs.update(zip(output_names, outputs, strict=True))
    return netlist.formula(output)


def _header(stream: _Stream) -> tuple[int, int, int, int]:
    if not _HEADER.fullmatch(header := stream.line()):
        raise stream.error("expected the header 'aag M I L O A' or 'aig M I L O A'")
    variables, inputs, latches, outputs, gates, *properties = map(int, header.split()[1:])
    if latches:
        raise stream.error(f"the circuit has a latch; {NO_STATE}")
    if any(properties):
        raise stream.error("properties and constraints are not read; write them as outputs")
    if inputs > MAX_PORTS:
        raise stream.error(f"the limit is {MAX_PORTS:,} inputs")
    if stream.is_binary and variables != inputs + gates:
        raise stream.error("in a binary file, M must be I + L + A")
    return variables, inputs, outputs, gates


def _symbols(stream: _Stream, inputs: int, outputs: int) -> tuple[list[str], list[str]]:
    ports = [f"i{index}" for index in range(inputs)] + [f"o{index}" for index in range(outputs)]
    unnamed, given = set(ports), {}
    while (line := stream.line()) and not line.startswith("c"):
        if not (symbol := _SYMBOL.fullmatch(line)) or symbol[1] not in unnamed:
            raise stream.error(f"expected one name for an input or output, found {line[:40]!r}")
        unnamed.remove(symbol[1])
        given[symbol[1]] = symbol[2]
    names = [given.get(port, port) for port in ports]
    refuse_namesakes(stream.path, "inputs", names[:inputs])
    refuse_namesakes(stream.path, "outputs", names[inputs:])
    return names[:inputs], names[inputs:]
