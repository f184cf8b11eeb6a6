"""Makes a worktree ready to run: its submodules, its copied files and its setup."""

import shlex
from typing import Protocol

from msgspec import Struct

from wind.util.errors import WindError
from wind.worktrees import worktree
from wind.worktrees.repository import Repository
from wind.worktrees.up import include, launch, setup, submodules
from wind.worktrees.worktree import Record, Worktree


class Choices(Struct):
    trust: bool = False
    setup: bool | None = None  # None: once, unless the code is a stranger's.
    approved: str | None = None


class Person(Protocol):
    def copied(self, outcome: include.Outcome) -> None: ...

    def withheld(self, name: str) -> None: ...

    def approves(self, command: str) -> bool | None:
        """Ask whether the setup command may run. Return None if there is nobody to ask."""

    def setting_up(self, command: str) -> None: ...


def prepare(repository: Repository, tree: Worktree, choices: Choices, person: Person) -> None:
    """Do the preparation that is still due, so that it also finishes an interrupted `wind up`."""
    record = worktree.require_record(tree)
    source = include.find_source(repository, tree)
    if choices.trust and not record.trusted:
        record.trusted, record.filled = True, False
    if not record.filled:
        submodules.fill(tree.root, source, trusted=record.trusted)
        if not record.trusted:
            person.withheld(record.name)
        elif source:
            person.copied(include.copy(source, tree))
        record.filled = True
    asked_for = choices.setup or choices.approved is not None
    if asked_for or (record.setup_due and record.trusted and choices.setup is None):
        _set_up(repository, tree, record, setup.command(tree.root, source), choices, person)
    tree.save()


def _set_up(
    repository: Repository,
    tree: Worktree,
    record: Record,
    command: str,
    choices: Choices,
    person: Person,
) -> None:
    if command and not setup.is_approved(repository, command):
        if choices.approved is not None and choices.approved.strip() != command:
            raise WindError(
                f"the setup command is not the one you approved, but {shlex.quote(command)}",
                hint="read it, and give --approve-setup that text",
            )
        answer = choices.approved is not None or person.approves(command)
        if not answer:
            record.setup_due = answer is None  # After a no, only --setup asks again.
            return
        setup.approve(repository, command)
    if command:
        person.setting_up(command)
        setup.run(command, tree.root, launch.environment(repository, tree))
    record.setup_due = False
