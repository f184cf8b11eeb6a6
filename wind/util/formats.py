"""Reads wind's own JSON and TOML files into typed records, naming whatever is wrong."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from wind.util import files
from wind.util.errors import WindError

T = TypeVar("T")


def read_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except UnicodeDecodeError:
        raise WindError(f"{path} is not UTF-8 text", hint="save it as UTF-8") from None


def read_json(path: Path, kind: type[T], *, hint: str, version: int = 1) -> T | None:
    """Read a JSON file as `kind`. Return None if there is no such file."""
    text = read_text(path)
    if text is None:
        return None
    try:
        return _convert(path, msgspec.json.decode(text), kind, version)
    except msgspec.MsgspecError as error:
        raise WindError(f"{path} is broken: {error}", hint=hint) from None


def read_toml(path: Path, kind: type[T], *, hint: str, version: int = 1) -> T | None:
    text = read_text(path)
    if text is None:
        return None
    import tomllib

    try:
        return _convert(path, tomllib.loads(text), kind, version)
    except tomllib.TOMLDecodeError as error:
        raise WindError(f"{path} is not valid TOML: {error}", hint=hint) from None
    except msgspec.ValidationError as error:
        unknown = re.match(
            r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?", str(error)
        )
        if not unknown:
            raise WindError(f"{path}: {str(error).replace('$.', '')}", hint=hint) from None
        import difflib

        key = ".".join(filter(None, [unknown[2], unknown[1]]))
        meant = difflib.get_close_matches(key, list(_keys(kind)), n=1, cutoff=0.5)
        raise WindError(
            f"{path} has an unknown key: {key}",
            hint=f"did you mean {meant[0]}? Otherwise {hint}" if meant else hint,
        ) from None


def write_json(path: Path, record: object) -> None:
    files.write(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def _convert(path: Path, data: Any, kind: type[T], version: int) -> T:
    found = data.get("version") if isinstance(data, dict) else None
    if isinstance(found, int) and found > version:
        raise WindError(f"{path} was written by a newer wind", hint="upgrade wind")
    return msgspec.convert(data, kind)


def _keys(kind: Any) -> list[str]:
    keys = []
    for field in msgspec.structs.fields(kind):
        keys.append(field.name)
        if hasattr(field.type, "__struct_fields__"):
            keys += [f"{field.name}.{inner}" for inner in _keys(field.type)]
    return keys
