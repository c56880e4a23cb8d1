"""Answers as HTML. A *card* shows one answer, and goes into a notebook or a self-contained page."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from contrastive import proofs, prose
from contrastive.extension.registry import DISTRIBUTION
from contrastive.ir.result import BareResult
from contrastive.logic.formula import short_text
from contrastive.textfiles import printable

__all__ = ["card", "for_notebook", "page", "render"]

_LONGEST_SHOWN_FORMULA = 4000


@cache
def _environment(package: str) -> Environment:
    """Returns Jinja's environment for a package's templates, which escapes every value."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("contrastive")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )


def render(template: str, package: str = "contrastive", **values: Any) -> Markup:
    """Returns a template of `package`, filled with the escaped values. It may include core's."""
    return Markup(_environment(package).get_template(template).render(**values))


def card(result: BareResult) -> Markup:
    """Returns the card of a problem's result."""
    formulas = {
        key: short_text(formula, _LONGEST_SHOWN_FORMULA) or "(too long to show)"
        for key, formula in result.problem.formulas.items()
    }
    return render(
        "card.html",
        result=result,
        account=prose.account(result),
        notices=prose.notices(result),
        proof=proofs.of_result(result),
        optimality=proofs.optimality(result.problem),
        formulas=formulas,
    )


def page(title: str, cards: Sequence[Markup], script: Markup | None = None) -> str:
    """Returns a whole page. Its content policy lets it load nothing, and run only `script`."""
    digest = script and b64encode(sha256(script.encode()).digest()).decode()
    return str(
        render(
            "page.html",
            title=title,
            cards=cards,
            script=script,
            digest=digest,
            version=version(DISTRIBUTION),
        )
    )


def for_notebook(card: Markup) -> str:
    """Returns a card together with its style sheet, as `_repr_html_` needs it."""
    return str(render("styled.html", cards=[card]))
