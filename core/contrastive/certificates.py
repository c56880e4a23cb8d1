"""What the certificates of rule sets and of models share.

A *certificate* holds an answer's claims with their proofs. The stand-alone module
`contrastive_checker` confirms them without any search. It is imported only when it is needed.
"""

from collections.abc import Iterable
from typing import Any

from contrastive.errors import BackendError
from contrastive.ir.result import FORMAT

__all__ = ["Certificate", "assembled", "checked"]

Certificate = dict[str, Any]
"""A certificate, in plain values that are ready to be written as JSON."""


def assembled(
    subject: dict[str, Any],
    claims: Iterable[dict[str, Any]],
    trusted: Iterable[str],
    uncovered: Iterable[str],
) -> Certificate:
    """Returns a certificate about the `subject`, which has the keys of the model or the rules.

    `trusted` says in words what the checker takes as given, and `uncovered` which of the answer's
    claims have no proof.
    """
    return {
        "format": FORMAT,
        **subject,
        "claims": list(claims),
        "trusted": list(trusted),
        "uncovered": list(uncovered),
    }


def checked(certificate: Certificate) -> list[str]:
    """Returns the checker's sentence for each claim. Raises BackendError if it rejects one."""
    import contrastive_checker

    try:
        return contrastive_checker.check(certificate)
    except contrastive_checker.Rejected as rejection:
        raise BackendError(f"the checker rejects the answer's certificate: {rejection}") from None
