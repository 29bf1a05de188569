"""Fitting text and tables into a window."""

from collections.abc import Sequence
from typing import NamedTuple

from va.core.text import width_of

GAP = "  "


class Column(NamedTuple):
    """How a column gives way in a narrow window."""

    title: str
    rank: int = 0  # the highest is left out first, and 0 never
    least: int = 1000  # the width that it may be cut to before any column is left out
    keeps_end: bool = False


def fit(text: str, width: int, *, keep_end: bool = False) -> str:
    """`text`, cut or padded to `width` cells."""
    if width_of(text) > width:
        kept = (text[::-1] if keep_end else text)[: max(0, width)]
        while kept and width_of(kept) >= width:
            kept = kept[:-1]
        text = "" if width <= 0 else f"…{kept[::-1]}" if keep_end else f"{kept}…"
    return text + " " * (width - width_of(text))


def fit_rows(columns: Sequence[Column], rows: list[list[str]], room: int) -> list[dict[str, str]]:
    """Each row's cells by title, aligned, without the columns that are empty or have no room."""
    widths = {
        column: widest
        for index, column in enumerate(columns)
        if (widest := max((width_of(row[index]) for row in rows), default=0))
    }

    def excess(cells: list[int]) -> int:
        return sum(cells) + len(GAP) * (len(cells) - 1) - room

    for column in sorted(widths, key=lambda column: -column.rank):
        if column.rank and excess([min(each.least, widths[each]) for each in widths]) > 0:
            del widths[column]
    for _ in range(excess(list(widths.values())) if widths else 0):
        widths[max(widths, key=lambda each: (widths[each] > each.least, widths[each]))] -= 1
    return [
        {
            column.title: fit(cell, widths[column], keep_end=column.keeps_end)
            for column, cell in zip(columns, row, strict=True)
            if column in widths
        }
        for row in rows
    ]
