"""Readers of combinational circuits. Each gives one output as a formula over the inputs."""

from contrastive import Reader, hookimpl
from contrastive_circuits.aiger import read_aiger
from contrastive_circuits.bench import read_bench
from contrastive_circuits.blif import read_blif
from contrastive_circuits.pla import read_pla


@hookimpl
def contrastive_readers() -> list[Reader]:
    return [
        Reader((".aag", ".aig"), read_aiger, gives_way=True),
        Reader((".bench",), read_bench, gives_way=True),
        Reader((".blif",), read_blif, gives_way=True),
        Reader((".pla",), read_pla, gives_way=True),
    ]
