"""Codex's config.toml: what its layers say of hooks, and wind's MCP server in it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from string import Template
from typing import Any

from wind.agents import hook_settings
from wind.agents.hook_settings import Variable
from wind.model.manifest import Checkout
from wind.model.records import Json
from wind.util import formats, locations
from wind.util.errors import WindError

SYSTEM_FOLDER = Path("/etc/codex")
_FEATURE_NAMES = ("codex_hooks", "hooks")  # The later wins.
_VARIABLE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(WIND_TRACE|WIND_HOME|HOME)[ \t]*=[ \t]*"""
    r"""(?:"([^"]*)"|'([^']*)'|(\S*))""",
    re.MULTILINE,
)


SERVERS, NAME = "mcp_servers", "wind"
# Codex gives a server almost no environment but the variables that are named here.
FORWARDED = (
    *("WIND_HOME", "WIND_TRACE", "WIND_TOKEN", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("https_proxy", "http_proxy", "all_proxy", "no_proxy"),
)
_OUR_HEADINGS = re.compile(rf"^\n?\[{SERVERS}\.{NAME}(\.[^\]\n]+)?\]\n", re.MULTILINE)


def config_dir() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def user_path() -> Path:
    return config_dir() / "config.toml"


def load(source: Path | None = None) -> Json:
    import tomllib

    source = source or user_path()
    try:
        return tomllib.loads(formats.read_text(source) or "")
    except tomllib.TOMLDecodeError as error:
        hint = "mend it, then run: wind setup"
        raise WindError(f"{source} is not valid TOML: {error}", hint=hint) from None


def table(settings: Json, *keys: str) -> Json:
    """Return the nested table at `keys`, or an empty one if there is none."""
    for key in keys:
        inner = settings.get(key)
        settings = inner if isinstance(inner, dict) else {}
    return settings


def provider(arguments: list[str]) -> str:
    """Name the model provider that Codex will use when it is run with `arguments`."""
    settings = _load_layer(SYSTEM_FOLDER / "config.toml") | load()
    words = [part for word in arguments for part in word.split("=", int(word.startswith("--")))]
    given: Json = {}
    for option, value in pairwise(words):
        if option in ("-p", "--profile"):
            settings |= _load_layer(config_dir() / f"{value}.config.toml")
        elif option in ("-c", "--config"):
            key, _, text = value.partition("=")
            given[key.strip()] = text.strip(" '\"")
        elif option == "--local-provider":
            given["oss_provider"] = value
    return str(
        (settings | given).get("oss_provider" if "--oss" in words else "model_provider") or "openai"
    )


def layer_problems(worktree: Path | None) -> Iterator[WindError]:
    if culprit := _switched_off_by(worktree):
        yield WindError(f"{culprit} turns hooks off", hint="remove that setting")
    yield from hook_settings.variable_problems(_variables())


def _switched_off_by(worktree: Path | None) -> str | None:
    requirements = SYSTEM_FOLDER / "requirements.toml"
    if _load_layer(requirements).get("allow_managed_hooks_only"):
        return f"allow_managed_hooks_only in {requirements}"
    project = [worktree / ".codex/config.toml"] if worktree and _is_trusted(worktree) else []
    paths = [SYSTEM_FOLDER / "config.toml", user_path(), *project]
    culprit = None
    for path in [*paths, SYSTEM_FOLDER / "managed_config.toml", requirements]:  # The later wins.
        features = table(_load_layer(path), "features")
        for name in filter(features.__contains__, _FEATURE_NAMES):
            culprit = None if features[name] else f"features.{name} in {path}"
    return culprit


def _is_trusted(worktree: Path) -> bool:
    """Tell whether Codex trusts the project, since only then does it read its settings.

    A worktree has its main checkout's trust.
    """
    checkout, settings = Checkout.find(worktree), _load_layer(user_path())
    roots = [worktree, *([checkout.common_dir.parent] if checkout else [])]
    levels = (table(settings, "projects", str(root)).get("trust_level") for root in roots)
    return next(filter(None, levels), None) == "trusted"


def _load_layer(path: Path) -> Json:
    with suppress(WindError, OSError):
        return load(path)
    return {}


def _variables() -> dict[str, Variable]:
    """Read wind's variables from the .env that Codex loads. It holds keys, so read no others."""
    path, text = config_dir() / ".env", None
    with suppress(WindError, OSError):
        text = formats.read_text(path) if path.is_file() else None  # A FIFO would block.
    return {
        name: Variable(Template(double or bare).safe_substitute(os.environ) or single, path)
        for name, double, single, bare in _VARIABLE.findall(text or "")
    }


def register_mcp(*, only_mend: bool) -> bool:
    settings = load()
    present = _mcp_entry(settings)
    if (present is None and only_mend) or (present is not None and not _is_our_mcp(present)):
        return False
    theirs = (present or {}).get("env_vars")
    theirs = theirs if isinstance(theirs, list) else []
    forwarded = [*theirs, *(name for name in FORWARDED if name not in theirs)]
    wanted = {**(present or {}), **hook_settings.mcp_server("codex"), "env_vars": forwarded}
    if wanted == present:
        return False
    _write_mcp(settings, wanted)
    return True


def remove_mcp() -> bool:
    settings = load()
    present = _mcp_entry(settings)
    if present is None or not _is_our_mcp(present):
        return False
    _write_mcp(settings, None)
    return True


def _mcp_entry(settings: Json) -> Any:
    servers = settings.get(SERVERS, {})
    if not isinstance(servers, dict):
        problem = f"{SERVERS} in {user_path()} is not a table"
        raise WindError(problem, hint="mend it, then run: wind setup")
    return servers.get(NAME)


def _is_our_mcp(entry: object) -> bool:
    return isinstance(entry, dict) and locations.OWN_PROGRAM in str(entry.get("args"))


def _write_mcp(settings: Json, entry: Json | None) -> None:
    """Write wind's MCP entry, using the first draft that parses back with no other change."""
    import tomllib

    path = user_path()
    text = formats.read_text(path) or ""
    for draft in (
        _without_mcp(text) if entry is None else _with_mcp(text, entry, _mcp_entry(settings))
    ):
        try:
            after = tomllib.loads(draft)
        except tomllib.TOMLDecodeError:
            continue
        if _mcp_entry(after) == entry and _rest(after) == _rest(settings):
            hook_settings.save_text(path, draft)
            return
    hint = f"write {SERVERS} as [{SERVERS}.NAME] tables, then run: wind setup"
    raise WindError(f"{path} cannot be edited safely", hint=hint)


def _rest(settings: Json) -> str:
    servers = {name: one for name, one in settings.get(SERVERS, {}).items() if name != NAME}
    others = {key: value for key, value in settings.items() if key != SERVERS}
    return repr([others, servers])  # As text, in which one nan equals another.


def _with_mcp(text: str, entry: Json, present: Json | None) -> Iterator[str]:
    import tomlkit

    document: Any = tomlkit.parse(text)
    if present is None:
        table = tomlkit.dumps({SERVERS: {NAME: entry}})
        yield text.removesuffix("\n") + "\n\n" + table if text else table
        inline = tomlkit.inline_table()  # The servers are an inline table, which is closed.
        inline.update(entry)
        document[SERVERS][NAME] = inline
    else:
        for key, value in entry.items():
            if present.get(key) != value:
                document[SERVERS][NAME][key] = value
    yield tomlkit.dumps(document)


def _without_mcp(text: str) -> Iterator[str]:
    import tomlkit

    # Key by key: to tomlkit, the comments above the next table are part of this one.
    document: Any = tomlkit.parse(text)
    _empty(document[SERVERS][NAME])
    yield _OUR_HEADINGS.sub("", tomlkit.dumps(document))
    del document[SERVERS][NAME]
    yield tomlkit.dumps(document)


def _empty(table: Any) -> None:
    from tomlkit.items import Table

    for key in list(table):
        if isinstance(table[key], Table):
            _empty(table[key])
        else:
            del table[key]
