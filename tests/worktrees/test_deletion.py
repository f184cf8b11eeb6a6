"""A worktree is removed whole or not at all, and never with what is someone else's."""

import os
import shutil

import pytest

from tests.support.person import BIN, needs
from tests.worktrees.hosting import write
from wind.util.errors import WindError
from wind.worktrees.down import deletion

# Modes do not bind root, so wind runs without root's privileges.
UNPRIVILEGED = ("setpriv", "--bounding-set=-all", "--inh-caps=-all") if os.getuid() == 0 else ()


def test_an_unreadable_folder_stops_it_and_a_read_only_one_does_not(ada, worktree):
    write(worktree, {"results/run.csv": "rows", "node_modules/lib@v1/lib.go": ""})
    for folder, mode in (("results", 0), ("node_modules/lib@v1", 0o555), ("build", 0o555)):
        (worktree / folder).chmod(mode)
    down = (*UNPRIVILEGED, BIN / "wind", "down", "--force", "x")

    refused = ada.run(*down, check=False)
    assert (refused.returncode, (worktree / "a").exists()) == (1, True)

    ada.run("sh", "-c", refused.stderr.rpartition("run: ")[2])
    ada.run(*down)
    assert os.listdir(worktree.parent) == []


def test_a_volume_that_is_mounted_inside_stops_it(ada, worktree):
    namespace = ("unshare", "--mount", "--map-root-user")
    needs(
        shutil.which("unshare") and not ada.run(*namespace, "true", check=False).returncode,
        "unshare",
    )
    write(ada.home, {"volume/model.bin": "shared"})
    (worktree / "node_modules/a b").mkdir(parents=True)
    script = 'mount --bind ~/volume "$0/node_modules/a b" && wind down --force x'

    done = ada.run(*namespace, "sh", "-c", script, worktree, check=False)

    assert "a volume is mounted" in done.stderr
    assert (ada.home / "volume/model.bin").exists() and (worktree / "a").exists()


def test_a_file_that_is_written_after_the_look_puts_everything_back(tmp_path):
    root, git_dir = tmp_path / "root", tmp_path / "git"
    write(tmp_path, {"root/a": "1", "git/HEAD": ""})
    examined = deletion.require_deletable(root)
    write(root, {"late.txt": "work"})

    with pytest.raises(WindError, match=r"late\.txt was written"):
        deletion.detach(root, examined, git_dir, tmp_path)

    assert sorted(os.listdir(tmp_path)) == ["git", "root"]
    assert sorted(os.listdir(root)) == ["a", "late.txt"]


def test_a_worktree_on_an_absent_drive_is_left_alone(ada, worktree):
    drive, away = worktree.parent, ada.home / "unplugged"
    write(worktree, {"notes.txt": "unsaved"})
    drive.rename(away)
    assert "absent drive" in ada.wind("prune", "--yes").stderr

    drive.mkdir()  # As a mount point is left.
    assert "absent drive" in ada.fails("down", "x")
    assert "absent drive" in ada.fails("up", "x", "--no-launch")

    away.replace(drive)
    assert ada.git("status", "--porcelain", cwd=worktree) == "?? notes.txt"
