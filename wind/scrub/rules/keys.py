"""Private keys: whole, cut short, or with only their start or their end in sight."""

import re
from collections.abc import Iterator

from wind.scrub.names import Name, Strength
from wind.scrub.rule import HARMLESS, Cut, Rule
from wind.scrub.rules.parsing import cut_if_secret, value_at
from wind.scrub.syntax import BASE64, BREAK, QUOTE, Pattern, run_start
from wind.scrub.values import is_random
from wind.scrub.verdict.candidate import Syntax

KIND = "private-key"
_GAP = 240  # Room for a line break and what a viewer puts before the next line.
_REACH = 16384

_LABEL = (
    rb"(?:PRIVATE KEY(?: BLOCK)?|SECRET KEY BLOCK|OpenVPN Static key V1|OpenVPN tls-crypt[\w -]*)"
)
_ARMOUR = Pattern(rb"%s ?-{4,5}|Private-Lines: \d+" % _LABEL)
_END = Pattern(rb"-{4,5} ?END [A-Z0-9 ]{0,30}\Z")
_RUN = Pattern(
    rb"\\++(?:u[0-9a-f]{4}|[nrt])?|%0[AD]|(?P<run>[A-Za-z0-9+/]++=*+|=[A-Za-z0-9+/]{4})|---"
)
_BREAK = Pattern(BREAK)
_NEW_FIELD = Pattern(rb'\\*":|Private-MAC|\[REDACTED')
_AFTER_CODE = Pattern(rb"(?:[a-z]{2}|=) \Z|\w[.(]\Z")
_HEADER = Pattern(rb"DEK-Info|Proc-Type|Comment|Version")
_MARGIN = Pattern(rb"\++|\d{1,7}")
_HEX = Pattern(rb"[0-9a-f]+|[0-9A-F]+")
_LAST_ON_LINE = Pattern(
    rb"""[ \t$]*+(?:[\r\n]|\\++[rn"]|["']|-----|\.\.\.|\xe2\x80\xa6|\\++u2026|\Z)"""
)
# How the DER of PKCS #8, PKCS #1 and SEC 1 keys, and OpenSSH's format, begin in base64.
_FIRST_BYTES = (
    rb"MII[A-Za-z0-9+/]{3}IBA(?:DANBgkqhkiG9w0BAQEFAAS|AK[BC])|MHcCAQEEI|MIGkAgEBBD|MIHcAgEBBEI"
    rb"|MIGHAgEAMBMGByqGSM49|MIGTAgEAMBMGByqGSM49|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE"
)
_XML_FIELD = Pattern(rb"<\w+>([A-Za-z0-9+/]{40,2048}+=*)</")
_JWK_FIELD = Pattern(rb"""["' ](?:d|p|q|dp|dq|qi|k)%s?: ?(?=%s)""" % (QUOTE, QUOTE))


def _read_armour(data: bytes, at: int) -> Iterator[Cut]:
    if not (armour := _ARMOUR.match(data, at)):
        return
    if end := _END.search(data, max(0, at - 44), at):
        yield from _cuts(data, _lines_before(data, end.start()))
    else:
        in_diff = data.rfind(b"+-----BEGIN", max(0, at - 50), at) >= 0
        lines = lines_from(data, armour.end(), hexadecimal=b"OpenVPN" in armour[0])
        yield from _cuts(data, [(a + (in_diff and data[a] == ord("+")), b) for a, b in lines])


def _read_unarmoured(data: bytes, at: int) -> Iterator[Cut]:
    lines = lines_from(data, at)
    yield from _cuts(data, lines)
    if not lines and (run := _RUN.match(data, at)) and run.end() - at > _REACH:
        yield Cut(at, run.end(), HARMLESS)  # Or each later trigger in it would read it to its end.


def _cuts(data: bytes, lines: list[tuple[int, int]]) -> Iterator[Cut]:
    # The start of a key is much the same in all of its type; a line further on tells them apart.
    whole = [line for start, end in lines if len(line := data[start:end].lstrip(b"+")) >= 32]
    secret = b"".join(whole)[:512]
    for start, end in lines:
        yield Cut(start, end, KIND, secret)
    if lines:
        yield Cut(lines[0][0], lines[-1][1], HARMLESS)


