"""A process that renders the Markdown on its input, as JSON.

A large document takes seconds and hundreds of megabytes, which terminals would feel in the daemon.
"""

import json
import re
import sys
from collections import Counter
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"\A---\r?\n([\w-]+:.*?\n)---(?=\r?\n|\Z)", re.DOTALL)
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ "}


def render(text: str) -> tuple[str, dict[str, str]]:
    """The HTML, and the source of each local image by the URL path that stands for it."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens = markdown.parse(_FRONT_MATTER.sub(r"~~~~~~\n\1~~~~~~", text))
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


if __name__ == "__main__":
    print(json.dumps(render(sys.stdin.buffer.read().decode())))
