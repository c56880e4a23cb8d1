"""Results as HTML: a self-contained page to hand on, or a card for a notebook."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from contrastive import prose
from contrastive.extension.registry import DISTRIBUTION
from contrastive.ir.result import BareResult
from contrastive.logic.formula import short_text
from contrastive.textfiles import printable

__all__ = ["card", "for_notebook", "page", "render"]

_LONGEST_SHOWN_FORMULA = 4000


@cache
def _environment(package: str) -> Environment:
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("contrastive")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
    )


def render(template: str, package: str = "contrastive", **values: Any) -> Markup:
    """A template of `package`, which may include ours. All values are escaped."""
    return Markup(_environment(package).get_template(template).render(**values))


def card(result: BareResult) -> Markup:
    formulas = {
        key: short_text(formula, _LONGEST_SHOWN_FORMULA) or "(too long to show)"
        for key, formula in result.problem.formulas.items()
    }
    return render(
        "card.html",
        result=result,
        account=prose.account(result),
        notices=prose.notices(result),
        proof=prose.proof(result),
        optimality=prose.optimality(result.problem),
        formulas=formulas,
    )


def page(title: str, cards: Sequence[Markup], script: Markup | None = None) -> str:
    """The page's content policy lets it load nothing, and run nothing but `script`."""
    digest = script and b64encode(sha256(script.encode()).digest()).decode()
    ours = version(DISTRIBUTION)
    return str(
        render("page.html", title=title, cards=cards, script=script, digest=digest, version=ours)
    )


def for_notebook(card: Markup) -> str:
    return str(render("styled.html", cards=[card]))
