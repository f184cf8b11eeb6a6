"""A trace, as a terminal shows it."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from wind.agents import registry
from wind.cli import output
from wind.model import events, numbering
from wind.model.api import SessionInfo
from wind.model.records import Billing, Environment, ModelUse, Trace
from wind.model.tools import Edit, Move, Tool

if TYPE_CHECKING:
    from wind.model.bundle import Bundle

FOLDED_LINES = 12
FOLDED_WIDTH = 400
SUBJECT_WIDTH = 60

_READERS = {"private": "private", "organization": "visible to the organization"}


def provenance(
    trace: Trace,
    session: SessionInfo | None,
    title: str = "",
    cost: str = "",
    place: str = "",
    continued_by: Sequence[str] = (),
) -> None:
    """Print a trace's provenance. `session` is None for a trace that no stream has."""
    later = [("Continued", f"by trace {one}") for one in continued_by]
    for label, value in [*_facts(trace, session, title), *later, ("Cost", cost), ("Stream", place)]:
        if value:
            line = output.wrapped(f"{label:<10} {output.one_line(value)}", " " * 11)
            click.echo(output.styled(line[:10], dim=True) + line[10:])


def heading(text: str) -> None:
    click.echo("\n" + output.styled(f"── {output.one_line(text)} ──", fg="cyan", bold=True))


def conversation(
    bundle: "Bundle", *, turn: int | None, full: bool, shown: Counter[object] | None = None
) -> Counter[object]:
    """Print a conversation, past the events of each thread that were `shown`. Count them all."""
    met: Counter[object] = Counter()
    harness = bundle.trace.metadata.provenance.harness.name
    agent = registry.for_harness(harness)
    if agent is None:
        output.say(f"This wind cannot read {harness}'s transcripts; `wind export` writes them out.")
        return met
    waiting: dict[str, events.ToolCall] = {}
    latest = None
    for number, thread, event in numbering.numbered(agent.read(bundle)):
        key = thread.subagent, thread.inherited
        met[key] += not isinstance(event, events.Unread | events.Summary)
        if turn not in (None, number) or (shown and met[key] <= shown[key]):
            continue
        if shown and met[key] == shown[key] + 1 > 1 and thread.subagent:
            _print(thread, full)
        if isinstance(event, events.Prompt) and not (thread.subagent or thread.inherited):
            heading(f"Turn {number} · {output.local_time(event.time)}")
        elif isinstance(event, events.ToolCall):
            waiting[event.id], latest = event, event.id
        elif isinstance(event, events.ToolResult) and (call := waiting.pop(event.call, None)):
            if call.id != latest:  # Calls made together are answered after the last of them.
                subject = _summary(call.tool(), False).partition("\n")[0][:SUBJECT_WIDTH]
                _block("    ", output.one_line(f"from {call.name} {subject}"), True, fg="green")
            latest = call.id
        _print(event, full)
    return met


def _print(event: events.Event, full: bool) -> None:
    match event:
        case events.Thread(inherited=True):
            heading("Inherited from the conversation that this one forked")
        case events.Thread(subagent=str(name), title=title):
            heading(f"Subagent {name} · {title}" if title else f"Subagent {name}")
        case events.Prompt(text=text, typed=True) | events.Interjection(text=text):
            _block("> ", text, True, rest="> ", bold=True)
        case events.Prompt(text=text):
            _block("~ ", text, full, rest="~ ", dim=True)
        case events.AssistantText(text=text):
            click.echo()
            _block("  ", text, True)
        case events.Reasoning(text=text) if full:
            click.echo()
            _block("  (thinking) ", text, True, dim=True, italic=True)
        case events.ToolCall(name=name, tool=tool):
            click.echo()
            _block(f"  * {output.one_line(name)} ", _summary(tool(), full), full, fg="green")
        case events.ToolResult(ok=ok, text=text, exit_code=exit_code):
            style: dict[str, Any] = {"dim": True} if ok else {"fg": "red"}
            _block(
                "    | " if ok else "    ! ", text() or "(no output)", full, rest="    | ", **style
            )
            if exit_code:
                _block("    ! ", f"exit code {exit_code}", True, **style)
        case events.Notice(kind="command" | "output", text=text):
            click.echo()
            _block("  ", text, full, dim=True)
        case events.Notice(kind=kind, text=text):
            click.echo()
            _block(f"  [{kind}] ", text, full, fg="yellow")


