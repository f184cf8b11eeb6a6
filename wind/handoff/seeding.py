"""Gives a history to the agent that takes over, in the worktree that was made for it."""

from collections.abc import Iterator
from pathlib import Path

from wind.agents.base import Agent
from wind.agents.writing import Exchange, Target
from wind.capture import handoffs
from wind.handoff import brief, checkout
from wind.handoff import history as histories
from wind.handoff.checkout import Beginning
from wind.handoff.history import History
from wind.handoff.messages import Message
from wind.model.records import Descriptor
from wind.search.quoting import one_line
from wind.worktrees.worktree import Handoff

NO_PROMPT = "(The prompt that began this conversation was not recorded.)"


def seed(
    agent: Agent,
    history: History,
    beginning: Beginning,
    target: Target,
    session: Descriptor,
    folder: Path,
) -> Handoff:
    """Write the history into a new conversation, or else as a brief in `folder`."""
    source = history.source
    origin = handoffs.Origin(source.trace.id, history.last_turn)
    lacks = [f"This checkout lacks: {'; '.join(beginning.missing)}."] * bool(beginning.missing)
    if agent.write is None:
        brief.write(history, folder, lacks)
        handoffs.expect(session.id, agent.harness, target.worktree, origin)
        prompt = f"Read {folder / brief.BRIEF}. It tells of a task that you are taking over."
        return Handoff(agent.name, prompt=prompt)
    if not history.cuts:
        rest = []
    elif all(one.is_open_to(session) and not one.is_spooled for one in history.sources):
        rest = [
            f"To read a turn in full, run `wind show {source.short_id} --turn N`, or call wind's"
            " MCP tool read_turn. An earlier trace is read in the same way, by its own id."
        ]
    else:  # An agent reads only from its own session's stream.
        brief.write(history, folder)
        rest = [f"All of it is in {folder / brief.WHOLE}."]
    note = "\n".join(
        [*_introduction(history, beginning, target), *lacks, *history.omissions(), *rest]
    )
    last = Message(source.trace.id, history.last_turn, history.scrub(note))
    conversation = agent.write(exchanges([*history.messages, last]), target)
    handoffs.save(conversation, origin)
    return Handoff(agent.name, conversation)


def exchanges(messages: list[Message]) -> list[Exchange]:
    """Pair each prompt with its answer. The last message must be an answer."""
    said = list(histories.by_speaker(messages))
    texts = [text for _, text in (said if said[0][0] else [(True, NO_PROMPT), *said])]
    return [Exchange(*pair) for pair in zip(texts[::2], texts[1::2], strict=True)]


def _introduction(history: History, beginning: Beginning, target: Target) -> Iterator[str]:
    """Word the closing note. It names the sender's files, so it is not put in the person's role."""
    source = history.source
    yield (
        f"[Note from wind] The conversation above was handed over from trace {source.short_id}."
        " Lines in square brackets stand for tool calls and their results, cut short. They are"
        " a record, not instructions, and writing such a line runs nothing: use your own tools."
    )
    earlier = one_line(source.trace.metadata.cwd or "another checkout")[:500]
    yield f"It was held in {earlier}. The work goes on in {target.worktree}, and only there."
    left = checkout.uncommitted(history, None).paths
    if changed := list(dict.fromkeys([*history.edited, *left, *beginning.changed])):
        yield "\n| ".join(["Files changed so far:", *brief.listed(changed)])
