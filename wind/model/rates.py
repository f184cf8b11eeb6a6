"""An organization's rates: its TOML file, and what tokens cost by it. wind has none of its own."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct

from wind.model.messages import DAY
from wind.model.records import Tokens
from wind.util.errors import Refused

MAX_LENGTH = 100_000
MAX_DECIMALS = 9  # With the next, this keeps every sum within the 28 digits that are exact.
MAX_PRICE = 10**9
KINDS = Tokens.__struct_fields__

_CONDITIONS = ("from", "service_tier", "speed")
_USUAL = ("standard", "default", "auto")  # What providers call having chosen no tier or speed.

_Path = tuple[str | int, ...]  # The keys and positions that lead to a value.


class Service(NamedTuple):
    model: str
    tier: str | None
    speed: str | None

    @classmethod
    def of(cls, model: str, tier: str | None, speed: str | None) -> "Service":
        return cls(model, *(None if not x or x in _USUAL else x for x in (tier, speed)))

    def __str__(self) -> str:
        chosen = ", ".join(filter(None, [self.tier, self.speed]))
        return f"{self.model} ({chosen})" if chosen else self.model


class Rates(Struct):
    currency: str
    # By the day from which they hold: each kind of token's price per million.
    prices: dict[Service, dict[date, dict[str, Decimal]]]

    def changes(self) -> list[int]:
        """List the times, in seconds since 1970, at which any rate changes."""
        days = {day for dated in self.prices.values() for day in dated} - {date.min}
        return sorted(map(_seconds, days))

    def price(self, service: Service, time: int, tokens: Tokens) -> tuple[Decimal, list[str]]:
        """Price the tokens that have a rate, and name what has none."""
        dated = self.prices.get(service, {})
        begun = [day for day in dated if day == date.min or _seconds(day) <= time]
        prices = dated[max(begun)] if begun else {}
        used = {kind: count for kind in KINDS if (count := getattr(tokens, kind))}
        amount = sum((prices.get(kind, 0) * count for kind, count in used.items()), Decimal())
        missing = [f"{service} ({kind})" for kind in used if kind not in prices]
        return amount.scaleb(-6), missing if prices or not missing else [str(service)]


def _seconds(day: date) -> int:
    return (day - date(1970, 1, 1)).days * DAY


class _Fault(Exception):
    def __init__(self, path: _Path, problem: str) -> None:
        self.path, self.problem = path, problem


@lru_cache(maxsize=32)
def parse(text: str, name: str = "the rates") -> Rates:
    """Read a rates file. An error gives its `name` and the line."""
    hint = "nothing was changed; docs/cost.md has an example"
    if len(text) > MAX_LENGTH:
        raise Refused(f"{name} is longer than {MAX_LENGTH:,} characters", hint=hint)
    try:
        return _rates(tomllib.loads(text, parse_float=Decimal))
    except _Fault as fault:
        line, problem = _line_of(text, fault.path), fault.problem
    except (ValueError, ArithmeticError, RecursionError) as error:
        place = re.search(r" \(at (?:line (\d+).*|end of document)\)$", str(error))
        line = int(place[1]) if place and place[1] else len(text.rstrip().split("\n"))
        problem = f"this is not valid TOML: {str(error)[: place.start() if place else 200]}"
    raise Refused(f"{name}, line {line}: {problem}", hint=hint)


def _rates(file: dict[str, Any]) -> Rates:
    _require_table((), file, ("currency", "models"))
    currency, models = file.get("currency"), file.get("models")
    if not (isinstance(currency, str) and re.fullmatch(r"[A-Za-z]{3}", currency)):
        raise _Fault(("currency",), 'the file needs a three-letter code, as in currency = "USD"')
    if not (models and isinstance(models, dict)):
        raise _Fault(("models",), 'the file needs a table for each model, as in [models."ID"]')
    rates = Rates(currency.upper(), {})
    for model, table in models.items():
        for path, rate in _tables_of(model, table):
            start, tier, speed = _conditions(path, rate)
            dated = rates.prices.setdefault(Service.of(model, tier, speed), {})
            if start in dated:
                raise _Fault(path, f"{model} already has a rate for this date, tier and speed")
            dated[start] = _prices(path, rate)
    return rates


def _tables_of(model: str, table: Any) -> Iterator[tuple[_Path, dict[str, Any]]]:
    path: _Path = ("models", model)
    _require_table(path, table, (*KINDS, *_CONDITIONS, "variants"))
    variants = table.get("variants", [])
    if not isinstance(variants, list):
        raise _Fault((*path, "variants"), f'write each variant as [[models."{model}".variants]]')
    if not variants or len(table) > 1:
        yield path, table
    for number, variant in enumerate(variants):
        _require_table((*path, "variants", number), variant, (*KINDS, *_CONDITIONS))
        yield (*path, "variants", number), variant


def _require_table(path: _Path, table: Any, keys: tuple[str, ...]) -> None:
    if not isinstance(table, dict):
        raise _Fault(path, f"this must be a table of {', '.join(keys)}")
    for key, value in table.items():
        if key not in keys:
            dotted = len(path) == 2 and isinstance(value, dict)
            advice = "put an id with a dot in quotes" if dotted else f"use {', '.join(keys)}"
            raise _Fault((*path, key), f"{key} is not a known key; {advice}")


def _conditions(path: _Path, rate: dict[str, Any]) -> tuple[date, str | None, str | None]:
    start = rate.get("from", date.min)
    if type(start) is not date:
        raise _Fault((*path, "from"), "from must be a date with no quotes, such as 2026-03-01")
    for key in ("service_tier", "speed"):
        if not isinstance(rate.get(key, ""), str):
            raise _Fault((*path, key), f"{key} must be a name in quotes")
    return start, rate.get("service_tier"), rate.get("speed")


def _prices(path: _Path, rate: dict[str, Any]) -> dict[str, Decimal]:
    prices = {}
    for kind in filter(KINDS.__contains__, rate):
        price = Decimal(rate[kind]) if type(rate[kind]) in (int, Decimal) else Decimal("NaN")
        if not (price.is_finite() and 0 <= price < MAX_PRICE):
            raise _Fault(
                (*path, kind), f"{kind} must be a price with no sign or quotes, as in 1.25"
            )
        if round(price, MAX_DECIMALS) != price:
            raise _Fault((*path, kind), f"{kind} has more than {MAX_DECIMALS} decimals")
        prices[kind] = price
    if missing := [kind for kind in ("input", "output") if kind not in prices]:
        raise _Fault(path, f"the rate for {path[1]} lacks {' and '.join(missing)}")
    return prices


def _line_of(text: str, path: _Path) -> int:
    """Find the line that defines a value, or else 1. tomllib keeps none, so parse beginnings."""
    lines = text.replace("\r\n", "\n").split("\n")

    def is_defined_by(count: int) -> bool:
        for end in range(count, len(lines) + 1):  # On to the end of a value of several lines.
            with suppress(tomllib.TOMLDecodeError):
                return _has(tomllib.loads("\n".join(lines[:end])), path)
        return False

    line = bisect_left(range(len(lines) + 1), True, key=is_defined_by)
    return line if line <= len(lines) else 1


def _has(value: Any, path: _Path) -> bool:
    try:
        for step in path:
            value = value[step]
    except LookupError:
        return False
    return True
