"""Plain text, source code, Markdown and JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from offline_assistant.reading.blocks import Block, table_block
from offline_assistant.reading.errors import Unreadable


def paragraphs(text: str, kind: Literal["prose", "code"]) -> Iterator[Block]:
    return (Block(part.strip("\n").rstrip(), kind) for part in re.split(r"\n[ \t\u3000]*\n", text))


def markdown_blocks(text: str) -> Iterator[Block]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    lines = text.split("\n")
    for node in SyntaxTreeNode(MarkdownIt("commonmark").enable("table").parse(text)).children:
        if node.type == "heading":
            yield Block(node.children[0].content, "heading")
        elif node.type == "table":
            yield table_block(
                [cell.children[0].content for cell in row.children] for row in node.walk() if row.type == "tr"
            )
        elif node.map and node.type != "hr":
            source = "\n".join(lines[node.map[0] : node.map[1]]).strip("\n")
            yield Block(source, "code" if node.type in ("fence", "code_block") else "prose")


def json_blocks(text: str) -> Iterator[Block]:
    """One value, or several in a row as in JSON Lines."""
    decoder, position, space = json.JSONDecoder(parse_float=str), 0, re.compile(r"\s*")
    while (gap := space.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise Unreadable(f"The file is not valid JSON: {error}.") from error
        yield from _json_records(value, "")


def _json_records(value: Any, path: str) -> Iterator[Block]:
    """An object's plain fields stay together, under the keys that lead to it."""
    fields, nested = [], []
    pairs = (
        value.items()
        if isinstance(value, dict)
        else (("", item) for item in (value if isinstance(value, list) else [value]))
    )
    for key, item in pairs:
        members = item if isinstance(item, list) else [item]
        if any(isinstance(member, dict | list) for member in members):
            nested.append((item, f"{path} {key}".strip()))
        else:
            shown = ", ".join(member if isinstance(member, str) else json.dumps(member) for member in members)
            fields.append(f"{key}: {shown}" if key else shown)
    if fields:
        yield Block(f"{path}: " * bool(path) + "; ".join(fields))
    for item, inner_path in nested:
        yield from _json_records(item, inner_path)
