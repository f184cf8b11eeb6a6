"""Builds a branch's receipt: its conversations, and its commits with and without one."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from wind import git
from wind.attribution.linking import Evidence, Linker
from wind.git import changes
from wind.model import messages
from wind.model.api import Listed
from wind.model.messages import Filters
from wind.model.records import Trace
from wind.reports import usage
from wind.reports.usage import Sum
from wind.stream.base import PAGE, Stream
from wind.util.errors import NotFound, Refused, TooLarge, WindError

_DEFAULTS = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk")


class Conversation(Struct):
    trace: str
    person: str
    agent: str
    started_at: str | None
    duration_ms: int | None
    turns: int | None
    private: bool
    asked: list[str]
    continues: str | None
    continued_by: list[str]


class LinkedCommit(Struct):
    sha: str
    subject: str
    author: str
    traces: dict[str, Evidence]


class Receipt(Struct):
    range: str
    conversations: list[Conversation]
    commits: list[LinkedCommit]
    total: Sum
    models: list[Sum]
    duration_ms: int | None
    tools: dict[str, int]
    redactions: dict[str, int]
    history_cut: bool  # The clone lacks the commits that would tell what is in the range.


def make(
    linker: Linker, stream: Stream, directory: Path, typed: str | None, session: str | None
) -> Receipt:
    """Build the receipt of a range. With `session`, its conversations count even with no commit."""
    name, shas = _range(directory, typed)
    found: dict[str, Listed] = {}
    turns: dict[str, set[int]] = {}
    commits = []
    read = linker.read(shas)
    is_cut = changes.is_cut_short(directory, read)
    is_one_commit = [name] == [f"commit {sha[:10]}" for sha in shas]
    for change in (one for one in read if not one.is_merge):  # A shallow clone lists merges too.
        linked = linker.links(change) if is_one_commit or not is_cut else []
        evidence = {link.trace.id: link.evidence for link in linked}
        commits.append(LinkedCommit(change.sha, change.subject, change.author, evidence))
        for link in linked:
            found[link.trace.id] = link.listed
            turns.setdefault(link.trace.id, set()).update({link.turn, *link.lines.values()})
    for listed in stream.traces(session=session, limit=PAGE, offset=0) if session else ():
        found.setdefault(listed.document["id"], listed)
    _add_sources(stream, found)

    conversations = []
    tools: Counter[str] = Counter()
    redactions: Counter[str] = Counter()
    for listed in found.values():
        trace = msgspec.convert(listed.document, Trace)
        known = trace.metadata.provenance
        tools.update(
            Counter(known.tools) + Counter(known.subagents.tools if known.subagents else {})
        )
        redactions.update(known.redactions or {})
        prompts = [linker.head(trace.id, turn).prompt for turn in sorted(turns.get(trace.id, ()))]
        conversations.append(_conversation(listed, trace, [one for one in prompts if one]))
    conversations.sort(key=lambda one: one.started_at or "")
    total, models = usage.measure(stream.usage, ["model"], Filters(), list(found))
    times = [one.duration_ms for one in conversations if one.duration_ms is not None]
    duration = sum(times) if times else None
    return Receipt(name, conversations, commits, total, models, duration, tools, redactions, is_cut)


def _add_sources(stream: Stream, found: dict[str, Listed]) -> None:
    """Add the conversations that were handed off to these, as far as they can be read."""
    waiting = list(found.values())
    while waiting and len(found) < messages.MAX_COMMITS:
        shape = msgspec.convert(waiting.pop().document, Trace).metadata.provenance.session
        if shape and shape.continues and shape.continues not in found:
            with suppress(NotFound, Refused):
                source = stream.trace(shape.continues)
                waiting += [] if source.document["id"] in found else [source]
                found[source.document["id"]] = source


def _conversation(listed: Listed, trace: Trace, prompts: list[str]) -> Conversation:
    shape = trace.metadata.provenance.session
    opens = listed.opening and not any(
        " ".join(p.split()).startswith(listed.opening) for p in prompts
    )
    return Conversation(
        trace=trace.id,
        person=listed.person(),
        agent=trace.metadata.provenance.harness.name,
        started_at=trace.metadata.started_at,
        duration_ms=shape.duration_ms if shape else None,
        turns=shape.turns if shape else None,
        private=listed.session.visibility == "private",
        asked=list(dict.fromkeys([listed.opening, *prompts] if opens else prompts)),
        continues=shape.continues if shape else None,
        continued_by=listed.continued_by,
    )


def _range(directory: Path, typed: str | None) -> tuple[str, list[str]]:
    """Resolve what was typed to a range's name and its commits.

    That is a range as given; else what a branch has that the default branch lacks; else one commit.
    """
    hint = "give a branch, a commit, or a range such as main..fix-login"
    name = typed or "HEAD"
    if ".." not in name:
        tip = git.commit(directory, name)
        if tip is None:
            raise WindError(f"{name} names no commit", hint=hint)
        defaults = [one for one in _DEFAULTS if git.commit(directory, one)]
        shas = _listed(directory, tip, *(f"^{one}" for one in defaults)) if defaults else []
        if shas:
            return f"{defaults[0]}..{typed or git.branch(directory) or name}", shas
        # Already on the default branch: a squash stands for itself, and a merge for its commits.
        own = _listed(directory, f"{tip}^-") if git.commit(directory, f"{tip}^") else [tip]
        return f"commit {tip[:10]}", own
    try:
        return name, _listed(directory, name)
    except git.GitFailed:
        raise WindError(f"{name} is not a range of commits", hint=hint) from None


def _listed(directory: Path, *revisions: str) -> list[str]:
    options = ("--no-merges", f"--max-count={messages.MAX_COMMITS + 1}", "--reverse")
    shas = git.run(directory, "rev-list", *options, "--end-of-options", *revisions, "--").split()
    if len(shas) > messages.MAX_COMMITS:
        limit = f"{messages.MAX_COMMITS:,} commits"
        raise TooLarge(f"a receipt covers {limit} at most", hint="give a shorter range")
    return shas
