"""Claude Code, as an `Agent`."""

from wind.agents.base import Hooks, Turns
from wind.agents.claude import archive, live_turns, login, reader, selection, settings, tail

NAME = "claude"
HARNESS = "claude-code"
TITLE = "Claude Code"
PROGRAM = "claude"
HOW_TO_INSTALL = "npm install -g @anthropic-ai/claude-code"
OLDEST_VERSION: tuple[int, ...] = (2, 1, 196)
KEY_VARIABLES: tuple[str, ...] = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
)

hooks: Hooks = settings
turns: Turns = live_turns
earlier = archive.earlier
billing = login.billing
select = selection.select
read = reader.read
attention = tail.attention


def resume_arguments(conversation: str) -> list[str]:
    return ["--resume", conversation]
