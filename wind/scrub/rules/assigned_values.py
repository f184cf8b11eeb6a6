"""Judges the value right after an assignment's sign, by the syntax that it seems written in."""

import re
from typing import NamedTuple

from wind.scrub.names import Name, Strength
from wind.scrub.rule import Cut
from wind.scrub.rules import continued
from wind.scrub.rules.parsing import (
    Named,
    Value,
    bare_at,
    cut_if_secret,
    ends_line,
    value_at,
)
from wind.scrub.syntax import (
    Pattern,
    run_start,
)
from wind.scrub.values import is_random
from wind.scrub.verdict.candidate import Syntax
from wind.scrub.verdict.passphrase import is_chosen_words

_NUMBER_END = Pattern(rb" ?[,}\]]|[\r\n]|\\+[rn]")
_SCHEME = Pattern(rb"(?i:bearer|basic|token) +")
_NEXT_VARIABLE = Pattern(rb"[&;][A-Z_]{3,}=")


class Assignment(NamedTuple):
    data: bytes
    named: Named
    link: re.Match[bytes]  # From the name to the value: its closing quote, spaces and the sign.
    at: int  # Where the value starts.

    @property
    def sign(self) -> bytes:
        return self.link["sign"]

    @property
    def quote(self) -> bytes:
        """The one that closes the name, if any."""
        return self.link["quote"] or b""

    @property
    def before_name(self) -> bytes:
        return self.data[self.named.start - 1 : self.named.start]

    @property
    def is_tight(self) -> bool:
        """Whether it has no spaces: name=value."""
        return self.sign in (b"=", b":-") and not self.link["before"] and not self.link["after"]

    @property
    def is_env(self) -> bool:
        """Whether it is written as a shell or an env file would: NAME=value."""
        return self.is_tight and self.named.text.isupper() and not self.quote

    def cut_if_secret(self, value: Value | None, syntax: Syntax) -> list[Cut]:
        return list(cut_if_secret(self.data, value, self.named.name, syntax))


# A step gives the cuts for one form of assignment, and None for any other form.
Cuts = list[Cut] | None


def value_beside(it: Assignment) -> Cuts:
    """Cut one value right after the sign, or after `Bearer`."""
    if scheme := _SCHEME.match(it.data, it.at):
        it = it._replace(at=scheme.end())
    if not (value := value_at(it.data, it.at)):
        return []
    if it.named.name.strength is Strength.FAINT and it.is_env:
        it = it._replace(named=it.named._replace(name=Name(Strength.MAYBE, it.named.name.kind)))
    for step in VALUE_STEPS:
        if (cuts := step(it, value)) is not None:
            return cuts
    return []


def command_substitution(it: Assignment, value: Value) -> Cuts:
    """Keep a shell variable's value in backquotes, which is a command that the shell runs."""
    return [] if value.quoted and it.data[value.start - 1] == ord("`") and it.is_env else None


def quoted_value(it: Assignment, value: Value) -> Cuts:
    if not value.quoted:
        return None
    cuts = it.cut_if_secret(value, Syntax.ENV if it.is_env else Syntax.QUOTED)
    return cuts and [*cuts, *continued.strings(it.data, value.after, it.named.name)]


def json_number(it: Assignment, value: Value) -> Cuts:
    """Cut the number in `"pin": 4821`, with quotes around its marker."""
    if not it.quote.endswith(b'"') or not it.data[value.start : value.end].isdigit():
        return None
    if not _NUMBER_END.match(it.data, value.end) or it.named.text == b"pass":
        return []
    return [cut._replace(quote=it.quote) for cut in it.cut_if_secret(value, Syntax.QUOTED)]


def generated_value_with_ampersand(it: Assignment, value: Value) -> Cuts:
    """Cut a generated value in an env file past an `&`, which only seems to start a setting."""
    data = it.data
    if not data.startswith(b"&", value.end) or not it.is_env or it.before_name in (b"&", b";"):
        return None
    whole = bare_at(data, value.start, _NEXT_VARIABLE)
    sure = whole and ends_line(data, whole.end) and is_random(data[whole.start : whole.end])
    return it.cut_if_secret(whole, Syntax.ENV) if sure else None


def unquoted_phrase(it: Assignment, value: Value) -> Cuts:
    """Cut a password of unquoted words that fill the line."""
    phrase = continued.phrase_at(it.data, it.at) if it.named.name.kind == "password" else None
    if not phrase:
        return None
    words = it.data[phrase.start : phrase.end]
    sure = words.count(b" ") >= 3 or b"phrase" in it.named.text.lower() or is_chosen_words(words)
    return it.cut_if_secret(phrase, Syntax.QUOTED) if sure else None


def variable_or_flag(it: Assignment, value: Value) -> Cuts:
    """Cut X in `NAME=X`, `--name=X`, or `;Name=X` in a connection string."""
    if not it.is_tight:
        return None
    variable = it.is_env and not it.data.startswith((b",", b")"), value.end)
    sure = variable or it.named.text.startswith(b"-") or it.before_name == b";"
    return it.cut_if_secret(value, Syntax.ENV) if sure else None


def entry_or_declaration(it: Assignment, value: Value) -> Cuts:
    """Judge X as code in `"name": X` or `name: str = X`."""
    in_code = it.quote.endswith((b'"', b"'")) or len(it.sign) > 3
    return it.cut_if_secret(value, Syntax.CODE) if in_code else None


def value_within_a_line(it: Assignment, value: Value) -> Cuts:
    if ends_line(it.data, value.end):
        return None
    follower = it.data[value.end : value.end + 1]
    if it.is_tight and follower in b" &" and it.before_name != b"(":
        return it.cut_if_secret(value, Syntax.CONFIG)  # A form's body, or a line of a log.
    return it.cut_if_secret(
        value, Syntax.SAID if it.sign == b":" and follower in b" ." else Syntax.CODE
    )


def yaml_entry(it: Assignment, value: Value) -> Cuts:
    if it.sign != b":":
        return None
    return it.cut_if_secret(value, Syntax.CONFIG if it.link["after"] else Syntax.SAID)


def statement(it: Assignment, value: Value) -> Cuts:
    """Judge the value as code if the name is indented, an attribute or a `$variable`."""
    indented = run_start(it.data, it.named.start, b" ", 2) == it.named.start - 2
    attribute = not it.is_tight and b"." in it.named.text
    in_code = indented or attribute or it.before_name in (b"$", b">", b"(")
    return it.cut_if_secret(value, Syntax.CODE) if in_code else None


def line_of_a_settings_file(it: Assignment, value: Value) -> Cuts:
    return it.cut_if_secret(value, Syntax.CONFIG)


VALUE_STEPS = (
    command_substitution,
    quoted_value,
    json_number,
    generated_value_with_ampersand,
    unquoted_phrase,
    variable_or_flag,
    entry_or_declaration,
    value_within_a_line,
    yaml_entry,
    statement,
    line_of_a_settings_file,
)