def _block(first: str, text: str, whole: bool, *, rest: str | None = None, **style: Any) -> None:
    """Print text with every line indented, so no transcript can forge a heading or a prompt."""
    lines = text.strip("\n").split("\n")
    if not whole:
        hidden = len(lines) - FOLDED_LINES
        lines = [
            x if len(x) <= FOLDED_WIDTH else x[:FOLDED_WIDTH] + "…" for x in lines[:FOLDED_LINES]
        ]
        if hidden > 0:
            lines.append(f"… {output.plural(hidden, 'more line')} (--full)")
    indent = rest or ("  " if first == "  " else "      ")
    body = f"\n{indent}".join(line.removesuffix("\r") for line in lines)
    shown = output.printable(f"{first}{body}".rstrip())
    if sys.stdout.isatty():  # In a pipe, code and commands stay whole.
        shown = "\n".join(output.wrapped(line, indent) for line in shown.split("\n"))
    click.echo(output.styled(shown, **style))


def _summary(tool: Tool, full: bool) -> str:
    if tool.subject_field is None:
        return json.dumps(tool.fields, ensure_ascii=False) if tool.fields else ""
    others = [f"{key}: {value}" for key, value in tool.fields.items() if key != tool.subject_field]
    changes = tool.changes if isinstance(tool, Edit) else ()
    moves = {x.path: f"{x.path} → {x.new_path}" for x in changes if isinstance(x, Move)}
    subject = (moves.get(line, line) for line in tool.subject.split("\n"))
    return "\n".join([*subject, *(others if full else ())])


def _facts(
    trace: Trace, session: SessionInfo | None, title: str
) -> Iterator[tuple[str, str | None]]:
    metadata, known = trace.metadata, trace.metadata.provenance
    shape, identity = known.session, known.identity
    yield "Title", title
    yield "Trace", f"{trace.id} (revision {trace.revision})"
    named = session.title if session and session.title != title else None
    about = (named, _READERS[session.visibility]) if session else ()
    yield "Session", _joined(trace.session, *about)
    if session:
        yield "Issue", f"#{session.issue}" if session.issue else None
        yield "Outcome", session.outcome
        yield from (("Note", note.text) for note in session.notes)
    harness = f"{known.harness.name} {known.harness.version or ''}".strip()
    yield "Agent", _joined(harness, f"conversation {trace.conversation}")
    if identity:
        yield "By", _joined(identity.name, identity.email)
    head = metadata.git_log[0].sha[:10] if metadata.git_log else None
    yield "Where", _joined(metadata.repository, metadata.branch, head and f"at {head}")
    if shape:
        yield (
            "When",
            _joined(
                output.local_time(metadata.started_at),
                None if shape.duration_ms is None else output.duration(shape.duration_ms),
                None if shape.turns is None else output.plural(shape.turns, "turn"),
                f"ended: {shape.end_reason}" if shape.end_reason and session else None,
                "running" if trace.running else None,
            ),
        )
        if shape.continues:
            after = f", after its turn {shape.continues_turn}" if shape.continues_turn else ""
            yield "Continues", f"trace {shape.continues}{after}"
        if shape.partial:
            yield "Partial", "what was written while not connected is left out"
    if known.unread:
        yield "Unread", f"{known.unread.describe()} not understood; `wind export` has everything"
    yield "Commits", " ".join(commit.sha[:10] for commit in metadata.commits or ())
    yield from _models("Model", known.models or {})
    yield "Tools", output.counted(known.tools or {})
    yield "MCP", ", ".join(known.mcp_servers or ())
    if known.subagents and known.subagents.count:
        yield (
            "Subagents",
            _joined(str(known.subagents.count), output.counted(known.subagents.tools)),
        )
        yield from _models("", known.subagents.models)
    if known.billing:
        yield "Billing", _billing(known.billing)
    if known.environment:
        yield "Machine", _machine(known.environment)
    if known.redactions is not None:
        advice = "; rotate any that are real" if known.redactions else ""
        yield "Secrets", output.secrets_removed(known.redactions) + advice


def _models(label: str, models: Mapping[str, ModelUse]) -> Iterator[tuple[str, str]]:
    for name, use in models.items():
        counts = {
            "in": use.input,
            "out": use.output,
            "cache write": use.cache_write,
            "cache read": use.cache_read,
        }
        tokens = ", ".join(f"{n:,} {kind}" for kind, n in counts.items() if n is not None)
        responses = None if use.responses is None else output.plural(use.responses, "response")
        yield label, _joined(name, tokens, responses)


def _billing(billing: Billing) -> str:
    key = {True: "API key set", False: "no API key", None: None}[billing.api_key_present]
    return _joined(billing.connection, billing.organization_name, billing.seat_tier, key)


def _machine(machine: Environment) -> str:
    system = f"{machine.os or ''} {machine.os_version or ''}".strip()
    version = machine.wind_version and f"wind {machine.wind_version}"
    return _joined(system, machine.arch, machine.terminal, "CI" if machine.ci else None, version)


def _joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
