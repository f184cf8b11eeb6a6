"""Gives each worktree of a connected clone its own session. Hooks run it, so it imports little."""

import os

from wind.util import fastjson, locations


def make_manifest(root: str, git_dir: str) -> None:
    """Write the worktree's manifest from the clone's. Of two callers at once, the first wins."""
    shared = fastjson.loads(
        locations.read(f"{locations.common_dir(git_dir)}/{locations.CLONE_MANIFEST}") or b""
    )
    own = {"id": _new_id(), "title": _title(root, git_dir), "clone": shared["id"]}
    path = f"{git_dir}/{locations.MANIFEST}"
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    draft = f"{path}.{own['id']}.draft"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as out:
            out.write(fastjson.dumps(shared | own) + b"\n")
            out.flush()
            os.fsync(out.fileno())
        os.link(draft, path)
    except FileExistsError:
        pass
    finally:
        os.unlink(draft)


def _new_id() -> str:
    digits = os.urandom(16).hex()
    return "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])


def _title(root: str, git_dir: str) -> str:
    """Name a session after its branch, or its folder if HEAD is detached or kept in a reftable."""
    branch = (locations.read(f"{git_dir}/HEAD") or b"").partition(b"ref: refs/heads/")[2].strip()
    name = os.fsencode(os.path.basename(root)) if branch in (b"", b".invalid") else branch
    return name.decode(errors="replace")[:500]
