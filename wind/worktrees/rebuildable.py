"""The ignored things that a tool can make again. docs/worktrees.md lists them too."""

from collections.abc import Container

FOLDERS = frozenset(
    """
    node_modules .next .nuxt .svelte-kit .turbo .parcel-cache
    .venv venv __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox htmlcov
    build dist target coverage .gradle _build .build .dart_tool .zig-cache
    """.split()  # noqa: SIM905 (a line for each family of tools)
)
SUFFIXES = (".egg-info", ".pyc", ".DS_Store")


def holds(name: str, tracked_folders: Container[str], *, is_folder: bool = False) -> bool:
    """A folder counts only if git tracks nothing in it: a `build/` of scripts is no output."""
    parts = name.split("/")
    folders = parts if is_folder else parts[:-1]
    return any(part.endswith(SUFFIXES) for part in parts) or any(
        part in FOLDERS and "/".join(parts[: depth + 1]) not in tracked_folders
        for depth, part in enumerate(folders)
    )
