"""The conversations that Codex has on disk."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wind.agents.codex import rollouts, selection, settings
from wind.agents.codex.rollouts import Family
from wind.agents.transcripts import Importable
from wind.util import log


def importable() -> Iterator[Importable]:
    for conversation, family in _families().items():
        if found := log.best_effort("a rollout", partial(_described, conversation, family)):
            yield found


def _families() -> dict[str, Family]:
    families: dict[str, Family] = {}
    family_of: dict[str | None, Family] = {}
    for path in rollouts.under(settings.config_dir()):  # A parent comes before its subagents.
        rollout = log.best_effort("a rollout", partial(rollouts.load, path))
        if rollout is None:
            continue
        header = rollout.header
        if header.is_main and header.cwd and _is_plain(header.id):
            family = family_of[header.id] = families.setdefault(header.id, Family([], []))
            family.mains.append(rollout)
        elif header.is_subagent and (kin := family_of.get(header.parent)):
            family_of[header.id] = kin
            kin.subagents.append(rollout)
    return families


def _is_plain(conversation: str) -> bool:
    return conversation.isascii() and conversation.replace("-", "").isalnum()


def _described(conversation: str, family: Family) -> Importable:
    header = family.mains[0].header
    branch = header.git.get("branch") if isinstance(header.git, dict) else None
    found = [rollout.path.stat() for rollout in family.mains]
    return Importable(
        conversation,
        Path(header.cwd or "/"),
        branch if isinstance(branch, str) else None,
        max(status.st_mtime for status in found),
        sum(status.st_size for status in found),
        partial(selection.whole, family),
    )
