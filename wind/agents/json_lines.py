"""Quick tests that spare a decoder the lines it would fail on, since failing is slow."""


def may_be_record(raw: bytes) -> bool:
    """Whether the line could be a JSON object that has a field."""
    return len(raw) > 5 and (raw[-1] == 125 or raw.rstrip().endswith(b"}"))  # 125 is `}`.


def may_be_mendable(raw: bytes) -> bool:
    """Whether bad Unicode could be all that is wrong with the line."""
    return not raw.isascii() or b"\\u" in raw
