"""`wind shell-init`, and what its scripts call: completion, and the hidden `wind cd`."""

import os
import sys
from collections.abc import Iterator

import click

from wind.cli import output
from wind.cli.work import names, wording
from wind.util import paths
from wind.util.errors import WindError
from wind.worktrees import worktree
from wind.worktrees.repository import Repository

SHELLS = ("bash", "zsh", "fish")
_WANTS_FILES = 3  # The exit status on which the scripts complete file names themselves.


@click.command("shell-init")
@click.argument("shell", required=False, type=click.Choice(SHELLS))
@click.option("--complete", "line", hidden=True)
@click.pass_context
def shell_init(context: click.Context, shell: str | None, line: str | None) -> None:
    """Print the shell code for completion and `wind cd NAME`.

    In ~/.bashrc, and likewise for zsh: eval "$(wind shell-init bash)"

    In ~/.config/fish/config.fish: wind shell-init fish | source

    `wind cd NAME` then takes you to a worktree and sets WIND_PORT, and `wind cd` takes you back to
    the main checkout.
    """
    if line is not None:
        for value, meaning in _completions(context.find_root().command, line):
            if value.isprintable():
                click.echo(f"{value}\t{output.one_line(meaning)}".rstrip("\t"))
        return
    shell = shell or os.path.basename(os.environ.get("SHELL", ""))
    if shell not in SHELLS:
        raise click.UsageError(f"Name your shell: {', '.join(SHELLS)}.")
    click.echo(paths.template(f"shell/wind.{shell}").read_text(), nl=False)


@click.command(hidden=True)
@click.argument("name", required=False, shell_complete=names.worktrees)
@click.option("--with-port", is_flag=True, hidden=True)
def cd(name: str | None, with_port: bool) -> None:
    """Go to a worktree, or without NAME to the main checkout."""
    repository = Repository.here()
    tree = None if name is None else worktree.require(repository, name)
    if tree and tree.missing:
        raise WindError(
            f"the folder of {tree.name} is gone",
            hint=f"restore it: {wording.command('wind', 'up', '--no-launch', tree.name)}",
        )
    port = tree.record.port if tree and tree.record else None
    prefix = f"{port or ''}:" if with_port else ""
    click.echo(prefix.encode() + bytes(tree.root if tree else repository.root))
    if sys.stdout.isatty():
        output.problem(
            "warning", "only your shell can change its directory", "see: wind shell-init --help"
        )


def _completions(root: click.Command, line: str) -> Iterator[tuple[str, str]]:
    """Yield completions for the line up to the cursor. click's own scripts would not quote them."""
    from click.shell_completion import ShellComplete, split_arg_string

    # A NUL is appended so that an empty last word survives the split.
    *before, typed = split_arg_string(line + "\0")
    arguments, typed = before[1:], typed.removesuffix("\0")
    if "--" in arguments:
        sys.exit(_WANTS_FILES)
    option = typed[: typed.find("=") + 1] if typed.startswith("--") else ""
    for item in ShellComplete(root, {}, "wind", "").get_completions(arguments, typed):
        if item.type != "plain":
            sys.exit(_WANTS_FILES)
        yield option + item.value, item.help or ""
    if not arguments and "cd".startswith(typed):
        yield "cd", cd.get_short_help_str()
