"""What ABC, Yosys and Espresso read beyond the formats' common core."""

import pytest

from contrastive import InputError, read_formula

INPUTS = [set(), {"a"}, {"b"}, {"a", "b"}]
BENCH = "INPUT(a)\nINPUT(b)\nOUTPUT(y)\n"
BLIF = ".model m\n.inputs a b\n.outputs y\n"
PLA = ".i 2\n.o 1\n.ilb a b\n"


@pytest.mark.parametrize(
    ("name", "text", "truth_table"),
    [
        ("c.bench", BENCH + "y = NXOR(a, b)", "1001"),
        ("c.bench", BENCH + "x = AND(a, vdd)\ny = OR(x, gnd)", "0101"),
        ("c.bench", BENCH + "gnd = NOT(b)\ny = BUF(gnd)", "1100"),
        ("c.blif", BLIF + ".and_gate_delay 1\n.barbuf b y\n.end", "0011"),
        ("c.pla", PLA + "12 4\n01 3\n.e", "0101"),
    ],
)
def test_a_dialect_is_read(name, text, truth_table, write):
    formula = read_formula(write(name, text))
    assert "".join(str(int(formula.value(inputs))) for inputs in INPUTS) == truth_table


def test_the_output_3_is_refused_where_its_two_readings_differ(write):
    with pytest.raises(InputError, match=r"c\.pla:6: the output 3 may mean 0 or ~"):
        read_formula(write("c.pla", PLA + ".type fr\n1- 1\n0- 3\n.e"))
