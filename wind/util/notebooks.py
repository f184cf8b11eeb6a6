"""Reads the code and prose out of a Jupyter notebook, which keeps them as JSON strings."""

import json


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def source_lines(notebook: str) -> list[str] | None:
    """List the lines of every cell, without outputs. Return None if the text is no notebook."""
    try:
        cells = json.loads(notebook.removeprefix("\ufeff"))["cells"]
        return [line for cell in cells for line in _lines(cell["source"])]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def decoded(line: str) -> list[str]:
    """List the source lines that one line of a notebook's JSON holds, or else the line itself."""
    item = line.strip().removesuffix(",").removeprefix('"source":')
    try:
        return _lines(json.loads(item))
    except (ValueError, TypeError, RecursionError):
        return [line]


def _lines(source: str | list[str]) -> list[str]:
    return "".join(source).removesuffix("\n").split("\n")
