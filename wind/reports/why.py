"""Answers `wind why` and its MCP tool, and words the answer."""

import re
from collections.abc import Iterator
from pathlib import Path

from wind import git
from wind.attribution import blame
from wind.attribution.blame import Answer, Match
from wind.attribution.linking import ClaimSource, Linker
from wind.capture.secrets import known_values
from wind.search import quoting
from wind.search.quoting import one_line
from wind.stream.history import History
from wind.util.errors import WindError

PROMPT_LINES = 6
_PLACE = re.compile(r"(.+):(\d{1,9})(?:[-,](\d{1,9}))?")


def linker(root: Path, source: ClaimSource) -> Linker:
    return Linker(root, source, known_values.scrubber(root).text)


def answer(history: History, root: Path, directory: Path, target: str) -> Answer:
    """Explain a commit, or a file, a line or a range of lines in the checkout at `root`."""
    finder, place = linker(root, history), _PLACE.fullmatch(target)
    if not place and (sha := git.commit(root, target)):
        found = blame.of_commit(finder, root, sha)
    elif (directory / target).is_file():
        found = blame.of_lines(finder, _file(root, directory, target), 1, None)
    elif place and place[3]:
        found = blame.of_lines(
            finder, _file(root, directory, place[1]), int(place[2]), int(place[3])
        )
    elif place:
        found = blame.of_line(finder, _file(root, directory, place[1]), int(place[2]))
    else:
        raise _neither(target)
    for match in [*found.matches, *(one for run in found.runs or () for one in run.matches)]:
        match.stream = history.claimed_in(match.trace)
    return found


def describe(
    found: Answer, target: str, *, stream: str | None = None, marks: bool = False
) -> list[list[str]]:
    """Word an answer as paragraphs, each with its heading first.

    Commands get `stream` as their option. With `marks`, each match says which stream has it.
    """
    if found.runs is None:
        unplaced = "Its commit is unknown" if found.history_cut else "Not committed yet"
        head = [
            f"{found.commit[:10]} {one_line(found.subject or '')}" if found.commit else unplaced
        ]
        if found.line is not None:
            head.append(f"{one_line(target)}: {one_line(found.line.rstrip())}")
    else:
        head = [one_line(target), *_runs(found)]
    paragraphs = [head, *(list(_match(one, found, stream, marks)) for one in found.matches)]
    if found.history_cut and not found.matches:
        paragraphs.append(["The history is cut, so it cannot be told who wrote this."])
    elif not found.matches:
        paragraphs.append(["No good evidence ties it to any conversation that you can see."])
    return paragraphs


def _file(root: Path, directory: Path, name: str) -> Path:
    path = (directory / name).resolve()
    if not path.is_relative_to(root.resolve()):
        raise WindError(f"{name} is outside this checkout", hint="ask in the one that has it")
    if not path.is_file():
        raise _neither(name)
    return path


def _neither(target: str) -> WindError:
    hint = "give a commit such as HEAD, or a.py, a.py:12 or a.py:10-40"
    return WindError(f"{target} is neither a commit nor a file", hint=hint)


def _runs(found: Answer) -> Iterator[str]:
    runs = found.runs or []
    spans = [f"{run.first}-{run.last}" if run.last > run.first else str(run.first) for run in runs]
    for span, run in zip(spans, runs, strict=True):
        named = ", ".join(f"{one.trace[:10]} turn {one.turn}" for one in run.matches)
        unknown = "the history is cut" if run.history_cut else "no conversation"
        yield f"  {span:>{max(map(len, spans))}}  {named or unknown}"


def _match(match: Match, found: Answer, stream: str | None, marks: bool) -> Iterator[str]:
    lines = f"{match.lines:,} matching line{'s' * (match.lines != 1)}"
    evidence = {
        "commit": "the same commit: the conversation made it",
        "patch": "the same patch as a commit that the conversation made",
        "lines": f"{lines}, written by the agent's tools",
    }[match.evidence]
    if match.evidence != "lines" and not (match.lines or found.history_cut):
        evidence += "; no edit of its own wrote the lines"
    if match.commit and match.commit != found.commit:
        evidence += f" ({match.commit[:10]})"
    about = [match.person, quoting.local_time(match.time), match.agent, match.model, match.branch]
    about += [match.outcome, quoting.mark(match.stream) if marks else None]
    yield one_line(" · ".join(filter(None, about)))
    prompt = quoting.printable(match.prompt or "").strip().split("\n")
    shown = [*prompt[:PROMPT_LINES], "…" if prompt[PROMPT_LINES:] else ""]
    yield from (f"  > {line}" for line in shown if line)
    for label, text in (("Concluded", match.conclusion), ("Note", match.note)):
        if text:
            yield f"  {label}: {one_line(text)}"
    yield f"  Evidence: {evidence}"
    yield f"  {quoting.show_command(match.trace, match.turn, stream)}"
