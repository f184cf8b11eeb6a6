"""Writes sums of usage as JSON fields, CSV and words, the same for the terminal and the pages."""

import csv
import io
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

import msgspec

from wind.model.messages import Amount
from wind.model.records import Json, Tokens
from wind.reports.usage import COUNTS, Sum
from wind.search import quoting

NAMED_AT_MOST = 20
_CENT = Decimal("0.01")
# The dimensions that have other columns than one of their own name.
_KEYS = {"session": ["session", "title"], "billing": ["connection", "api_key_present"]}


def fields(one: Sum) -> Json:
    counts = {"responses": one.responses, "responses_without_tokens": one.unknown}
    tokens = {**msgspec.to_builtins(one.tokens), "subagents": one.subagents}
    return {**one.keys, **tokens, **counts, **cost_fields(one)}


def cost_fields(one: Sum) -> Json:
    if not one.cost:
        return {}
    return {
        "cost": _exact(one.cost.billed),
        "subscription_cost": _exact(one.cost.subscription),
        "currency": one.cost.currency,
        "models_without_rate": one.cost.without_rate,
    }


def cost_headings(total: Sum) -> list[str]:
    """Name the columns of `rounded` that a table with this total needs."""
    if not total.cost:
        return []
    seats = [f"Subscriptions ({total.cost.currency})"] if total.cost.subscription else []
    return [f"Cost ({total.cost.currency})", *seats]


def rounded(one: Sum) -> list[str]:
    return [money(one.cost.billed), money(one.cost.subscription)] if one.cost else []


def money(amount: Amount) -> str:
    """Write an amount in cents, with `+` if it lacks a part. Unknown is not zero."""
    if amount.partial and not amount.known:
        return "?"
    cents = amount.known.quantize(_CENT, ROUND_HALF_UP)
    if amount.partial:
        return f"{cents:,}+"
    return "<0.01" if amount.known and not cents else f"{cents:,}"


def cost_in_words(one: Sum) -> str:
    """Describe the cost in one line, which is empty if no rates are set."""
    if not one.cost:
        return ""
    cost, seats = (f"{text} {one.cost.currency}" for text in rounded(one))
    parts = [cost] if one.cost.billed or not one.cost.subscription else []
    parts += [f"{seats} worth on a subscription"] if one.cost.subscription else []
    return "; ".join(filter(None, [*parts, unpriced(one)]))


def unpriced(one: Sum) -> str:
    names = one.cost.without_rate if one.cost else []
    listed = ", ".join(name[:200] for name in names[:NAMED_AT_MOST])
    more = f" and {len(names) - NAMED_AT_MOST:,} more" if names[NAMED_AT_MOST:] else ""
    return f"no rate for {listed}{more}" if names else ""


def _exact(amount: Amount) -> str | None:
    """Write an amount as text, since most readers of JSON would round a number."""
    return None if amount.partial and not amount.known else f"{amount.known.normalize():f}"


def as_csv(rows: Sequence[Sum], by: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    keys = (key for name in by for key in _KEYS.get(name, [name]))
    first = rows[0] if rows else Sum(dict.fromkeys(keys))
    apart = [f"subagent_{name}" for name in COUNTS]
    tallies = ["responses", "responses_without_tokens", "total"]
    writer.writerow([*first.keys, *COUNTS, *apart, *tallies, *cost_fields(first)])
    for row in rows:
        counts = [*msgspec.structs.astuple(row.tokens), *msgspec.structs.astuple(row.subagents)]
        counts += [row.responses, row.unknown, None if row.tokens == Tokens() else row.size]
        writer.writerow(
            [*map(_cell, row.keys.values()), *counts, *map(_cell, cost_fields(row).values())]
        )
    return text.getvalue()


def _cell(value: str | bool | list[str] | None) -> str | None:
    if isinstance(value, list):
        value = "; ".join(value)
    if not isinstance(value, str):
        return None if value is None else str(value).lower()
    # Some spreadsheets split at semicolons, and would find a formula after one.
    pieces = quoting.one_line(value).split(";")
    return ";".join(
        f"'{x}" if x.lstrip(' "').startswith(("=", "+", "-", "@")) else x for x in pieces
    )
