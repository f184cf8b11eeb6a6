"""A message that is nothing but a password, as when an agent has asked for one.

The question is not consulted: it belongs to the turn before, which is scrubbed apart.
"""

from collections.abc import Iterator

from wind.scrub.classifier import candidates, doubt, generated
from wind.scrub.rule import Cut, Rule
from wind.scrub.syntax import Pattern

# How the agents' transcripts begin a message, and a chat that is written out as text.
_OPENING = (
    rb'(?:text", ?"text": ?"|"user", ?"content": ?"|"prompt": ?"|<user_query>\\n'
    rb"|\?(?:\n|\\n)+(?i:user|human): )"
)
_VALUE = rb'[^\s"\\]{8,}'
_REPLY = Pattern(
    rb'%s(%s) ?(?:(?:\\n)?"|\\n</user_query>|\n|\\n(?=\\n|\w+: )|\Z)' % (_OPENING, _VALUE)
)
_TOOL_RESULT = Pattern(rb'"(?:tool_result|result|output)"[^\n]*\Z')
_BYTES_TO_A_RESULT = 200
_PREFIXED_ID = Pattern(rb"[a-z]{2,12}_\w+")


def _read(data: bytes, at: int) -> Iterator[Cut]:
    reply = _REPLY.match(data, at)
    if not reply or _TOOL_RESULT.search(data, max(0, at - _BYTES_TO_A_RESULT), at):
        return
    start, value = reply.start(1), reply[1].rstrip(b".,;:)]}>")
    if generated.is_password(reply[1]) or _is_password_of_one_token(value):
        yield Cut(start, start + len(value), "password")


def _is_password_of_one_token(value: bytes) -> bool:
    is_whole = candidates.starting_at(value, 0) == [(0, len(value))]
    return is_whole and not (doubt.may_be_an_id(value) or _PREFIXED_ID.fullmatch(value))


RULES = [Rule(rb'%s%s ?(?:["\n\\]|$)' % (_OPENING, _VALUE), _read)]
