"""What every backend over a model's opaque formulas declares. Every command imports this."""

from contrastive import Backend, Objective, Problem


class ModelBackend(Backend):
    max_width = 1
    objectives = frozenset({Objective.SIZE, Objective.COST})
    takes_costs = True
    formulas = frozenset({"opaque"})
    install_hint = 'in a clone, run: pip install ".[trees]"'

    def why_unfit(self, problem: Problem) -> str | None:
        from contrastive_trees.encoding.reading import why_unreadable

        return why_unreadable(problem)
