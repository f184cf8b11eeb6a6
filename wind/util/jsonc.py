"""JSON with comments: reading it, and changing its value with every comment kept."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\n]*|/\*.*?(?:\*/|\Z))', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_INDENT = "  "
_GONE = object()


class _Member(NamedTuple):
    """An object's key and value, or a list's item, with its offsets in the text."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def comments(text: str) -> list[str]:
    return [found[1] for found in _STRING_OR_COMMENT.finditer(text) if found[1]]


def without_comments(text: str) -> str:
    """Replace comments with spaces, so that offsets and line numbers stay true."""

    def blanked(found: re.Match[str]) -> str:
        is_whole = found[1] and (found[1].startswith("//") or found[1][2:].endswith("*/"))
        return re.sub(r"[^\n]", " ", found[1]) if is_whole else found[0]

    return _STRING_OR_COMMENT.sub(blanked, text)


def with_value(text: str, value: Any) -> str:
    """Rewrite only the parts of `text` that differ from `value`."""
    document = _Document(text)
    if not document.plain.strip():
        return f"{text.rstrip()}\n{_dumps(value, 0)}\n"
    whole = document.member_at(0, has_key=False)
    return text[: whole.start] + document.rewritten(whole, value, 0) + text[whole.end :]


class _Document:
    def __init__(self, text: str) -> None:
        self.text, self.plain = text, without_comments(text)

    def member_at(self, offset: int, *, has_key: bool) -> _Member:
        decode = json.JSONDecoder().raw_decode
        start = self._next_token(offset)
        key, after_key = decode(self.plain, start) if has_key else (None, start)
        value_start = self._next_token(after_key)
        value, end = decode(self.plain, value_start)
        return _Member(key, value, start, value_start, end)

    def rewritten(self, old: _Member, value: Any, depth: int) -> str:
        if old.value == value:
            return self.text[old.start : old.end]
        key = self.text[old.start : old.value_start]
        if type(old.value) is type(value) and isinstance(value, dict | list):
            return key + self._container(old, value, depth)
        return key + self._comments_in(old.value_start, old.end).lstrip() + _dumps(value, depth)

    def _container(self, old: _Member, value: dict[str, Any] | list[Any], depth: int) -> str:
        members = list(self._members(old))
        values, added = _paired(members, value, depth + 1)
        commas_left = sum(one is not _GONE for one in values) + len(added) - 1
        written, offset = self.text[old.value_start], old.value_start + 1
        for member, new in zip(members, values, strict=True):
            if new is _GONE:
                written += self._comments_in(offset, member.end)
            else:
                written += self._gap(offset, member.start) + self.rewritten(member, new, depth + 1)
                written += "," * (commas_left > 0)
                commas_left -= 1
            offset = member.end
        written += self._gap(offset, old.end - 1)
        if added:
            lines = ",".join(f"\n{_INDENT * (depth + 1)}{one}" for one in added)
            written = f"{written.rstrip()}{lines}\n{_INDENT * depth}"
        return written + self.text[old.end - 1]

    def _members(self, container: _Member) -> Iterator[_Member]:
        offset = container.value_start + 1
        while self._next_token(offset) < container.end - 1:
            member = self.member_at(offset, has_key=isinstance(container.value, dict))
            yield member
            offset = member.end

    def _next_token(self, offset: int) -> int:
        between = _BETWEEN.match(self.plain, offset)
        return between.end() if between else offset

    def _gap(self, start: int, end: int) -> str:
        """Give the space and the comments between two members, without their comma."""
        comma = self.plain.find(",", start, end)
        if comma < 0:
            return self.text[start:end]
        return self.text[start:comma] + self.text[comma + 1 : end]

    def _comments_in(self, start: int, end: int) -> str:
        return "".join(f" {comment}\n" for comment in comments(self.text[start:end]))


def _paired(
    members: list[_Member], value: dict[str, Any] | list[Any], depth: int
) -> tuple[list[Any], list[str]]:
    """Give each member's new value, or `_GONE`, and the text of the members to add."""
    if isinstance(value, dict):
        keys = {member.key for member in members}
        added = [
            f"{_dumps(key, 0)}: {_dumps(value[key], depth)}" for key in value if key not in keys
        ]
        return [value.get(str(member.key), _GONE) for member in members], added
    rest = list(value)
    values = [rest.pop(0) if rest[:1] == [member.value] else _GONE for member in members]
    return values, [_dumps(item, depth) for item in rest]


def _dumps(value: Any, depth: int) -> str:
    return json.dumps(value, indent=_INDENT, ensure_ascii=False).replace(
        "\n", "\n" + _INDENT * depth
    )
