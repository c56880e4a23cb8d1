"""The score that an answer shows: its name, its cut-off, and its digits."""

from collections.abc import Sequence

from contrastive_trees.questions.question import Question


def score_text(score: float, edges: Sequence[float], digits: int = 3) -> str:
    """With as many digits as keep it on its own side of each edge, and of 0 and 1."""
    least = min(max(digits, len(f"{abs(score):.0f}")), 17)
    return next(
        text
        for text in (f"{score:.{count}g}" for count in range(least, 18))
        if all((float(text) > e, float(text) < e) == (score > e, score < e) for e in (*edges, 0, 1))
    )


def score_name(question: Question) -> str:
    model = question.translation.model
    if not model.classes:
        return "prediction"
    kind = "raw score" if model.family.has_raw_scores else "probability"
    return f"{kind} of {question.plan.words_for(model.classes[question.scored])}"


def cut_off(question: Question) -> float | None:
    """The score at which the class turns, where the question is about one of two classes."""
    model = question.translation.model
    if question.plan.ends or len(model.classes) != 2:
        return None
    if model.turning_score is not None:
        return model.turning_score
    return None if model.family.has_raw_scores else 0.5