def lines_from(data: bytes, at: int, *, hexadecimal: bool = False) -> list[tuple[int, int]]:
    """Find the lines of base64 that follow `at`, whatever stands before and after each."""
    lines: list[tuple[int, int]] = []
    short: list[tuple[int, int]] = []
    last = at
    while (piece := _RUN.search(data, at, last + _GAP)) and not _NEW_FIELD.search(
        data, at, piece.end() + 1 if piece["run"] is None else piece.start()
    ):
        if piece[0] == b"---":
            if data.find(b"END", piece.end(), piece.end() + 6) >= 0:
                return lines + short[-2:]
            break
        piece = _RUN.match(data, piece.start()) or piece
        run, at = piece["run"], piece.end()
        if run and _is_line(run, hexadecimal=hexadecimal):
            lines.append(piece.span())
            last, short = at, []
        elif run and _HEADER.match(data, piece.start()):
            line_break = _BREAK.search(data, at, at + _GAP)
            last = at = line_break.start() if line_break else at
        elif run and (lines or _may_be_first(piece)) and _ends_line(data, run, at):
            short.append(piece.span())
    return lines + [(start, end) for start, end in short[:1] if _is_torn_line(data[start:end])]


def _may_be_first(run: re.Match[bytes]) -> bool:
    """Tell a key's first line, cut short, from the end of a line of code that handles keys."""
    at = run.start()
    return is_random(run[0]) and not _AFTER_CODE.search(run.string, max(0, at - 3), at)


def _ends_line(data: bytes, run: bytes, end: int) -> bool:
    return not _MARGIN.fullmatch(run) and bool(_LAST_ON_LINE.match(data, end))


def _is_line(run: bytes, *, hexadecimal: bool = False) -> bool:
    if len(run) < 32 or (_HEX.fullmatch(run) and not hexadecimal):
        return False
    return is_random(run) or (len(run) >= 60 and b"AAAA" in run)


def _is_torn_line(run: bytes) -> bool:
    return run.endswith(b"=") or (is_random(run) and not _HEX.fullmatch(run))


def _lines_before(data: bytes, end: int) -> list[tuple[int, int]]:
    """Find the lines of a key whose BEGIN is out of sight, as after `tail`."""
    floor = max(0, end - _REACH)
    armour = data.rfind(b"-----", floor, end)
    if armour >= 0 and data.find(b"BEGIN", max(0, armour - 50), armour) >= 0:
        return []
    first = at = end
    while at > max(floor, armour, first - _GAP):
        start = run_start(data, at, BASE64 + b"=", 200)
        if _is_line(data[start:at]):
            first = start
        at = min(start, at - 1)
    return lines_from(data, first) if first < end else []


def _read_jwk(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the private fields of a JSON Web Key, on either side of its type."""
    floor, following = max(0, at - 4096), data.find(b"kty", at + 3, at + 4096)
    start, end = (
        max(floor, data.rfind(b"kty", floor, at)),
        at + 4096 if following < 0 else following,
    )
    for field in _JWK_FIELD.compiled.finditer(data, start, end):
        name = Name(Strength.MAYBE, KIND)
        yield from cut_if_secret(data, value_at(data, field.end()), name, Syntax.QUOTED)


def _read_xml_key(data: bytes, at: int) -> Iterator[Cut]:
    """Cut the private fields of an RSA key, as .NET writes it."""
    if (field := _XML_FIELD.match(data, at)) and is_random(field[1]):
        yield Cut(*field.span(1), KIND)


RULES = [
    Rule(rb"<(?:D?[PQ]|D|InverseQ)>[A-Za-z0-9+/]{20}", _read_xml_key),
    Rule(rb"%s ?----|Private-Lines: \d" % _LABEL, _read_armour),
    Rule(_FIRST_BYTES, _read_unarmoured),
    Rule(rb"kty%s?:" % QUOTE, _read_jwk),
]
