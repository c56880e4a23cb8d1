"""A change in words, and what was proved of it."""

from contrastive.ir.result import Status
from contrastive.prose import counted
from contrastive.rulesets.changes import Change
from contrastive.rulesets.words import joined, value_text


def moves_text(change: Change) -> str:
    """What to do. Past a bound that is itself excluded, the new value is only an example."""
    parts = []
    moves = change.moves or {}
    for name, (old, new) in moves.items():
        if isinstance(new, bool):
            continue
        target = value_text(new)
        if name in change.open_ends:
            side = "more" if new > old else "less"
            target = f"{side} than {value_text(change.open_ends[name])}, such as {target}"
        parts.append(f"change {name} from {value_text(old)} to {target}")
    for is_on in (True, False):
        names = [name for name, (_, new) in moves.items() if new is is_on]
        if names:
            parts.append(f"turn {value_text(is_on)} {joined(names)}")
    return "; ".join(parts)


def cost_text(change: Change) -> str:
    cost = f"costs {change.cost:g}"
    return f"{cost} up to the bound" if change.open_ends else cost


def proof_text(change: Change, has_distances: bool, has_limits: bool) -> str:
    """In how far the change is proved to be the best of those that the limits permit."""
    scope = " within the limits" if has_limits else ""
    if change.cost is not None and change.status is Status.OPTIMAL:
        return f"That {cost_text(change)}, and no change{scope} costs less (proved)."
    if change.cost is not None:
        return f"That {cost_text(change)}. The time ran out, so another change may cost less."
    if not change.is_fewest:
        return "That works. The time ran out, so fewer changes may do."
    count = len(change.moves or ())
    enough = "One change is enough"
    if count > 1:
        enough = f"No fewer than {counted(count, 'change')}{scope} will do"
        scope = ""
    if change.status is not Status.OPTIMAL:
        return f"{enough} (proved). The time ran out, so there may be a nearer one."
    if not has_distances:
        return f"{enough} (proved)."
    rival = "no other bound" if change.open_ends else "none"
    return f"{enough}, and {rival}{scope} is nearer (proved)."
