"""Fingerprints of lines of code, which stand in for them in the index and in every query."""

import hashlib
from collections.abc import Iterable

SHORTEST = 6
LONGEST = 1000
BYTES = 7


def of(line: str) -> str | None:
    """Hash a line, ignoring its spacing. Return None if it is too short, too long or scrubbed."""
    bare = "".join(line.split())
    if not SHORTEST <= len(bare) <= LONGEST or "[REDACTED:" in bare:
        return None
    return hashlib.blake2b(bare.encode(errors="replace"), digest_size=BYTES).hexdigest()


def of_removed(line: str) -> str | None:
    return of(f"removed:{line}") if of(line) else None


def packed(fingerprints: Iterable[str]) -> bytes:
    return bytes.fromhex("".join(sorted(fingerprints)))


def unpacked(data: bytes) -> list[str]:
    return data.hex(" ", BYTES).split()
