"""`wind attach`, and the offer to attach that `wind up` makes."""

import sys
from pathlib import Path

import click

from wind.agents import registry
from wind.cli import output
from wind.cli.work import names, wording
from wind.model.manifest import Checkout
from wind.util.errors import NotFound, WindError
from wind.worktrees import tmux, worktree
from wind.worktrees.repository import Repository
from wind.worktrees.up import launch
from wind.worktrees.worktree import Worktree


@click.command()
@click.argument("name", required=False, shell_complete=names.worktrees)
def attach(name: str | None) -> None:
    """Join an agent that runs in tmux, from inside tmux or outside.

    Without NAME, it is the first on the board: the one that has waited longest. Outside a
    repository, every repository counts. To leave it running, detach: Ctrl-B, then D.
    """
    tmux.program()
    if name and Checkout.here():
        tree = worktree.require(Repository.here(), name)
        name, pane = tree.name, tmux.latest_pane(tree.git_dir)
    else:
        pane = _first_on_board(name)
    if pane is None:
        start = wording.command("wind", "up", name or "NAME", "--detach")
        where = f"in {name} " if name else ""
        raise NotFound(f"no agent {where}is running in tmux", hint=f"start one with: {start}")
    tmux.attach(pane)


def mind_live_agent(tree: Worktree, *, would_launch: bool) -> None:
    """Say if the worktree has a live agent. Rather than start another, attach or refuse."""
    live = launch.live_agents(tree)
    if not live:
        return
    pid, agent = next(iter(live.items()))
    fact = f"{tree.name} has a live agent already: {registry.get(agent).title}, process {pid}"
    pane, join = tmux.latest_pane(tree.git_dir), wording.command("wind", "attach", tree.name)
    if not would_launch:
        output.say(f"{fact}." + (f" Join it with: {join}" if pane else ""))
        return
    way = f"join it with `{join}`" if pane else "wind cannot attach to it, so go to its terminal"
    refusal = WindError(fact, hint=f"{way}; or add --another to start a second")
    if not (pane and output.confirm(f"{fact}. Attach to it?", without_terminal=refusal)):
        raise refusal
    tmux.attach(pane)
    sys.exit(0)


def _first_on_board(name: str | None) -> tmux.Pane | None:
    from wind.cli.work import ls
    from wind.worktrees import board

    rows = board.rows(Repository.here()) if Checkout.here() else ls.every_repository()
    checkouts = (Checkout.find(Path(row.path)) for row in rows if name in (None, row.name))
    return next(filter(None, (tmux.latest_pane(one.git_dir) for one in checkouts if one)), None)
