"""`wind down` and `wind prune`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

import click

from wind.cli import output
from wind.cli.output import plural
from wind.cli.upkeep import flush
from wind.cli.work import names, wording
from wind.model.records import Outcome
from wind.util.errors import WindError
from wind.worktrees import worktree
from wind.worktrees.repository import Repository
from wind.worktrees.worktree import Worktree

if TYPE_CHECKING:
    from wind.worktrees.down.outcomes import Verdict
    from wind.worktrees.down.remove import Examined
    from wind.worktrees.down.rescue import Saved

BUSY_SECONDS = 2


@click.command()
@click.argument("name", required=False, shell_complete=names.worktrees)
@click.option("-m", "--message", "note", metavar="NOTE", help="Keep this note with the session.")
@click.option("-f", "--force", is_flag=True, help="Save what would be lost, and then remove it.")
@click.option(
    "--outcome",
    type=click.Choice(get_args(Outcome)),
    help="What became of the work, where the branch does not show it.",
)
def down(name: str | None, note: str | None, force: bool, outcome: Outcome | None) -> None:
    """Remove a worktree, and its branch if that is merged.

    Without NAME, the one you are in. Its traces are secured first. If anything would be lost, wind
    names it and removes nothing. Its session is marked as merged or abandoned, or stays open if the
    branch was pushed.
    """
    from wind.worktrees.down import outcomes, remove

    if note is not None and not note.strip():
        raise click.UsageError("The note is empty; write one, or leave -m out.")
    repository = Repository.here()
    tree = worktree.here(repository) if name is None else worktree.require(repository, name)
    if tree is None:
        raise WindError("you are in no worktree", hint="name one; `wind ls` lists them")
    worktree.require_record(tree)
    _refresh(repository, [tree])
    options = [*(["-m", note] if note else []), *(["--outcome", outcome] if outcome else [])]

    def examine() -> "Examined":
        examined = remove.examine(repository, tree)
        if examined.risks and not force:
            again = wording.command("wind", "down", "--force", tree.name, *options)
            raise WindError(
                f"{tree.name} was not removed, because it has:{_listed(examined)}",
                hint=f"see to these, or have wind save the work first:\n       {again}",
            )
        return examined

    with repository.working_on(tree.name, BUSY_SECONDS):
        examined = examine()
        verdict = outcomes.judge(repository, examined, outcome, has_note=bool(note))
        is_abandoned = verdict and verdict.sessions and verdict.outcome == "abandoned"
        if asks := bool(is_abandoned and not note and _can_ask()):
            note = _ask_why(tree.name)
        notes = [remove.spool_note(tree, note)] if note else []
        if asks or examined.risks.agents:  # More may have been written meanwhile.
            examined = examine()
        reports = _remove(repository, examined, verdict)
    for agent, pid in examined.risks.agents:
        output.problem("warning", f"{agent} (process {pid}) is still running, without its folder")
    _deliver(examined.traces + notes + reports)
    if outcome and verdict and verdict.manifest.joined:
        output.say("This worktree joined its session, so --outcome holds only if you own that.")
    if notes and not remove.undelivered(notes):
        output.say("The note is kept with the session.")


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("-n", "--dry-run", is_flag=True, help="Show the list, and remove nothing.")
def prune(yes: bool, dry_run: bool) -> None:
    """Remove every merged worktree, after showing the list.

    It never forces: one that holds anything else stays. Worktrees whose folder was deleted by hand
    are tidied away too, but not those on an absent drive. The sessions of branches that `wind down`
    kept are marked as merged or abandoned, if they now are.
    """
    from wind.worktrees.down import remove

    repository = Repository.here()
    has_settled = _settle_kept_branches(repository, asks=not yes and _can_ask(), dry_run=dry_run)
    if trees := worktree.made(repository):
        _refresh(repository, trees)
    ready = list(
        filter(None, (_examine_if_safe(repository, t) for t in remove.finished(repository)))
    )
    if not ready:
        output.say("No worktree to remove." if has_settled else "Nothing to prune.")
        return
    for one in ready:
        merged_into = one.standing.merged_into
        why = f"merged into {merged_into}" if merged_into else "its folder is gone"
        output.result(f"{one.tree.name}  ({why})")
    if dry_run:
        return
    no_terminal = WindError("there is no terminal to ask on", hint="run: wind prune --yes")
    question = f"Remove {plural(len(ready), 'worktree')}?"
    if not (yes or output.confirm(question, without_terminal=no_terminal)):
        output.say("Nothing was removed.")
        return
    spooled = [_prune_one(repository, one) for one in ready]
    _deliver([one for ids in spooled for one in ids or ()])
    if None in spooled:
        sys.exit(1)


def _settle_kept_branches(repository: Repository, *, asks: bool, dry_run: bool) -> bool:
    """Report the new outcomes of branches whose worktree has gone. Tell whether there were any."""
    from wind.capture import notes
    from wind.worktrees.down import outcomes

    changed, ids = list(outcomes.changed(repository)), []
    said = set()  # A branch has a record for each session that it had.
    for branch, outcome in changed:
        why = "" if outcome == "merged" else ", since it was deleted unmerged"
        if (branch.name, outcome) not in said:
            output.say(f"The work on {branch.name} is {outcome}{why}.")
        said.add((branch.name, outcome))
        if dry_run:
            continue
        if why and asks and branch.sessions and (note := _ask_why(branch.name)):
            ids.append(notes.spool(branch.manifest, repository.main, note))
        ids += outcomes.settle(repository, branch, outcome)
    _deliver(ids)
    return bool(changed)


def _can_ask() -> bool:
    from wind.capture.searches import callers

    has_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
    return bool(has_terminal) and callers.is_person()


def _ask_why(name: str) -> str:
    output.say(f"Why was {name} given up? Searches will show it. Enter skips this.")
    return str(click.prompt("Note", default="", show_default=False, err=True)).strip()


def _prune_one(repository: Repository, listed: "Examined") -> list[str] | None:
    """Examine a worktree again, since the question may have stood for hours, and remove it.

    Return the ids of what is to be delivered, or None if it stays.
    """
    from wind.worktrees.down import outcomes

    try:
        with repository.working_on(listed.tree.name, BUSY_SECONDS):
            examined = _examine_if_safe(repository, listed.tree)
            if examined and examined.head != listed.head:
                output.say(f"Keeping {listed.tree.name}: it has changed since it was listed.")
            elif examined:
                verdict = outcomes.judge(repository, examined, None, has_note=False)
                return examined.traces + _remove(repository, examined, verdict)
    except WindError as error:
        output.problem("error", str(error), error.hint)
    return None


def _examine_if_safe(repository: Repository, tree: Worktree) -> "Examined | None":
    """Examine a worktree. If removing it would lose something, say why and return None."""
    from wind.worktrees.down import remove

    try:
        examined = remove.examine(repository, tree)
    except WindError as error:
        output.say(f"Keeping {tree.name}: {error}.")
        return None
    if examined.risks:
        output.say(f"Keeping {tree.name}, because it has:{_listed(examined)}")
        return None
    return examined


def _refresh(repository: Repository, trees: list[Worktree]) -> None:
    from wind.worktrees.down import remove

    if failure := remove.refresh(repository, trees):
        stale = f"could not fetch from {repository.remote}, so a recent merge may go unseen"
        output.problem("warning", f"{stale} ({failure})")


def _remove(repository: Repository, examined: "Examined", verdict: "Verdict | None") -> list[str]:
    """Remove a worktree, and return the ids of the spooled reports of its outcome."""
    from wind.worktrees.down import outcomes, remove

    tree = examined.tree
    headline = f"Tidied {tree.name}, whose folder was gone." if tree.missing else None
    _report_saved(remove.save(repository, examined))
    removed = remove.remove(repository, examined)
    reports = outcomes.record(repository, verdict) if verdict else []
    output.say(headline or f"Removed {tree.name}.", bold=True)
    for branch in removed.branches:
        if branch.deleted:
            output.say(f"Deleted branch {branch.name} (was {branch.commit[:7]}): {branch.why}.")
        else:
            output.say(f"Kept branch {branch.name}: {branch.why}.")
    if verdict and verdict.sessions and not verdict.manifest.joined:
        if verdict.outcome != "open":
            output.say(f"Its session is marked as {verdict.outcome}.")
        elif verdict.branch and verdict.branch.pushed_as:
            output.say("Its session stays open, until `wind prune` finds the branch merged.")
    for folder in removed.leftovers:
        left = f"some files could not be deleted, and are in {folder}"
        output.problem("warning", left, "none of them is needed; delete that folder")
    if repository.standing_in and repository.standing_in.root == tree.root:
        output.say(f"You were in it. The main checkout is {repository.root}", dim=True)
    return reports


def _deliver(ids: list[str]) -> None:
    from wind.worktrees.down import remove

    remove.deliver(ids)
    if remove.undelivered(ids):
        flush.warn_of_held_up(even_if_sending=True)


def _listed(examined: "Examined") -> str:
    return "".join(f"\n  - {reason}" for reason in _reasons(examined))


def _reasons(examined: "Examined") -> Iterator[str]:
    risks, contents = examined.risks, examined.risks.contents
    if risks.out_of_reach:
        yield f"a folder that git cannot reach, perhaps on an absent drive: {examined.tree.root}"
    for agent, pid in risks.agents:
        yield f"a live agent: {agent}, running as process {pid}"
    if risks.operation:
        yield f"a {risks.operation} in progress"
    for noun, paths in (
        ("uncommitted change", contents.changed),
        ("untracked file", contents.untracked),
        ("new or edited ignored file", contents.ignored),
        ("nested clone", contents.repositories),
    ):
        if paths:
            yield f"{plural(len(paths), noun)}: {wording.some(paths)}"
    if stripped := sorted(set(contents.stripped) - {*contents.changed, *contents.untracked}):
        count, shown = plural(len(stripped), "file"), wording.some(stripped)
        yield f"{count} of which a git filter keeps a part out of commits: {shown}"
    if risks.unpushed:
        yield f"{plural(risks.unpushed, 'unpushed commit')} on {examined.head.branch}, not merged"
    if risks.detached:
        tips = [examined.head.commit] if examined.head.branch is None else []
        shown = wording.some([tip[:7] for tip in [*tips, *risks.stranded] if tip])
        yield f"{plural(risks.detached, 'commit')} from a detached HEAD, on no branch: {shown}"
    for submodule in risks.submodules:
        if submodule.unpushed:
            yield f"{plural(submodule.unpushed, 'unpushed commit')} in submodule {submodule.path}"
        if submodule.files:
            shown = wording.some(submodule.files)
            yield f"uncommitted files in submodule {submodule.path}: {shown}"
    for cause in risks.uncaptured:
        yield f"a conversation that could not be captured: {cause}"


def _report_saved(saved: "Saved") -> None:
    """Print how to get the work back, before the removal, which could be interrupted."""
    if saved.ref:
        output.result("Saved its commits and changes in git. To get them back:")
        back = wording.command("wind", "up", saved.name, "--base", saved.ref)
        output.result(f"  {back}")
    if saved.other_refs:
        output.result("Saved the commits that were on no branch. To see them:")
        output.result(f"  {wording.command('git', 'log', *saved.other_refs)}")
    if saved.folder:
        output.result("Saved the files that git does not keep. To get them back, in a worktree:")
        output.result(f"  {wording.command('cp', '-Ri', f'{saved.folder}/.', '.')}")
    if saved.staged:
        output.result("Saved the staged versions of files that must stay out of git. To see them:")
        output.result(f"  {wording.command('ls', '-AR', saved.staged)}")
    if saved.last_copies:
        output.say(f"Kept the copied files whose originals changed or went: {saved.last_copies}")
    if saved.likely_built:
        output.say(f"Kept the files that may be more than build output: {saved.likely_built}")
    for clone in saved.clones:
        output.result("Saved a submodule, with its commits and files, as a clone of its own:")
        output.result(f"  {wording.command('cd', clone)}")
