"""The readable text of a web page."""

from collections.abc import Iterator

from bs4 import BeautifulSoup
from bs4.element import NavigableString, Tag

from offline_assistant.reading.blocks import Block, table_block

_UNREAD = "script, style, template, noscript, nav, svg, rt, rp, [role=navigation], [hidden]"
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_INLINE = {
    "a",
    "abbr",
    "b",
    "bdi",
    "big",
    "cite",
    "code",
    "del",
    "em",
    "font",
    "i",
    "img",
    "ins",
    "kbd",
    "label",
    "mark",
}
_INLINE |= {"q", "rb", "ruby", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"}


def html_blocks(markup: str) -> Iterator[Block]:
    page = BeautifulSoup(markup, "lxml")
    for tag in page.select(_UNREAD):
        tag.decompose()
    for tag in page.find_all("br"):
        tag.replace_with(" ")
    return _blocks(page)


def _blocks(parent: Tag) -> Iterator[Block]:
    run = ""
    for node in parent.children:
        if type(node) is NavigableString or (
            isinstance(node, Tag) and node.name in _INLINE and not node.find(("p", "div", "table"))
        ):
            run += node.get_text()
        elif isinstance(node, Tag):
            yield Block(" ".join(run.split()))
            run = ""
            yield from _element(node)
    yield Block(" ".join(run.split()))


def _element(tag: Tag) -> Iterator[Block]:
    if tag.name in _HEADINGS:
        yield Block(_text(tag), "heading")
    elif tag.name == "pre":
        yield Block(tag.get_text().strip("\n"), "code")
    elif tag.name in ("ul", "ol") and not tag.find("table"):
        yield Block("\n".join(f"- {text}" for item in tag.find_all(recursive=False) if (text := _text(item))))
    elif tag.name == "table" and not tag.find(("table", *_HEADINGS)):  # Those that hold others only lay out the page.
        yield Block(_text(tag.caption) if tag.caption else "")
        yield table_block([_text(cell) for cell in row.find_all(("th", "td"))] for row in tag.find_all("tr"))
    else:
        yield from _blocks(tag)


def _text(tag: Tag) -> str:
    return " ".join(block.text for block in _blocks(tag) if block.text).replace("\n", " ")
