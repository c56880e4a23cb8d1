"""The option `--certificate`, for the commands of the core and of plugins."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from contrastive.certificates import Certificate, checked
from contrastive.cli.common import output_option, warn
from contrastive.prose import counted
from contrastive.textfiles import check_writable, printable, write_file

__all__ = ["certificate_option", "certified"]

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
    lines = [
        f"Wrote {path}, with {counted(len(sentences), 'checked claim')}.",
        *(f"Trusted: {premise}" for premise in certificate["trusted"]),
        *(f"Uncovered: {claim}" for claim in certificate["uncovered"]),
        f"The checker to hand on with it is {contrastive_checker.__file__}",
    ]
    if as_json:
        warn("\n".join(lines))
    else:
        print(printable("\n".join(lines)), flush=True)
