"""JSON for hooks. Importing `json` would double a hook's time, so this uses its C module."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _ScannerSettings:
    strict = False
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: bytes) -> "Any":
    from _json import make_scanner

    scan = make_scanner(_ScannerSettings)  # type: ignore[arg-type]
    text = data.decode(errors="replace").removeprefix("\ufeff").lstrip()  # utf-8-sig is an import.
    try:
        return scan(text, 0)[0]
    except (StopIteration, SystemError):  # The scanner looks for its error class in `json`.
        raise ValueError("not valid JSON") from None


def dumps(record: "dict[str, Any]") -> bytes:
    """Encode the strings, numbers and booleans of a flat record, and leave the rest out."""
    from _json import encode_basestring_ascii as quote

    fields = [
        f"{quote(key)}:{quote(value) if isinstance(value, str) else str(value).lower()}"
        for key, value in record.items()
        if type(value) in (str, int, float, bool)
    ]
    return ("{" + ",".join(fields) + "}").encode()
