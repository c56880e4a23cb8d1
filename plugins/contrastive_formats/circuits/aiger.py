"""Reads an and-inverter graph in AIGER, as text (`aag`) or binary (`aig`).

A file has a header, its inputs, its outputs, its AND gates, and then optional names. Literal 2v is
variable v, and 2v + 1 its negation. Variable 0 is false. A wire is called by its even literal.
"""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from contrastive import FALSE, Formula, InputError
from contrastive.textfiles import read_bytes, read_text
from contrastive_formats.circuits.netlist import (
    LATCH_ADVICE,
    MAX_PORTS,
    Gate,
    Netlist,
    cube,
    refuse_repeated_names,
)

_NUMBER = re.compile(r"[0-9]{1,18}")
_HEADER = re.compile(r"a[ai]g(\s+[0-9]{1,18}){5,9}")
_SYMBOL = re.compile(r"(?P<port>[io][0-9]{1,18})\s+(?P<name>.+)")


def read_aiger(path: Path, output: object = None) -> Formula:
    """Returns the formula of one output. Unless the file names them, ports are `i0`, `o0`, ...

    `output` is a name or a position, and may be omitted if there is only one.
    """
    parser = _Parser(path)
    inputs = [parser.read_input(index) for index in range(parser.input_count)]
    outputs = [parser.read_output() for _ in range(parser.output_count)]
    gates = [parser.read_gate(index) for index in range(parser.gate_count)]
    input_names, output_names = parser.read_names()

    netlist = Netlist(path)
    netlist.add_gate(str(path), "0", (), lambda _: FALSE)
    for (place, wire), name in zip(inputs, input_names, strict=True):
        netlist.add_input(place, wire, name)
    for wire, gate in gates:
        netlist.add_gate(gate.place, wire, gate.inputs, gate.function)
    netlist.outputs.update(zip(output_names, outputs, strict=True))
    return netlist.formula(output)


class _Parser:
    """Reads the header at once, and the other parts of the file as they are asked for in turn."""

    def __init__(self, path: Path) -> None:
        content = read_bytes(path)
        self._is_binary = content.startswith(b"aig")
        self._file = BytesIO(content if self._is_binary else read_text(path).encode())
        self._path = path
        self._place = str(path)
        """The file, with the line or byte that was last read. Messages begin with it."""
        self._line_number = 0
        self._ends_in_word = False
        """Whether the last word that was read runs into the end of the file."""

        header = self._read_line()
        if not _HEADER.fullmatch(header):
            raise self._error("expected the header 'aag M I L O A' or 'aig M I L O A'")
        counts = list(map(int, header.split()[1:]))
        self._variables, self.input_count, latches, self.output_count, self.gate_count = counts[:5]
        if latches:
            raise self._error(f"the circuit has a latch; {LATCH_ADVICE}")
        if any(counts[5:]):
            raise self._error("properties and constraints are not read; write them as outputs")
        if self.input_count > MAX_PORTS:
            raise self._error(f"the limit is {MAX_PORTS:,} inputs")
        if self._is_binary and self._variables != self.input_count + self.gate_count:
            raise self._error("in a binary file, M must be I + L + A")

    def read_input(self, index: int) -> tuple[str, str]:
        """Returns the place and the wire of the next input. A binary file only implies them."""
        literal = 2 * (index + 1) if self._is_binary else self._read_literals(1, "an input")[0]
        return self._place, self._defined_wire(literal)

    def read_output(self) -> Gate:
        """Returns the next output, as a gate of one literal."""
        return self._conjunction(self._read_literals(1, "an output"))

    def read_gate(self, index: int) -> tuple[str, Gate]:
        """Returns the wire that the next AND gate drives, and the gate."""
        if self._is_binary:
            literal = 2 * (self.input_count + index + 1)
            first = self._read_literal_below(literal)
            second = self._read_literal_below(first)
        else:
            literal, first, second = self._read_literals(3, "a gate of three literals")
        return self._defined_wire(literal), self._conjunction([first, second])

    def read_names(self) -> tuple[list[str], list[str]]:
        """Returns the names of the inputs and of the outputs, from the symbol table."""
        ports = [f"i{index}" for index in range(self.input_count)]
        ports += [f"o{index}" for index in range(self.output_count)]
        unnamed = set(ports)
        name_by_port = {}
        for line in iter(self._read_line, ""):
            if line.startswith("c"):  # The rest is a comment.
                break
            symbol = _SYMBOL.fullmatch(line)
            if not symbol or symbol["port"] not in unnamed:
                raise self._error(f"expected one name for an input or output, found {line[:40]!r}")
            unnamed.remove(symbol["port"])
            name_by_port[symbol["port"]] = symbol["name"]
        names = [name_by_port.get(port, port) for port in ports]
        refuse_repeated_names(self._path, "inputs", names[: self.input_count])
        refuse_repeated_names(self._path, "outputs", names[self.input_count :])
        return names[: self.input_count], names[self.input_count :]

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._place}: {cause}")

    def _read_line(self) -> str:
        """Returns the next line that is not blank, or "" at the end."""
        for line in self._file:
            self._line_number += 1
            self._place = f"{self._path}:{self._line_number}"
            if text := line.decode(errors="backslashreplace").strip():
                self._ends_in_word = not line[-1:].isspace()
                return text
        return ""

    def _read_literals(self, count: int, expected: str) -> list[int]:
        """Returns the `count` literals of the next line. `expected` describes it in messages."""
        words = self._read_line().split()
        if not words:
            raise self._error(f"the file ends before {expected}; is it cut short?")
        if len(words) != count or not all(map(_NUMBER.fullmatch, words)):
            raise self._error(f"expected {expected}, found {' '.join(words)[:40]!r}")
        literals = list(map(int, words))
        highest_allowed = 2 * self._variables + 1
        if max(literals) > highest_allowed:
            cause = f"the header declares {self._variables} variables"
            raise self._error(f"literal {max(literals)}, but {cause}")
        if self._ends_in_word and 0 < literals[-1] * 10 <= highest_allowed:
            cause = f"the last literal may be cut short, as {literals[-1]}0 is one too"
            raise self._error(f"{cause}; if it is whole, add a line break")
        return literals

    def _read_literal_below(self, literal: int) -> int:
        """Returns a binary gate's next literal, which is stored as its distance from `literal`.

        The distance has seven bits in each byte, lowest first. The eighth says that more follow.
        """
        self._place = f"{self._path}, byte {self._file.tell()}"
        distance = 0
        for shift in range(0, 64, 7):
            byte = self._file.read(1)
            if not byte:
                raise self._error("the file ends before its last gate; is it cut short?")
            distance |= (byte[0] & 0x7F) << shift
            if distance > literal:
                break
            if byte[0] < 0x80:
                return literal - distance
        raise self._error("this gate's input is below literal 0; the file is damaged")

    def _defined_wire(self, literal: int) -> str:
        """Returns the wire that an input or a gate defines by this literal."""
        if literal % 2 or not literal:
            raise self._error(f"expected an even literal from 2 up, found {literal}")
        return str(literal)

    def _conjunction(self, literals: Sequence[int]) -> Gate:
        """Returns the gate that is true if all these literals are."""
        pattern = "".join("0" if literal % 2 else "1" for literal in literals)
        wires = [str(literal - literal % 2) for literal in literals]
        return Gate(self._place, wires, lambda inputs: cube(pattern, inputs))
