"""XML as elements that know their lines. Namespaces are dropped, and entities are refused."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from contrastive import InputError
from contrastive.textfiles import read_bytes


@dataclass(eq=False, slots=True)
class Element:
    """An XML element, with the line on which it starts. It is equal only to itself."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list, repr=False)
    text_pieces: list[str] = field(default_factory=list, repr=False)
    """The text directly inside the element, in the pieces in which the parser gave it."""

    @property
    def exact_text(self) -> str:
        """The text directly inside the element, with the white space at its ends."""
        return "".join(self.text_pieces)

    @property
    def text(self) -> str:
        """The text directly inside the element, without the white space at its ends."""
        return self.exact_text.strip()

    def all(self, *tags: str) -> list["Element"]:
        """Returns the children with one of these tags."""
        return [child for child in self.children if child.tag in tags]

    def first(self, tag: str, *deeper_tags: str) -> "Element | None":
        """Returns the first child with `tag`, or its first descendant along the `deeper_tags`."""
        for child in self.children:
            if child.tag == tag:
                return child.first(*deeper_tags) if deeper_tags else child
        return None

    def text_at(self, *tags: str) -> str:
        """Returns the text of the element that `first` finds, or "" if there is none."""
        element = self.first(*tags)
        return element.text if element else ""


def root_of(path: Path) -> Element:
    """Returns the root element of a file. Raises InputError, with the line, for broken XML."""
    parser = expat.ParserCreate(namespace_separator=" ")
    open_elements = [Element("document", {}, 0)]

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(" ")[2], attributes, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        cause = f"XML entities such as {name!r} are not read; write their text out"
        raise InputError(f"{path}:{parser.CurrentLineNumber}: {cause}")

    parser.StartElementHandler = start_element
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].text_pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(read_bytes(path), True)  # This is the last piece of the input.
    except expat.ExpatError as error:
        raise InputError(
            f"{path}:{error.lineno}: broken XML: {expat.ErrorString(error.code)}"
        ) from None
    except InputError:
        raise
    except (LookupError, ValueError) as error:  # An encoding that expat lacks.
        raise InputError(f"{path}:1: {error}; save it as UTF-8") from None
    return open_elements[0].children[0]
