"""What a tool call does, in terms that fit every agent."""

import re

from msgspec import Struct

from wind.model.records import Json

IS_PATCH = re.compile(r"^(\*\*\* (Begin Patch|Add File|Update File)|@@ -\d)", re.MULTILINE)


class Replacement(Struct):
    path: str
    old: str
    new: str


class NewText(Struct):
    """A file's whole text, in which older lines may stand."""

    path: str
    text: str


class NewCell(NewText):
    """The whole source of one cell of a notebook."""


class Deletion(Struct):
    path: str
    text: str


class Patch(Struct):
    """A unified diff, or the kind that `apply_patch` takes. It may name further files."""

    path: str
    text: str


class Move(Struct):
    path: str
    new_path: str


Change = Replacement | NewText | Deletion | Patch | Move


class Tool(Struct, kw_only=True):
    """A tool call's arguments.

    `fields` and `details` are for showing and searching. Their names mean nothing to wind.
    """

    fields: Json  # Every argument.
    details: Json  # Those that no typed attribute holds.
    subject_field: str | None = None  # The one that says most about the call.
    path: str = ""  # The file or folder that it is about.

    @property
    def subject(self) -> str:
        return str(self.fields[self.subject_field]) if self.subject_field else ""


class Shell(Tool):
    command: str

    @property
    def subject(self) -> str:
        return self.command


class Read(Tool):
    pass


class Edit(Tool):
    changes: list[Change]


class Write(Edit):
    """An edit that gives one file's whole text."""


class Rename(Tool):
    new_path: str


class WebSearch(Tool):
    query: str


class Delegate(Tool):
    """A call that starts a subagent."""

    task: str


class Other(Tool):
    pass
