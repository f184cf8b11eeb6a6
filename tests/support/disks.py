"""A disk of its own for someone's wind home, which a test can fill."""

import contextlib
import subprocess

from tests.support.person import needs


class SmallDisk:
    def __init__(self, person, size="20m"):
        self._person, self._size = person, size
        self._filler = person.wind_home / "filler"

    def __enter__(self):
        home = self._person.wind_home
        home.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={self._size},mode=700", "tmpfs", home]
        needs(subprocess.run(mount, capture_output=True).returncode == 0, "the right to mount")
        return self

    def __exit__(self, *failure):
        self._person.settle()
        subprocess.run(["umount", "--lazy", self._person.wind_home], check=True)

    @property
    def is_full(self):
        return self._filler.exists()

    def fill(self):
        with contextlib.suppress(OSError), self._filler.open("ab", buffering=0) as out:
            while True:
                out.write(bytes(1 << 20))

    def free(self):
        self._filler.unlink(missing_ok=True)
