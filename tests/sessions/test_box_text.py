"""Finding a prompt or a draft in a box, as agents draw one."""

import pytest

from va.sessions.box_text import SoughtText, shows_draft, squeezed


@pytest.mark.parametrize(
    ("prompt", "box"),
    [
        ("thanks ✌\ufe0f", "┃ thanks ✌"),
        ("take 2\ufe0f\u20e3", "take 2\u20e3"),
        ("hi 👨\u200d👩\u200d👧\u200d👦", "hi 👨\u200d"),
        ("ok 👍🏽", "ok 👍"),
        ("🇩🇪", "🇩"),
        ("cafe\u0301", "\xa0café"),
        ("\u1112\u1161\u11ab\u1100\u1173\u11af", "한글"),
        ("soft\xadhy\u200fphen", "softhyphen"),
    ],
)
def test_a_box_shows_a_prompt_in_its_own_way(prompt, box):
    sought = SoughtText(prompt)
    assert (sought.ends_in(squeezed(box)), sought.is_all_of(squeezed(box))) == (True, True)
    assert not sought.is_all_of(squeezed('Try "a hint"'))
    assert not sought.ends_in("")


def test_only_joined_letters_excuse_a_missing_ending():
    assert SoughtText("करें और परीक्षण चलाएँ").ends_in(squeezed("करें औरण चलाएँ"))
    assert not SoughtText("👍🏽 run all of the tests").ends_in(squeezed("👍 run all of the"))
    assert not SoughtText("👍🏽").ends_in(squeezed('Try "a hint"'))


@pytest.mark.parametrize(
    ("before", "probed", "is_draft"),
    [
        (' Try "a hint"', " ¤", False),
        ("   🇪", " ¤ 🇪", False),
        ("┃\n┃          या\n┃", "┃\n┃  ¤       या\n┃", False),
        (" mine", " mine¤", True),
        (" mine", " ¤mine", True),
        ("   mine    │", " ¤  mine   │", True),
        (" mine\n", " mine\n ¤", True),
        ("\n mine", " ¤\n mine", True),
        (" 👍", " 👍¤", True),
        ("!", "! ¤", True),
    ],
)
def test_what_a_cleared_box_leaves_behind_is_no_draft(before, probed, is_draft):
    assert shows_draft(before.split("\n"), probed.split("\n")) == is_draft
