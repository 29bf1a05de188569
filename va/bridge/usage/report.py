"""Totals of the stored calls. This blocks on the disk."""

import functools
import re
import time
from collections import defaultdict
from datetime import date, datetime, timedelta
from typing import Any, cast, get_args

from va.bridge.usage import ledger
from va.bridge.usage.prices import cost_at, own_prices
from va.core.errors import VaError
from va.protocol.providers import TokenCounts, UsageGrouping, UsageReport, UsageRow

_TOKENS = list(TokenCounts.__annotations__)
_SUMMED = ["calls", "failed", *_TOKENS, "unpriced"]
_SESSION = "coalesce(session_id, launch_id)"
_KEYS = {"day": "date(started_at, 'unixepoch', 'localtime')", "session": _SESSION}
_SESSION_LABEL = f"coalesce(session_name, agent || ' ' || substr({_SESSION}, 1, 8))"
# A call that failed before any output is not billed. One that was cut short may be.
_REFUSED = "state = 'failed' AND first_byte_ms IS NULL AND input IS NULL"
# The label is that of the row with max(started_at), so a session has its latest name.
_QUERY = f"""
    SELECT {{key}} AS key, {{label}} AS label, max(started_at) AS latest, profile, model,
        count(*) AS calls, sum(state = 'failed') AS failed, sum(cost) AS cost,
        sum(cost IS NULL AND NOT ({_REFUSED})) AS unpriced, input IS NOT NULL AS has_tokens,
        {", ".join(f"coalesce(sum({name}), 0) AS {name}" for name in _TOKENS)}
    FROM calls WHERE started_at >= ?
    GROUP BY 1, profile, model, cost IS NULL, has_tokens ORDER BY latest
"""

_Group = dict[str, Any]


def report(since: str, by: str) -> UsageReport:
    if by not in (known := get_args(UsageGrouping)):
        raise VaError(f"usage is grouped by {', '.join(known)}, not by {by[:40]!r}")
    start = max(_start_of(since), ledger.oldest_kept())
    groups = _groups(start, by)
    by_key = defaultdict(list)
    for group in groups:
        by_key[group["key"]].append(group)
    rows = [_total(key, each[-1]["label"] or "(none)", each) for key, each in by_key.items()]
    if by != "day":
        rows.sort(key=lambda row: (-(row["cost"] or 0), -row["input"] - row["output"]))
    return {
        "since": start,
        "by": cast(UsageGrouping, by),
        "kept_days": ledger.KEPT_DAYS,
        "rows": rows,
        "total": _total(None, "total", groups),
    }


def _start_of(since: str) -> float:
    """Days are whole local days, of which today is the last."""
    try:
        if span := re.fullmatch(r"([1-9]\d{0,3})([hdw])", "1d" if since == "today" else since):
            if span[2] == "h":
                return time.time() - int(span[1]) * 3600
            days = int(span[1]) * (7 if span[2] == "w" else 1)
            since = str(date.today() - timedelta(days - 1))
        return datetime.fromisoformat(since).timestamp()
    except (ValueError, OverflowError, OSError):
        examples = "today, 12h, 7d, 2w or a date such as 2026-01-31"
        raise VaError(f"the start should be {examples}, not {since[:40]!r}") from None


def _groups(start: float, by: str) -> list[_Group]:
    if not ledger.ledger_path().exists():
        return []
    key = _KEYS.get(by, by)
    query = _QUERY.format(key=key, label=_SESSION_LABEL if by == "session" else key)
    with ledger.opened() as database:
        groups = list(map(dict, database.execute(query, [start])))
    prices_of = functools.cache(own_prices)
    for group in groups:  # a price that the profile has gained since also holds for these
        lacks_price = group["cost"] is None and group["has_tokens"]
        if lacks_price and (price := prices_of(group["profile"]).get(group["model"])):
            group |= {"cost": cost_at(price, cast(TokenCounts, group)), "unpriced": 0}
    return groups


def _total(key: str | None, label: str, groups: list[_Group]) -> UsageRow:
    sums = {name: sum(group[name] for group in groups) for name in _SUMMED}
    cost = round(sum(group["cost"] or 0 for group in groups), 8)
    known = cost if cost or not sums["unpriced"] else None
    return cast(UsageRow, {"key": key, "label": label, **sums, "cost": known})
