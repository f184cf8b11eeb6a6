"""Secret values that the machine already knows: in .env files and secret-named variables."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_SECRET_NAME = re.compile(r"(?i)(secret|token|password|passwd|_key)$")
_ASSIGNMENT = re.compile(r"""(?m)^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"']+)""")
_SHAPELESS = re.compile(r"(?!claude-)(?=.*\d)(?=.*[A-Za-z])[^/.]{10,}")


def env_files(root: Path) -> Iterator[Path]:
    return (path for path in sorted(root.glob(".env*")) if path.is_file())


def in_env_file(data: bytes) -> Iterator[tuple[str, str]]:
    for name, value in _ASSIGNMENT.findall(data.decode("utf-8-sig", "replace")):
        if _SHAPELESS.fullmatch(value) or (_SECRET_NAME.search(name) and len(value) > 8):
            yield name, value


def in_environment(env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    return ((name, v) for name, v in env.items() if _SECRET_NAME.search(name) and len(v) > 8)
