"""What the end of a transcript says of a turn that no hook has closed."""

from collections.abc import Sequence

from wind.agents.base import Attention
from wind.agents.runs import Run


def attention(runs: Sequence[Run], run: Run) -> Attention:
    return "working"
