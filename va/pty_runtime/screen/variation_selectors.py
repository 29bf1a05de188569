"""Carries the text and emoji variation selectors through libghostty-vt.

It drops them after some characters, such as a keycap's digit. So it is given two selectors that
Unicode does not use, which it keeps like any other mark.
"""

_STAND_INS = {"\ufe0e".encode(): "\ufe0c".encode(), "\ufe0f".encode(): "\ufe0d".encode()}
_FIRST_BYTE = 0xEF  # one byte is far quicker to rule out than three


def disguised(output: bytes) -> bytes:
    if _FIRST_BYTE in output:
        for selector, stand_in in _STAND_INS.items():
            output = output.replace(selector, stand_in)
    return output


def revealed(text: bytes) -> bytes:
    if _FIRST_BYTE in text:
        for selector, stand_in in _STAND_INS.items():
            text = text.replace(stand_in, selector)
    return text
