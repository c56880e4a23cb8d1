"""Reads the `.bench` format of ISCAS, with lines such as `INPUT(a)` and `y = NAND(a, b)`."""

import re
from functools import reduce
from operator import xor
from pathlib import Path

from contrastive import FALSE, TRUE, Formula, InputError, all_of, any_of, unknown
from contrastive_formats.circuits.netlist import (
    LATCH_ADVICE,
    GateFunction,
    Netlist,
    negation,
    statements,
)

_WIRE = r"[^\s(),=]+"
_INPUT = re.compile(rf"INPUT\s*\(\s*(?P<wire>{_WIRE})\s*\)", re.IGNORECASE)
_OUTPUT = re.compile(rf"OUTPUT\s*\(\s*(?P<wire>{_WIRE})\s*\)", re.IGNORECASE)
_GATE = re.compile(
    rf"(?P<wire>{_WIRE})\s*=\s*(?P<function>\w+)\s*\(\s*(?P<inputs>{_WIRE}(?:\s*,\s*{_WIRE})*)\s*\)"
)
_CONSTANT = re.compile(rf"(?P<wire>{_WIRE})\s*=\s*(?P<level>vdd|gnd)", re.IGNORECASE)
_UNARY: dict[str, GateFunction] = {
    "BUF": all_of,
    "BUFF": all_of,
    "NOT": lambda inputs: negation(inputs[0]),
}
_FUNCTIONS: dict[str, GateFunction] = {
    "AND": all_of,
    "NAND": lambda inputs: negation(all_of(inputs)),
    "OR": any_of,
    "NOR": lambda inputs: negation(any_of(inputs)),
    "XOR": lambda inputs: reduce(xor, inputs),
    "XNOR": lambda inputs: negation(reduce(xor, inputs)),
    "NXOR": lambda inputs: negation(reduce(xor, inputs)),
    **_UNARY,
}
_CONSTANTS: dict[str, GateFunction] = {"VDD": lambda _: TRUE, "GND": lambda _: FALSE}


def read_bench(path: Path, output: object = None) -> Formula:
    """Returns the formula of the output with this name or position, or of the only one."""
    netlist = Netlist(path)
    for place, text in statements(path):
        if port := _INPUT.fullmatch(text):
            netlist.add_input(place, port["wire"])
        elif port := _OUTPUT.fullmatch(text):
            netlist.add_output(place, port["wire"])
        elif gate := _GATE.fullmatch(text):
            inputs = re.findall(_WIRE, gate["inputs"])
            function = _gate_function(place, gate["function"].upper(), len(inputs))
            netlist.add_gate(place, gate["wire"], inputs, function)
        elif constant := _CONSTANT.fullmatch(text):
            netlist.add_gate(place, constant["wire"], (), _CONSTANTS[constant["level"].upper()])
        else:
            expected = "INPUT(a), OUTPUT(y) or y = AND(a, b)"
            raise InputError(f"{place}: expected {expected}, found {text[:40]!r}")
    for wire in ("vdd", "gnd"):  # As in ABC, these need no definition.
        if wire not in netlist.gates:
            netlist.add_gate(str(path), wire, (), _CONSTANTS[wire.upper()])
    return netlist.formula(output)


def _gate_function(place: str, name: str, input_count: int) -> GateFunction:
    """Returns the function of a gate such as NAND, or raises InputError."""
    if name.startswith(("DFF", "LATCH")):
        raise InputError(f"{place}: {name} is a latch; {LATCH_ADVICE}")
    if name not in _FUNCTIONS:
        raise InputError(f"{place}: {unknown('gate', name, _FUNCTIONS)}")
    if name in _UNARY and input_count != 1:
        raise InputError(f"{place}: {name} takes one input, not {input_count}")
    return _FUNCTIONS[name]
