"""Certificates on the command line: the option `--certificate`, and `verify` of such a file."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from contrastive.certificates import Certificate, checked
from contrastive.cli.common import Exit, output_option, print_json, warn
from contrastive.errors import InputError
from contrastive.formats.problem_files import load_answer
from contrastive.prose import counted
from contrastive.runtime.runs import call_within
from contrastive.textfiles import check_writable, file_errors, printable, write_file

__all__ = ["certificate_option", "certified"]

_MAX_CERTIFICATE_BYTES = 2**30
"""A certificate holds a whole model and its proofs, so it may be far larger than an answer."""

certificate_option = output_option(
    "--certificate", help="Write proofs of the answer that anyone can check."
)


@contextmanager
def certified(
    path: Path | None, make_certificate: Callable[[], Certificate], as_json: bool
) -> Iterator[None]:
    """Surrounds the printing of an answer with the work of `--certificate`, if `path` is given.

    Before the block, the certificate is made, checked and written. A rejection raises BackendError,
    so the answer is never printed. After the block, it tells what the certificate covers.
    """
    if path is None:
        yield
        return
    import contrastive_checker

    check_writable(path, "--certificate")
    text = json.dumps(make_certificate(), allow_nan=False, separators=(",", ":"))
    certificate = json.loads(text)  # The checker sees just what the file will hold.
    sentences = checked(certificate)
    write_file(path, f"{text}\n")
    yield
    summary = [
        f"Wrote {path}, with {counted(len(sentences), 'checked claim')}.",
        *_caveats(certificate),
        f"The checker to hand on with it is {contrastive_checker.__file__}",
    ]
    if as_json:
        warn("\n".join(summary))
    else:
        print(printable("\n".join(summary)), flush=True)


def verify_certificate(path: Path, rows: Path | None, time_limit: float, as_json: bool) -> Exit:
    """Prints the checker's verdict on a stored certificate, and returns the exit code.

    Before the claims, it prints the score that a model's trees give to each of the `rows`.
    """
    certificate = load_answer(path, _MAX_CERTIFICATE_BYTES)
    if "claims" not in certificate:
        raise InputError(
            f"{path} is no certificate; before an answer, give a problem file, or --kind and --fact"
        )
    if rows is not None and "models" not in certificate:
        raise InputError(f"--rows needs a model's trees, and {path} has none")
    try:
        verdict = call_within(time_limit, partial(_verdict, certificate, rows))
    except TimeoutError:
        warn("The time ran out before the check was done.")
        return Exit.TIME_RAN_OUT
    if as_json:
        print_json(verdict)
    elif verdict["valid"]:
        numbered = enumerate(verdict["claims"], start=1)
        claims = [f"Claim {number} is proved. {sentence}" for number, sentence in numbered]
        claims = claims or ["Nothing is proved."]
        print(printable("\n".join([*verdict["scores"], *claims, *_caveats(verdict)])))
    else:
        print(printable(f"Rejected: {verdict['cause']}"))
    return Exit.OK if verdict["valid"] else Exit.FAILED


def _verdict(certificate: Certificate, rows: Path | None) -> dict[str, Any]:
    """Returns the JSON of `verify`: the checker's sentences, or the cause of its rejection."""
    import contrastive_checker

    try:
        sentences = contrastive_checker.check(certificate)
    except contrastive_checker.Rejected as rejection:
        return {"valid": False, "cause": str(rejection)}
    return {
        "valid": True,
        "claims": sentences,
        "trusted": certificate["trusted"],
        "uncovered": certificate["uncovered"],
        "scores": [] if rows is None else _scores(certificate, rows),
    }


def _scores(certificate: Certificate, rows: Path) -> list[str]:
    """Returns the checker's line for each row. A fault in the table is no fault of the claims."""
    import contrastive_checker

    try:
        with file_errors("read", rows):
            return list(contrastive_checker.scores(certificate, rows))
    except (contrastive_checker.Rejected, csv.Error, *contrastive_checker.MALFORMED) as error:
        raise InputError(f"--rows: {rows}: {error}") from None


def _caveats(certificate: Certificate) -> list[str]:
    """Returns a line for all that is trusted or uncovered. The file's words stay on one line."""
    return [
        f"{key.capitalize()}: {' '.join(str(text).splitlines())}"
        for key in ("trusted", "uncovered")
        for text in certificate[key]
    ]
