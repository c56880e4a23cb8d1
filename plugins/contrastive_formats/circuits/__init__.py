"""Readers of combinational circuits. Each gives one output as a formula over the inputs."""
