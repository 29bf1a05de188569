"""A process that renders the Markdown on its input, as JSON.

A large document takes seconds and hundreds of megabytes, which terminals would feel in the daemon.
"""

import json
import re
import sys
from collections import Counter
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from va.errors import VaError

_FRONT_MATTER = re.compile(r"\A---\r?\n([\w-]+:.*?\n)---(?=\r?\n|\Z)", re.DOTALL)
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ "}
# A small file can stand for a vast page: by short rows of wide tables, or by one link used often.
_MOST_BLOCK_TOKENS = 500_000  # a cell or a paragraph is three
_MOST_LINK_CHARS = 16 << 20


def render(text: str) -> tuple[str, dict[str, str]]:
    """The HTML, and the source of each local image by the URL path that stands for it."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.block.ruler.before("table", "limit", _limit_blocks)
    tokens = markdown.parse(_FRONT_MATTER.sub(r"~~~~~~\n\1~~~~~~", text))
    spans = (child for token in tokens for child in token.children or ())
    if sum(len(str(value)) for span in spans for value in span.attrs.values()) > _MOST_LINK_CHARS:
        raise VaError(f"its links come to more than {_MOST_LINK_CHARS >> 20} MiB")
    images: dict[str, str] = {}
    anchors: Counter[str] = Counter()
    for before, opening, inline in zip([None, *tokens], tokens, tokens[1:], strict=False):
        children = inline.children or []
        in_list = before and before.type == "list_item_open" and opening.type == "paragraph_open"
        starts_with_text = in_list and children and children[0].type == "text"
        if starts_with_text and (box := _BOXES.get(children[0].content[:4].lower())):
            children[0].content = box + children[0].content[4:]
        if opening.type == "heading_open":
            words = "".join(child.content for child in children)
            anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            opening.attrs["id"] = f"{anchor}-{anchors[anchor]}" if anchors[anchor] else anchor
            anchors[anchor] += 1
        for image in (child for child in children if child.type == "image"):
            source = str(image.attrs["src"])
            if not re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|//", source):
                url_path = image.attrs["src"] = f"/images/{len(images)}"
                images[url_path] = unquote(urlsplit(source).path)
    return markdown.renderer.render(tokens, markdown.options, {}), images


def _limit_blocks(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if len(state.tokens) > _MOST_BLOCK_TOKENS:
        raise VaError("it has more than about 160,000 paragraphs and table cells")
    return False


if __name__ == "__main__":
    try:
        print(json.dumps(render(sys.stdin.buffer.read().decode())))
    except VaError as error:
        sys.exit(str(error))
