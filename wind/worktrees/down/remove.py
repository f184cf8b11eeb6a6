"""Removing a worktree: its traces first, then the folder, then the branch if that is safe."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import Struct

from wind.agents import registry
from wind.capture import activity, flush, problems, recordings, spool, sweep, workers
from wind.capture.recordings import Recording
from wind.util import locations
from wind.util.errors import WindError
from wind.worktrees import branches, merged, remote, worktree
from wind.worktrees.down import commits, deletion, rescue, risks
from wind.worktrees.down.risks import Risks
from wind.worktrees.merged import Standing
from wind.worktrees.repository import HEADS, Repository, short
from wind.worktrees.up import launch
from wind.worktrees.worktree import Head, Worktree


class Examined(Struct):
    tree: Worktree
    head: Head
    standing: Standing
    risks: Risks
    recordings: list[Recording]
    inventory: deletion.Inventory  # Its files, as they were before `risks` was worked out.

    @property
    def traces(self) -> list[str]:
        return [recording.trace_id for recording in self.recordings]


class Branch(Struct):
    name: str
    commit: str
    deleted: bool
    why: str


class Removed(Struct):
    branches: list[Branch]
    leftovers: list[Path]  # Renamed folders of which some file resisted. They hold nothing unsaved.


def refresh(repository: Repository, trees: list[Worktree]) -> str | None:
    """Fetch the branches on which a merge may have happened. Return why that failed, if it did."""
    heads = worktree.heads(repository)
    names = set()
    for head in (heads.get(tree.root, Head()) for tree in trees):
        standing = merged.standing(repository, head.commit, head.branch)
        if standing.ahead and not standing.merged_into:  # No other answer can change.
            refs = [*merged.targets(repository, head.branch), head.branch or ""]
            names |= {short(ref.removeprefix(repository.tracking(""))) for ref in refs if ref}
    return remote.refresh(repository, names).failure if names else None


def finished(repository: Repository) -> list[Worktree]:
    """List the worktrees that wind made and that are merged, or whose folder is gone."""
    heads = worktree.heads(repository)

    def is_merged(tree: Worktree) -> bool:
        head = heads.get(tree.root, Head())
        return bool(merged.standing(repository, head.commit, head.branch).merged_into)

    return [tree for tree in worktree.made(repository) if tree.missing or is_merged(tree)]


def examine(repository: Repository, tree: Worktree) -> Examined:
    """Work out what removing a worktree would lose, and capture its ended conversations.

    They are captured now, while the worktree can still say what is secret.
    """
    risks.require_removable(repository, tree)
    manifest = tree.checkout.manifest()
    every_recording = list(recordings.find())
    ours = activity.recordings_of(manifest.id, tree.root, every_recording) if manifest else []
    ours += activity.recordings_in(tree.root, every_recording)
    ours = list({recording.folder: recording for recording in ours}.values())
    sweep.capture_ended(ours)
    traces = [recording.trace_id for recording in ours]

    deletion.require_deletable(tree.git_dir)
    inventory = {} if tree.missing else deletion.require_deletable(tree.root)
    repository.reread()
    head = worktree.heads(repository).get(tree.root)
    if head is None:
        raise WindError(f"git no longer knows of {tree.root}", hint="see: git worktree list")
    standing = merged.standing(repository, head.commit, head.branch)
    found = risks.assess(repository, tree, head, standing)
    found.agents = _agents(tree, ours)
    found.uncaptured = [
        one.problem
        for one in problems.current()
        if one.stage == "capture" and one.trace_id in traces
    ]
    return Examined(tree, head, standing, found, ours, inventory)


def spool_note(tree: Worktree, text: str) -> str:
    """Put a note on the worktree's session in the spool, and return the note's id."""
    from wind.capture import notes

    manifest = tree.checkout.manifest()
    if manifest is None:
        raise WindError(
            f"{tree.name} is not connected, so it has no session to keep a note with",
            hint="leave -m out, or first run `wind connect` there",
        )
    return notes.spool(manifest, None if tree.missing else tree.root, text)


def save(repository: Repository, examined: Examined) -> rescue.Saved:
    return rescue.save(repository, examined.tree, examined.head, examined.risks)


def remove(repository: Repository, examined: Examined) -> Removed:
    """Remove a worktree, and its branch if that is safe. `save` must have been called."""
    tree = examined.tree
    os.environ["WIND_HOME"] = locations.home()  # It may be relative to the directory we now leave.
    os.chdir(repository.root)
    root, trash = None if tree.missing else tree.root, repository.common_dir / "wind"
    with repository.locked():
        _require_same_head(repository, examined)
        detached = deletion.detach(root, examined.inventory, tree.git_dir, trash)
        repository.reread()
        names = dict.fromkeys(filter(None, [examined.head.branch, tree.name]))
        settled = [
            _delete_branch_if_safe(repository, name)
            for name in names
            if HEADS + name in repository.refs
        ]
    return Removed(settled, [folder for folder in detached if not deletion.delete(folder)])


def _require_same_head(repository: Repository, examined: Examined) -> None:
    if worktree.heads(repository).get(examined.tree.root) != examined.head:
        raise WindError(
            f"{examined.tree.name} got a commit while wind was looking, so it was not removed",
            hint="try again",
        )


def deliver(ids: list[str]) -> None:
    """Wait briefly for the traces, notes and outcomes to be delivered.

    A slow stream gets the rest in the background.
    """
    deadline = time.monotonic() + flush.EXIT_TIMEOUT_SECONDS
    if undelivered(ids):
        workers.wait(flush.EXIT_TIMEOUT_SECONDS)  # One may be sending them now.
    if undelivered(ids):
        with suppress(subprocess.TimeoutExpired):
            workers.start().wait(max(deadline - time.monotonic(), 0))


def undelivered(ids: list[str]) -> set[str]:
    return spool.waiting() & set(ids)


def _delete_branch_if_safe(repository: Repository, name: str) -> Branch:
    tip, branch_record = repository.refs[HEADS + name], branches.record_of(repository, name)
    if branch_record is None:
        return Branch(name, tip, False, "wind did not make it")
    if name == repository.default_branch:
        return Branch(name, tip, False, "it is the default branch")
    standing = merged.standing(repository, tip, name)
    elsewhere = ("--not", f"--exclude={name}", "--branches", "--tags", "--remotes")
    unused = not standing.ahead or (
        tip == branch_record.start and not branch_record.brought_commits
    )
    if standing.merged_into:
        why = f"it is merged into {standing.merged_into}"
    elif unused and not commits.count(repository.common_dir, tip, *elsewhere):
        why = "it has no commit of its own"
    else:
        return Branch(name, tip, False, "it is not merged")
    if branches.delete(repository, name, tip):
        return Branch(name, tip, True, why)
    return Branch(name, tip, False, "it is in use elsewhere")


def _agents(tree: Worktree, ours: list[Recording]) -> list[tuple[str, int]]:
    found = {one.pid: one.agent for one in launch.running(tree)}
    for recording in ours:
        with suppress(WindError):  # A broken recording is named among the uncaptured.
            found |= {run.pid: recording.agent_name for run in activity.live_runs(recording)}
    return [(agent, pid) for pid, agent in (found or _agents_running_in(tree.root)).items()]


def _agents_running_in(root: Path) -> dict[int, str]:
    """Find the agents running under `root`, by pid. Some were started by hand, with hooks off."""
    programs = {agent.program: agent.name for agent in registry.every()}
    found = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(root):
                names = [process.name(), *map(os.path.basename, process.cmdline()[:2])]
                for name in programs.keys() & names:
                    found[process.pid] = programs[name]
    return found
