"""Reviews as SARIF 2.1.0, which code review tools show beside the lines of a file."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from contrastive.extension.registry import DISTRIBUTION
from contrastive.rulesets.lint.answer import NOUNS, Lint
from contrastive.rulesets.lint.findings import MEANINGS, Finding, Kind, Level
from contrastive.textfiles import printable

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MOST_RESULTS = 25_000
"""GitHub refuses a run with more."""
_MOST_RELATED = 100
"""GitHub shows no more locations of one result."""


def sarif_log(answers: Sequence[Lint], refusals: Mapping[str, str]) -> dict[str, Any]:
    """Returns one run with the findings of all answers. `refusals` says why files were not read."""
    findings = [finding for answer in answers for finding in answer.findings]
    findings.sort(key=lambda finding: finding.level is Level.WARNING)
    problems = list(refusals.values())
    problems += [f"{answer.file}: {line}" for answer in answers for line in answer.caveats]
    if len(findings) > _MOST_RESULTS:
        problems.append(f"Only the first {_MOST_RESULTS:,} of {len(findings):,} findings are here.")
    invocation = {
        "executionSuccessful": not refusals and not any(answer.undecided for answer in answers),
        "toolExecutionNotifications": [{"message": _message(text)} for text in problems],
    }
    driver = {
        "name": "contrastive",
        "version": version(DISTRIBUTION),
        "rules": list(map(_descriptor, Kind)),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": list(_results(findings[:_MOST_RESULTS])),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _descriptor(kind: Kind) -> dict[str, Any]:
    """Returns a kind of finding as what SARIF calls a rule."""
    return {
        "id": str(kind),
        "shortDescription": {"text": NOUNS[kind][0].capitalize()},
        "fullDescription": {"text": MEANINGS[kind]},
        "help": {"text": f"{MEANINGS[kind]} `contrastive lint --details` shows the cause."},
        "defaultConfiguration": {"level": str(kind.level)},
    }


def _results(findings: Sequence[Finding]) -> Iterator[dict[str, Any]]:
    """Yields each finding as a result, with the rules that it names as related locations."""
    occurrences = Counter[str]()
    for finding in findings:
        fingerprint = _fingerprint(finding)
        occurrences[fingerprint] += 1
        rules = [*finding.rules, *(finding.because or ())][:_MOST_RELATED]
        related = [
            _location(finding.file, rule.line) | {"id": number, "message": _message(rule.text)}
            for number, rule in enumerate(rules, start=1)
        ]
        yield {
            "ruleId": str(finding.kind),
            "ruleIndex": list(Kind).index(finding.kind),
            "level": str(finding.level),
            "message": _message(finding.message),
            "locations": [_location(finding.file, finding.line)],
            "relatedLocations": related,
            "partialFingerprints": {
                "primaryLocationLineHash": f"{fingerprint}:{occurrences[fingerprint]}"
            },
        }


def _fingerprint(finding: Finding) -> str:
    """Returns a digest of what a finding is about, which stays the same when lines move."""
    subject = [_uri(finding.file), finding.kind, finding.decision, finding.variable, finding.value]
    subject += [finding.conditions, [rule.text for rule in finding.rules]]
    return sha256(json.dumps(subject, sort_keys=True).encode()).hexdigest()[:16]


def _location(file: str, line: int | None) -> dict[str, Any]:
    """Returns a place in a file. GitHub needs a line, so the first stands for the whole file."""
    place = {"artifactLocation": {"uri": _uri(file)}, "region": {"startLine": line or 1}}
    return {"physicalLocation": place}


def _uri(file: str) -> str:
    """Returns a file's URI: relative to the current folder, if the file lies within that."""
    path = Path(file).resolve()
    folder = Path.cwd().resolve()
    if path.is_relative_to(folder):
        return quote(path.relative_to(folder).as_posix(), errors="surrogateescape")
    return path.as_uri()


def _message(text: str) -> dict[str, str]:
    """Returns a text as a message, in which brackets would mark links and braces arguments."""
    escaped = re.sub(r"([\\\[\]])", r"\\\1", printable(text))
    return {"text": escaped.replace("{", "{{").replace("}", "}}")}
