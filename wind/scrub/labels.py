"""Names a removed secret by its variable or field, so that people can tell what to rotate."""

import re

from wind.scrub import names, values
from wind.scrub.syntax import Pattern

REACH = 240  # Bytes before a secret, in which its name is looked for.
_LONGEST_NAME = 80
_LONGEST_KIND = 40  # In a marker.

_COLOUR = Pattern(rb"(?:\x1b|\\+u001[bB])\[[\d;]*m")
_ESCAPED_BREAK = Pattern(rb"\\+(?:[nrt]|u[0-9a-fA-F]{4})")
_NAME = rb"[A-Za-z_][\w.-]*+"
_NAME_AT_END = Pattern(
    rb"(?:--(%s) |<(%s)>|(?<!\w)(%s)[\"'\]]{0,2} {0,40}(?::=|=>|[:=]))" % (_NAME, _NAME, _NAME)
    + rb""" {0,40}["'`]?(?:(?i:bearer|basic|token) |[a-z][\w+]*://[^\s/:@]*:)?\Z"""
)
_WHOLE_NAME = Pattern(_NAME)
_SEPARATORS = Pattern(rb"[_.-]")


def field_at_end(before: bytes) -> str:
    """Return the name of what is given the value that follows this text, or ""."""
    before = _COLOUR.compiled.sub(b"", before)
    before = _ESCAPED_BREAK.compiled.sub(b"\n", before).replace(b"\\", b"")
    found = _NAME_AT_END.search(before.rpartition(b"\n")[2])
    name = found[found.lastindex or 0] if found else b""
    is_variable = name.isupper() and b"_" in name
    is_header = name.lower().endswith((b"authorization", b"cookie"))
    return name.decode() if is_variable or is_header or names.classify(name).strength else ""


def is_name(name: bytes) -> bool:
    """Tell a name from a piece of a key that happens to stand before a sign."""
    if len(name) > _LONGEST_NAME or not _WHOLE_NAME.fullmatch(name):
        return False
    return not any(map(values.is_noise, _SEPARATORS.compiled.split(name)))


def variable_kind(name: str) -> str:
    """Return what a marker says where a variable's value stood without its name."""
    return "-".join(["env", *re.findall("[a-z0-9]+", name.lower())])[:_LONGEST_KIND]
