"""Says which paths each tool writes in its own folder, to tell them from a person's files there.

A path that is missing here costs only disk space, since its file is then kept.
"""

import re

from msgspec import Struct

CACHE_TAG = "CACHEDIR.TAG"

_HASH = r"[0-9a-f]{16,}"
_WEB = r".*\.([cm]?js|json|map|css|html|d\.ts|rsc|meta|body|wasm|woff2?|svg|png|jpg|webp|ico)"
_BESIDE_TAG = r"CACHEDIR\.TAG|\.gitignore"


class Layout(Struct):
    marks: tuple[str, ...]  # One of these files shows that the tool has worked in the folder.
    paths: tuple[str, ...]  # Patterns of what it writes there.

    def has(self, name: str) -> bool:
        return any(re.fullmatch(path, name) for path in self.paths)


def _tagged(*paths: str) -> Layout:
    """Describe a cache that is marked as https://bford.info/cachedir/ says."""
    return Layout((CACHE_TAG,), (_BESIDE_TAG, *paths))


BY_FOLDER = {
    "target": _tagged(
        r"\.rust(c_info|doc_fingerprint)\.json",
        rf"([^/]+/){{1,2}}(deps|examples|build|\.fingerprint)/[^/]+-{_HASH}([./].*)?",
        r"([^/]+/){1,2}incremental/[^/]+/s-.*",
        r"([^/]+/){1,2}(CACHEDIR\.TAG|\.cargo-lock|(deps/)?[^/]+\.(d|rlib|rmeta|a|so|dylib))",
        rf"doc/{_WEB}",
    ),
    ".pytest_cache": _tagged(r"README\.md|v/cache/(lastfailed|nodeids|stepwise)"),
    ".mypy_cache": _tagged(
        r"missing_stubs",
        r"\d+\.\d+/(.*\.(data|meta|meta_ex)\.(json|ff)|@\w+\.json|cache(\.\d+)?\.db(-wal|-shm)?)",
    ),
    ".ruff_cache": _tagged(r"[\d.]+/\d+"),
    ".tox": _tagged(r"[^/]+/(file\.lock|\.tox-info\.json|log/\d+-[^/]+\.log)"),
    ".next": Layout(
        ("build-manifest.json", "trace", "dev/build-manifest.json"),
        (
            r"(dev/)?(BUILD_ID|trace|package\.json|[\w-]+-(manifest|marker|files)\.js(on)?)",
            r"[\w-]+\.js\.nft\.json",
            rf"(dev/)?((server|static|build|diagnostics)/{_WEB}|types/.*\.(ts|json))",
            rf"(dev/)?cache/(\.\w+info|(webpack|turbopack|swc|images)/.+/.+|fetch-cache/{_HASH})",
            r"standalone/(\.next|node_modules)/.*",
        ),
    ),
    ".nuxt": Layout(
        ("nuxt.d.ts",),
        (r"[\w.]+\.d\.ts|(tsconfig[\w.]*|nuxt)\.json", rf"(dist|dev|types|manifest|schema)/{_WEB}"),
    ),
    ".svelte-kit": Layout(
        ("ambient.d.ts",),
        (r"(non-)?ambient\.d\.ts|tsconfig\.json", rf"(generated|output|types)/{_WEB}"),
    ),
    ".parcel-cache": Layout(("data.mdb",), (rf"(data|lock)\.mdb|[^/]*{_HASH}[^/]*",)),
    ".gradle": Layout(
        ("buildOutputCleanup",),
        (r"file-system\.probe|(\d[^/]*|buildOutputCleanup|vcs-1)/.*\.(bin|lock|properties)",),
    ),
    ".dart_tool": Layout(
        ("package_config.json",),
        (rf"package_(config|graph)(\.json|_subset)|version|.*\.(dill|snapshot)|.*/{_HASH}/.*",),
    ),
    ".zig-cache": Layout(("h",), (rf"h/timestamp|\w+/{_HASH}([./].*)?",)),
    ".build": Layout(
        ("workspace-state.json",),
        (
            r"workspace-state\.json|build\.db|(debug|release)\.yaml|\.lock",
            r"(checkouts|repositories|artifacts)/[^/]+/.*",
            r"[^/]+/(debug|release)/([^/]+\.(build|product|dSYM)|Modules|ModuleCache|index)/.*",
        ),
    ),
    ".egg-info": Layout(
        ("PKG-INFO",),
        (
            r"PKG-INFO|(not-)?zip-safe",
            r"(SOURCES|dependency_links|entry_points|requires|top_level)\.txt",
        ),
    ),
    ".hypothesis": Layout(
        ("unicode_data", "constants", "examples"),
        (rf"\.gitignore|unicode_data/.*\.json\.gz|(constants|examples)(/{_HASH})+",),
    ),
    "htmlcov": Layout(
        ("status.json",),
        (
            r"\.gitignore|status\.json|(\w+_)?(index|py)\.html",
            r"(coverage_html|style|favicon_32|keybd_\w+?)(_cb_\w+)?\.(js|css|png)",
        ),
    ),
}
