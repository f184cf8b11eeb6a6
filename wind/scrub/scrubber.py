"""Removes secrets from the files and metadata of one trace."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import re2

from wind.errors import WindError

_RULES = {
    "anthropic-key": r"sk-ant-[\w-]{20,}",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{36,}",
    "aws-access-key": r"AKIA[A-Z0-9]{16}",
    "wind-token": r"wind_[\w-]{43}",
    "password": r"(?:PASSWORD=|://\w+:)([A-Za-z][\w-]{5,})",
}


class Scrubber:
    def __init__(
        self,
        *,
        known: Iterable[str] = (),
        patterns: Iterable[str] = (),
        allowed: Iterable[str] = (),
        cache: Path | None = None,
    ) -> None:
        self._known = set(known) - set(allowed)
        self._rules = [(kind, re2.compile(rule.encode())) for kind, rule in _RULES.items()]
        for pattern in patterns:
            try:
                self._rules.append(("custom", re2.compile(pattern.encode())))
            except re2.error:
                raise WindError(f"bad pattern {pattern!r}", hint="use RE2 syntax") from None
        self._removed: dict[bytes, str] = {}
        self.known_found: set[str] = set()

    @property
    def redactions(self) -> Mapping[str, int]:
        return Counter(self._removed.values())

    def learn(self, blocks: Iterable[bytes]) -> None:
        for _ in blocks:
            pass

    def blocks(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        return map(self._scrub, blocks)

    def text(self, text: str) -> str:
        return self._scrub(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def _scrub(self, block: bytes) -> bytes:
        self.known_found |= {value for value in self._known if value.encode() in block}
        found = {m[rule.groups]: kind for kind, rule in self._rules for m in rule.finditer(block)}
        found |= {v.encode(): "known-value" for v in self._known if v.encode() in block}
        for value, kind in found.items():
            self._removed[value] = kind
            block = block.replace(value, f"[REDACTED:{kind}]".encode())
        return block
