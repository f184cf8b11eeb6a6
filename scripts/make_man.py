"""Writes man/ from the CLI's own help: python scripts/make_man.py"""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

import wind
from wind.cli.app import root

FOLDER = Path(__file__).parents[1] / "man"

ROOT_SECTIONS = {
    "ENVIRONMENT": {
        "WIND_HOME": "Where wind keeps its files; ~/.windstream by default.",
        "WIND_TRACE": "Set to off, nothing is captured from agents started with it.",
        "WIND_DEBUG": "If set, errors come with a traceback.",
        "NO_COLOR": "If set, output has no colour.",
    },
    "EXIT STATUS": {
        "0": "Success.",
        "1": "A failure; the message names its cause and the next step.",
        "2": "A wrong call.",
    },
}


def pages() -> Iterator[tuple[str, str]]:
    top = click.Context(root, info_name="wind")
    commands = _children(top)
    listing = {f"wind-{one.info_name}(1)": one.command.get_short_help_str(200) for one in commands}
    sections = {"COMMANDS": listing, **ROOT_SECTIONS}
    extra = [line for title in sections for line in [f".SH {title}", *_terms(sections[title])]]
    yield "wind.1", _page(top, extra)
    for context in commands:
        extra = [".SH COMMANDS"] if _children(context) else []
        for leaf in _leaves(context):
            extra += [f'.SS "{_escaped(_usage(leaf))}"', *_description(leaf), *_options(leaf)]
        yield f"wind-{context.info_name}.1", _page(context, [*extra, ".SH SEE ALSO", "wind(1)"])


def _children(context: click.Context) -> list[click.Context]:
    group = context.command
    if not isinstance(group, click.Group):
        return []
    found = filter(None, (group.get_command(context, n) for n in group.list_commands(context)))
    return [click.Context(command, context, info_name=command.name) for command in found]


def _leaves(context: click.Context) -> list[click.Context]:
    return [leaf for child in _children(context) for leaf in _leaves(child) or [child]]


def _page(context: click.Context, extra: list[str]) -> str:
    name = context.command_path.replace(" ", "-")
    options = _options(context)
    lines = [
        f'.TH {name.upper()} 1 "" "wind {wind.__version__}" "wind manual"',
        ".SH NAME",
        f"{name} \\- {_escaped(context.command.get_short_help_str(200))}",
        ".SH SYNOPSIS",
        _escaped(_usage(context)),
        ".SH DESCRIPTION",
        *_description(context),
        *([".SH OPTIONS", *options] if options else []),
        *extra,
    ]
    return "\n".join(lines) + "\n"


def _usage(context: click.Context) -> str:
    return " ".join([context.command_path, *context.command.collect_usage_pieces(context)])


def _description(context: click.Context) -> list[str]:
    paragraphs = inspect.cleandoc(context.command.help or "").split("\n\n")
    return ["\n.PP\n".join(map(_escaped, paragraphs))]


def _options(context: click.Context) -> list[str]:
    options = (one for one in context.command.params if isinstance(one, click.Option))
    return _terms(dict(filter(None, (option.get_help_record(context) for option in options))))


def _terms(terms: dict[str, str]) -> list[str]:
    return [f".TP\n\\fB{_escaped(term)}\\fR\n{_escaped(text)}" for term, text in terms.items()]


def _escaped(text: str) -> str:
    flat = " ".join(text.split()).replace("\\", "\\e").replace("-", "\\-").replace("`", "\\(ga")
    return f"\\&{flat}" if flat.startswith((".", "'")) else flat


if __name__ == "__main__":
    for old in FOLDER.glob("*.1"):
        old.unlink()
    for file_name, text in pages():
        (FOLDER / file_name).write_text(text)
