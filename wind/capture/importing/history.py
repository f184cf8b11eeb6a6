"""What earlier imports found, so that the next one opens only the conversations that changed.

Each line of the file has a trace's id and a hash of its source's state. It is only a cache.
"""

from wind.agents import registry
from wind.util import files, locations, paths

# Follows a state in which there was nothing to take. Later readers may find something.
NO_TURN = f"-empty-{registry.READER_VERSION}"
_FILE = "imported"


def load() -> dict[str, str]:
    lines = (locations.read(str(paths.home() / _FILE)) or b"").decode(errors="replace").splitlines()
    return {trace: state for trace, _, state in (line.partition(" ") for line in lines)}


def add(trace_id: str, state: str) -> None:
    files.append(paths.home() / _FILE, f"{trace_id} {state}\n".encode())
