"""Follows what a conversation did to its checkout: the files it changed, and where HEAD stood."""

import posixpath

from wind.attribution import lines_written, made_commits
from wind.model import events, tools
from wind.model.records import Metadata

MAX_FILES = 10_000


class Work:
    """The state of the checkout, as far as the events seen so far and the metadata tell."""

    def __init__(self, metadata: Metadata) -> None:
        self.commit = metadata.base_commit
        self.edited: dict[str, None] = {}
        self.edited_since_commit: set[str] = set()
        self._cwd, self._heads = metadata.cwd or "/", metadata.heads or {}
        self._made = {one.turn: one.sha for one in metadata.commits or ()}
        self._moved_in = 0  # The last turn in which HEAD moved.
        self._additions: dict[str, tuple[set[str], set[str]]] = {}  # To both, by unanswered edit.

    def see(self, turn: int, thread: events.Thread, event: events.Event) -> None:
        if isinstance(event, events.Prompt) and not (thread.subagent or thread.inherited):
            if commit := self._heads.get(event.id or "") or self._made.get(turn):
                self.commit, self._moved_in = commit, turn
                self.edited_since_commit.clear()
        elif isinstance(event, events.ToolCall) and not thread.inherited:
            self._see_call(event, turn, in_subagent=bool(thread.subagent))
        elif isinstance(event, events.ToolResult):
            new, new_since_commit = self._additions.pop(event.call, (set(), set()))
            if not event.ok:
                self.edited_since_commit -= new_since_commit
                for path in new:
                    del self.edited[path]

    def _see_call(self, call: events.ToolCall, turn: int, *, in_subagent: bool) -> None:
        tool = call.tool()
        changes = tool.changes if isinstance(tool, tools.Edit) else []
        named = [one.path for one in [*changes, *lines_written.written_by(tool)] if one.path]
        inside = sorted(set(filter(None, map(self._relative, named))))
        paths = inside[: max(MAX_FILES - len(self.edited), 0)]
        if paths and not isinstance(tool, tools.Shell):  # A command may write, and fail later.
            new = set(paths).difference(self.edited)
            self._additions[call.id] = new, set(paths) - self.edited_since_commit
        self.edited |= dict.fromkeys(paths)
        if not in_subagent or turn > self._moved_in:  # A subagent's events come after all others.
            self.edited_since_commit.update(paths)
        is_commit = isinstance(tool, tools.Shell) and made_commits.is_commit(tool.command)
        if is_commit and turn == self._moved_in and not in_subagent:
            self.edited_since_commit.clear()

    def _relative(self, path: str) -> str | None:
        """Return a path from the checkout's root, or None if it is outside."""
        root = posixpath.join(self._cwd, "")
        full = posixpath.normpath(posixpath.join(root, path))
        is_inside = full.startswith(root) and not path.startswith(("~", "$"))
        return full.removeprefix(root)[: lines_written.PATH_LENGTH] if is_inside else None
