"""What the end of a rollout says of a turn that no hook has closed."""

from collections.abc import Sequence

from wind.agents.base import Attention
from wind.agents.codex import calls, lines, rollouts
from wind.agents.codex.lines import Payload
from wind.agents.runs import Run

_QUESTIONS = ("request_user_input", "request_permissions")


def attention(runs: Sequence[Run], run: Run) -> Attention:
    rollout = rollouts.latest([run])
    ran_since = False
    for line in rollouts.last_lines(rollout.path) if rollout else ():
        if line.kind in lines.ENDINGS:  # A turn that fails fires no hook.
            return "idle"
        if line.kind in lines.CALLS:
            return "waiting" if _asks(line.payload) and not ran_since else "working"
        if line.kind in ("task_started", "UserMessage", "AgentMessage", *lines.OUTPUTS):
            break
        ran_since |= line.kind in calls.ITEMS
    return "working"


def _asks(request: Payload) -> bool:
    """Codex writes no request for approval down, but the call that needs one says so."""
    wording = lines.text_of(request.arguments, request.input)
    return request.name in _QUESTIONS or "require_escalated" in wording
