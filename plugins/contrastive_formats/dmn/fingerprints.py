"""Sums up the logic behind a free input, so that `diff` can tell whether it is still the same.

The text `log(x)` may stay as it is while the argument, the context's entry or the decision that
gives `x` its value changes.
"""

from collections.abc import Iterator
from hashlib import sha256

from contrastive_formats.dmn.diagram import Diagram, variable_names
from contrastive_formats.dmn.free_inputs import FreeInput
from contrastive_formats.xml_files import Element

_REMARKS = ("description", "extensionElements", "annotation", "annotationEntry")
_EDITORS_ATTRIBUTES = ("id", "label")


def fingerprint(diagram: Diagram, decision: Element, free: FreeInput) -> str:
    """Returns a hash of all logic that may give its value to a free input within a decision."""
    sources = list(free.bindings.decisions)
    reads_local_value = any(name in free.text for name in free.bindings.local_values)
    if reads_local_value or not free.is_written_out:
        sources.append(decision)
    parts = [free.text]
    for source in diagram.in_order(sources):
        parts += _content(source)
    parts += _content_of_functions(diagram, parts)
    return sha256(repr(parts).encode()).hexdigest()


def _content_of_functions(diagram: Diagram, texts: list[str]) -> list[str]:
    """Returns the content of the knowledge models and services that some texts may call."""
    uncalled = [*dict.fromkeys(diagram.knowledge_models.values()), *diagram.services]
    content: list[str] = []
    while texts:
        joined = " ".join(" ".join(texts).split())
        called = [
            function
            for function in uncalled
            if any(name in joined for name in variable_names(function))
        ]
        uncalled = [function for function in uncalled if function not in called]
        if any(function in diagram.services for function in called):
            called += diagram.decisions
        texts = [part for element in called for part in _content(element)]
        content += texts
    return content


def _content(root: Element) -> Iterator[str]:
    """Yields the tags, attributes and texts within an element, without ids and remarks."""
    pending = [root]
    while pending:
        element = pending.pop()
        children = [child for child in element.children if child.tag not in _REMARKS]
        yield f"{element.tag}/{len(children)}"
        for key, value in sorted(element.attributes.items()):
            if key not in _EDITORS_ATTRIBUTES:
                yield f"{key}={value}"
        yield element.text
        pending += children
