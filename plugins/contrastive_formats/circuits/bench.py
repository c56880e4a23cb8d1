"""The `.bench` format of the ISCAS benchmarks: `INPUT(a)`, `OUTPUT(y)` and `y = NAND(a, b)`."""

import re
from functools import reduce
from operator import xor
from pathlib import Path

from contrastive import FALSE, TRUE, Formula, InputError, all_of, any_of, unknown
from contrastive_formats.circuits.netlist import NO_STATE, Function, Netlist, negation, statements

_WIRE = r"[^\s(),=]+"
_PORT = re.compile(rf"(INPUT|OUTPUT)\s*\(\s*({_WIRE})\s*\)", re.IGNORECASE)
_GATE = re.compile(rf"({_WIRE})\s*=\s*(\w+)\s*\(\s*({_WIRE}(?:\s*,\s*{_WIRE})*)\s*\)")
_CONSTANT = re.compile(rf"({_WIRE})\s*=\s*(vdd|gnd)", re.IGNORECASE)
_UNARY: dict[str, Function] = {"BUF": all_of, "BUFF": all_of, "NOT": lambda x: negation(x[0])}
_FUNCTIONS: dict[str, Function] = {
    "AND": all_of,
    "NAND": lambda inputs: negation(all_of(inputs)),
    "OR": any_of,
    "NOR": lambda inputs: negation(any_of(inputs)),
    "XOR": lambda inputs: reduce(xor, inputs),
    "XNOR": lambda inputs: negation(reduce(xor, inputs)),
    "NXOR": lambda inputs: negation(reduce(xor, inputs)),
    **_UNARY,
}
_CONSTANTS: dict[str, Function] = {"VDD": lambda _: TRUE, "GND": lambda _: FALSE}


def read_bench(path: Path, output: object = None) -> Formula:
    """The formula of one output. As in ABC, the wires `vdd` and `gnd` need no definition."""
    netlist = Netlist(path)
    for place, text in statements(path):
        if port := _PORT.fullmatch(text):
            add = netlist.add_input if port[1].upper() == "INPUT" else netlist.add_output
            add(place, port[2])
        elif gate := _GATE.fullmatch(text):
            inputs = re.findall(_WIRE, gate[3])
            netlist.add_gate(place, gate[1], inputs, _function(place, gate[2].upper(), len(inputs)))
        elif constant := _CONSTANT.fullmatch(text):
            netlist.add_gate(place, constant[1], (), _CONSTANTS[constant[2].upper()])
        else:
            expected = "INPUT(a), OUTPUT(y) or y = AND(a, b)"
            raise InputError(f"{place}: expected {expected}, found {text[:40]!r}")
    for wire in ("vdd", "gnd"):
        if wire not in netlist.gates:
            netlist.add_gate(str(path), wire, (), _CONSTANTS[wire.upper()])
    return netlist.formula(output)


def _function(place: str, name: str, input_count: int) -> Function:
    if name.startswith(("DFF", "LATCH")):
        raise InputError(f"{place}: {name} is a latch; {NO_STATE}")
    if name not in _FUNCTIONS:
        raise InputError(f"{place}: {unknown('gate', name, _FUNCTIONS)}")
    if name in _UNARY and input_count != 1:
        raise InputError(f"{place}: {name} takes one input, not {input_count}")
    return _FUNCTIONS[name]
