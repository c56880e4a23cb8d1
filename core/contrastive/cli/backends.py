"""The command `contrastive backends`, which lists the installed backends.

A *backend* is a solver that searches for the smallest explanation.
"""

from typing import Any

import click

from contrastive.cli import common
from contrastive.console import console, plain
from contrastive.extension.backend import ADDITIONS, Backend, why_missing
from contrastive.extension.registry import installed
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Kind


@click.command()
@common.json_option
def backends(as_json: bool) -> None:
    """List the backends, best first, with what they take and their options."""
    listed = [_facts(installed().backends[name]) for name in installed().ranked_names()]
    if as_json:
        common.print_json({"backends": listed, "faults": installed().faults})
        return
    out = console()
    for facts in listed:
        out.print(plain(facts["name"], "bold") + plain(f"  {facts['description']}", "not bold"))
        if facts["missing"]:
            out.print(plain(f"  {facts['missing']}", "yellow"))
        else:
            version = f"{facts['version']}; " if facts["version"] else ""
            out.print(plain(f"  {version}priority {facts['priority']}; takes {_scope(facts)}"))
        for name, option in facts["options"].items():
            setting = f"-O {facts['name']}.{name}={option['default'] or '...'}"
            out.print(plain(f"  {setting}  {option['help']}", "dim"))


def _facts(backend: Backend) -> dict[str, Any]:
    """Returns what a backend declares, as its entry in the JSON."""
    missing = why_missing(backend)
    return {
        "name": backend.name,
        "description": backend.description,
        "missing": missing,
        "version": None if missing else backend.version(),
        "priority": backend.priority,
        "kinds": [str(kind) for kind in Kind if kind in backend.kinds],
        "additions": sorted(backend.additions),
        "objectives": [
            str(objective) for objective in Objective if objective in backend.objectives
        ],
        "takes_costs": backend.takes_costs,
        "formulas": sorted(backend.formulas),
        "max_width": backend.max_width,
        "max_atoms": backend.max_atoms,
        "all_optima": backend.all_optima is True,
        "options": {
            name: {"help": option.help, "default": str(option.default or "")}
            for name, option in backend.options.items()
        },
    }


def _scope(facts: dict[str, Any]) -> str:
    """Returns in a few words which problems the backend with these `_facts` takes."""
    limits = ["all kinds" if len(facts["kinds"]) == len(Kind) else " and ".join(facts["kinds"])]
    if "plain" not in facts["formulas"]:
        limits.append("opaque formulas only")
    limits += [f"no {addition}" for addition in sorted(ADDITIONS - set(facts["additions"]))]
    if len(facts["objectives"]) < len(Objective):
        limits.append(f"objective {' or '.join(facts['objectives'])}")
    if not facts["takes_costs"]:
        limits.append("no costs")
    limits += [f"{key} {facts[key]}" for key in ("max_width", "max_atoms") if facts[key]]
    if not facts["all_optima"]:
        limits.append("no --all")
    return ", ".join(limits)
