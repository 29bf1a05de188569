"""A process that renders the Markdown on its input, as JSON.

A large document takes seconds and hundreds of megabytes, which terminals would feel in the daemon.
"""

import itertools
import json
import re
import sys
from collections import Counter
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt


def render(text: str) -> tuple[str, dict[str, str]]:
    """The HTML, and the source of each local image by the URL path that stands for it."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens = markdown.parse(text)
    images: dict[str, str] = {}
    anchors: Counter[str] = Counter()
    for opening, inline in itertools.pairwise(tokens):
        children = inline.children or []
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
