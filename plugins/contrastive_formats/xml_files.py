"""XML as elements that know their lines. Namespaces are dropped, and entities are refused."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from contrastive import InputError
from contrastive.textfiles import read_bytes


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list, repr=False)
    pieces: list[str] = field(default_factory=list, repr=False)

    @property
    def exact_text(self) -> str:
        """The text directly inside the element, with the white space at its ends."""
        return "".join(self.pieces)

    @property
    def text(self) -> str:
        return self.exact_text.strip()

    def all(self, *tags: str) -> list["Element"]:
        """The children with one of these tags."""
        return [each for each in self.children if each.tag in tags]

    def first(self, *path: str) -> "Element | None":
        """The first child with the first tag, its first with the second, and so on."""
        found = next(iter(self.all(path[0])), None)
        return found.first(*path[1:]) if found and path[1:] else found

    def text_at(self, *path: str) -> str:
        return found.text if (found := self.first(*path)) else ""


def root_of(path: Path) -> Element:
    parser, above = expat.ParserCreate(namespace_separator=" "), [Element("", {}, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(" ")[2], attributes, parser.CurrentLineNumber)
        above[-1].children.append(element)
        above.append(element)

    def refuse(name: str, *_: object) -> None:
        place = f"{path}:{parser.CurrentLineNumber}"
        raise InputError(
            f"{place}: XML entities such as {name!r} are not read; write their text out"
        )

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: above.pop()
    parser.CharacterDataHandler = lambda text: above[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    content = read_bytes(path)
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{path}:{error.lineno}: broken XML: {expat.ErrorString(error.code)}"
        ) from None
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"{path}:1: {error}; save it as UTF-8") from None
    return above[0].children[0]
