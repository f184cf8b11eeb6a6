"""`wind mcp` among the servers in Codex's config.toml, whose comments and layout are kept."""

import re
from collections.abc import Iterator
from typing import Any

from wind.agents import hook_settings
from wind.agents.codex import config_file
from wind.model.records import Json
from wind.util import formats, locations
from wind.util.errors import WindError

SERVERS, NAME = "mcp_servers", "wind"
# Codex gives a server almost no environment but the variables that are named here.
FORWARDED = (
    *("WIND_HOME", "WIND_TRACE", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("https_proxy", "http_proxy", "all_proxy", "no_proxy"),
)
_OUR_HEADINGS = re.compile(rf"^\n?\[{SERVERS}\.{NAME}(\.[^\]\n]+)?\]\n", re.MULTILINE)


def register(*, only_mend: bool) -> bool:
    settings = config_file.load()
    present = _entry(settings)
    if (present is None and only_mend) or (present is not None and not _is_ours(present)):
        return False
    theirs = (present or {}).get("env_vars")
    theirs = theirs if isinstance(theirs, list) else []
    forwarded = [*theirs, *(name for name in FORWARDED if name not in theirs)]
    wanted = {**(present or {}), **hook_settings.mcp_server("codex"), "env_vars": forwarded}
    if wanted == present:
        return False
    _write(settings, wanted)
    return True


def remove() -> bool:
    settings = config_file.load()
    present = _entry(settings)
    if present is None or not _is_ours(present):
        return False
    _write(settings, None)
    return True


def _entry(settings: Json) -> Any:
    servers = settings.get(SERVERS, {})
    if not isinstance(servers, dict):
        problem = f"{SERVERS} in {config_file.path()} is not a table"
        raise WindError(problem, hint="mend it, then run: wind setup")
    return servers.get(NAME)


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and locations.OWN_PROGRAM in str(entry.get("args"))


def _write(settings: Json, entry: Json | None) -> None:
    """Saves the first draft that, read back, differs from the file by this entry alone."""
    import tomllib

    path = config_file.path()
    text = formats.read_text(path) or ""
    for draft in _without(text) if entry is None else _with(text, entry, _entry(settings)):
        try:
            after = tomllib.loads(draft)
        except tomllib.TOMLDecodeError:
            continue
        if _entry(after) == entry and _rest(after) == _rest(settings):
            hook_settings.save_text(path, draft)
            return
    hint = f"write {SERVERS} as [{SERVERS}.NAME] tables, then run: wind setup"
    raise WindError(f"{path} cannot be edited safely", hint=hint)


def _rest(settings: Json) -> str:
    servers = {name: one for name, one in settings.get(SERVERS, {}).items() if name != NAME}
    others = {key: value for key, value in settings.items() if key != SERVERS}
    return repr([others, servers])  # As text, in which one nan equals another.


def _with(text: str, entry: Json, present: Json | None) -> Iterator[str]:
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


def _without(text: str) -> Iterator[str]:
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
