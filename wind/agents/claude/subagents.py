"""Finds the threads of a conversation's subagents."""

import re

from wind.agents.claude import lines
from wind.agents.transcripts import TranscriptFiles
from wind.model import events

FILE = re.compile(r"[^/]+/subagents/(?:.+/)?agent-([^/]+)\.jsonl")


def in_files(transcript: TranscriptFiles) -> list[tuple[events.Thread, str]]:
    """List the subagents' threads and files, each after the one that launched it."""
    found = []
    for name in transcript.names():
        if match := FILE.fullmatch(name):
            meta = lines.side_record(transcript, name.removesuffix(".jsonl") + ".meta.json")
            title = ": ".join(str(meta[key]) for key in ("agentType", "description") if key in meta)
            thread = events.Thread(match[1], title, launched_by=str(meta.get("toolUseId")))
            found.append((str(meta.get("spawnDepth")).zfill(9), name, thread))
    return [(thread, name) for _, name, thread in sorted(found)]
