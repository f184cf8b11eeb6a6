"""Says what each tool writes in its own folder, to tell that from a person's files there.

A path that is missing here costs only disk space, since its file is then kept.
"""

import os
import re
from pathlib import Path

from msgspec import Struct

CACHE_TAG = "CACHEDIR.TAG"

_HASH = r"[0-9a-f]{16,}"
_WEB = r".*\.([cm]?js|json|map|css|wasm)"
_BINARY = rb"\A(?!\xff\xfe|\xfe\xff)[\s\S]*?([\x01-\x06\x0e-\x1a]|\x00{3})"  # UTF-16 is text too.


class Layout(Struct):
    marks: tuple[str, ...]  # One of these files shows that the tool has worked in the folder.
    names: str  # A pattern of the files that it always gives the same name.
    # Patterns of where it chooses the names. Anyone could put a file there, so the tool's must also
    # have a hash in its name, or `content` near its start.
    places: tuple[str, ...] = ()
    content: bytes = _BINARY

    def has(self, folder: Path, name: str) -> bool:
        if not any(re.fullmatch(place, name) for place in self.places):
            return bool(re.fullmatch(self.names, name))
        is_hashed = re.search(_HASH, os.path.basename(name))
        return bool(is_hashed or re.search(self.content, head(folder / name)))


def head(path: Path) -> bytes:
    if path.is_symlink() or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(4096)


def _tagged(names: str, *places: str, content: bytes = _BINARY) -> Layout:
    """Describe a cache that is marked as https://bford.info/cachedir/ says."""
    return Layout((CACHE_TAG,), rf"CACHEDIR\.TAG|\.gitignore|{names}", places, content)


# What is in `node_modules` besides packages.
NODE_MODULES = Layout(
    (),
    r"\.(package-lock\.json|modules\.yaml|yarn-(integrity|state\.yml)|pnpm/lock\.yaml)"
    r"|\.pnpm-workspace-state(-v\d+)?\.json",
    (r"\.(cache|vite)/[^/]+/.*|.*\.tsbuildinfo|(.*/)?\.bin/[^/]+",),
    _BINARY + rb'|\nbasedir=\$\(|\A\{"(program|fileNames|root)":',
)

BY_FOLDER = {
    "target": _tagged(
        r"\.rust(c_info|doc_fingerprint)\.json|([^/]+/){1,2}(CACHEDIR\.TAG|\.cargo-lock)",
        rf"([^/]+/){{1,2}}(deps|examples|build|\.fingerprint)/[^/]+-{_HASH}([./].*)?",
        r"([^/]+/){1,2}(incremental/[^/]+/s-.*|(deps/)?[^/]+\.(rlib|rmeta|a|so|dylib))",
    ),
    ".pytest_cache": _tagged(r"README\.md|v/cache/(lastfailed|nodeids|stepwise)"),
    ".mypy_cache": _tagged(
        r"missing_stubs|[\d.]+/(@plugins_snapshot\.json|cache(\.\d+)?\.db(-wal|-shm)?)",
        r"[\d.]+/.*\.(data|meta|meta_ex)\.(json|ff)",
        content=_BINARY + rb'|"(MypyFile|data_mtime)"',
    ),
    ".ruff_cache": _tagged(r"[\d.]+/\d{10,}"),
    ".tox": _tagged(r"[^/]+/(file\.lock|\.tox-info\.json)"),
    ".next": Layout(
        ("build-manifest.json", "trace", "dev/build-manifest.json"),
        r"(dev/)?(BUILD_ID|trace|package\.json|(build|routes|prerender|images)-manifest\.json)",
        (rf"(dev/)?((server|static|build)/{_WEB}|cache/(webpack|turbopack|swc|fetch-cache)/.+)",),
    ),
    ".parcel-cache": Layout(("data.mdb",), r"(data|lock)\.mdb", (rf"[^/]*{_HASH}[^/]*",)),
    ".gradle": Layout(
        ("buildOutputCleanup",),
        r"file-system\.probe|.*/(gc|cache)\.properties",
        (r"(\d[^/]*|buildOutputCleanup|vcs-1)/.*\.(bin|lock)",),
    ),
    ".dart_tool": Layout(
        ("package_config.json",),
        r"package_(config|graph)(\.json|_subset)|version",
        (rf".*\.(dill|snapshot)|.*/{_HASH}/.*",),
    ),
    ".zig-cache": Layout(("h",), "h/timestamp", (rf"\w+/{_HASH}([./].*)?",)),
    ".build": Layout(
        ("workspace-state.json",),
        r"workspace-state\.json|build\.db|(debug|release)\.yaml|\.lock",
        (
            r"(repositories|artifacts)/[^/]+/.*",
            r"[^/]+/(debug|release)/([^/]+\.(build|product|dSYM)|Modules|ModuleCache|index)/.*",
        ),
    ),
    ".egg-info": Layout(
        ("PKG-INFO",),
        r"PKG-INFO|(not-)?zip-safe|(SOURCES|dependency_links|entry_points|requires|top_level)\.txt",
    ),
    ".hypothesis": Layout(
        ("unicode_data", "constants", "examples"),
        r"\.gitignore",
        (rf"unicode_data/.*\.json\.gz|(constants|examples)(/{_HASH})+",),
    ),
    "htmlcov": Layout(
        ("status.json",),
        r"\.gitignore|status\.json|(coverage_html|style|favicon_32|keybd_\w+)_cb_\w+\.(js|css|png)",
        (r"\w+\.html",),
        rb'<script [^>]*src="coverage_html',
    ),
}
