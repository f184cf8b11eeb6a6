"""What every agent's `writer.py` needs to begin a conversation with a history."""

import os
import subprocess
from pathlib import Path

from msgspec import Struct

from wind.util.errors import WindError

ANSWER_SECONDS = 120


class Exchange(Struct):
    """A person's message and the answer to it. A hand-off carries nothing but these."""

    prompt: str
    answer: str


class Target(Struct):
    worktree: Path
    main: Path  # The person's own checkout. Unlike the worktree's, its settings can be trusted.
    arguments: list[str]  # The person's, for the agent.


def output_of(*command: str, cwd: Path, **variables: str) -> str:
    """Run one of the agent's own commands, and return what it prints."""
    named = " ".join(command[:2])
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, "PWD": str(cwd), **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ANSWER_SECONDS,
        )
    except FileNotFoundError:
        problem = f"there is no `{command[0]}` on PATH, and it must write the conversation"
        raise WindError(problem, hint="install it, or choose another with --agent") from None
    except subprocess.TimeoutExpired:
        raise WindError(f"`{named}` gave no answer", hint="try again") from None
    if done.returncode:  # Its message may quote the history, or a key in its settings.
        problem = f"`{named}` exited with {done.returncode}"
        raise WindError(problem, hint=f"see that {command[0]} starts in {cwd}, and is up to date")
    return done.stdout.decode(errors="replace")
