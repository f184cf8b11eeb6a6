"""The MCP servers named in opencode's settings, for calls that the plugin did not see."""

import json
import re
from functools import partial
from pathlib import Path

from wind.agents.opencode import settings
from wind.util import formats, locations, log

_NAMES = ("opencode.json", "opencode.jsonc")
_STRING = r'("(?:[^"\\]|\\.)*")'


def configured(directory: str | None) -> set[str]:
    folders = [settings.config_dir()]
    if directory and (checkout := locations.checkout(directory)):
        for place in {Path(directory), Path(checkout[0])}:
            folders += [place, place / ".opencode"]
    reads = [partial(_named_in, folder / name) for folder in folders for name in _NAMES]
    return {name for read in reads for name in log.best_effort("opencode's settings", read) or ()}


def _named_in(path: Path) -> list[str]:
    """Only the keys: the values hold secrets."""
    text = formats.read_text(path) or "{}"
    for not_json in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):  # Comments, then trailing commas.
        text = re.sub(f"{_STRING}|{not_json}", r"\1", text, flags=re.S)
    return list(json.loads(text).get("mcp", {}).keys())
