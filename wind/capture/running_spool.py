"""The spool of running conversations: a chain of captures for each, kept apart until it ends.

A chain is a segment for each turn, after a whole bundle if the stream has none to add them to.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from wind.capture import recordings, spool
from wind.capture.recordings import Recording
from wind.model.api import Withdrawal
from wind.model.bundle import Bundle
from wind.util import files, formats, paths

MAX_ENTRIES = 100  # More are joined, since reading a chain opens them all.
_SENT = "sent.json"


class Chain:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._folder = paths.running_spool() / f"{recording.trace_id}.{recording.folder.name}"

    def entries(self) -> list[Path]:
        return sorted(self._folder.glob("*.zip"))

    @contextmanager
    def adding(self, revision: int) -> Iterator[IO[bytes]]:
        name = f"{revision:010}.zip"
        with files.replacing(self._folder / name, drafts=self._recording.folder) as out:
            yield out

    @contextmanager
    def joined(self, entries: list[Path]) -> Iterator[Bundle | None]:
        """Open the entries that lead to the last as one bundle. A crash can leave others."""
        with ExitStack() as opened:
            chain: list[Bundle] = []
            for path in reversed(entries):
                with suppress(FileNotFoundError):  # It has just been delivered.
                    bundle = Bundle(opened.enter_context(path.open("rb")))
                    if not chain or chain[-1].follows(bundle):
                        chain.append(bundle)
            for segment in chain[-2::-1]:
                chain[-1].append(segment)
            yield chain[-1] if chain else None

    def shorten(self) -> None:
        if len(entries := self.entries()) > MAX_ENTRIES:
            with self.joined(entries) as bundle:
                if bundle:
                    with self.adding(int(entries[-1].stem)) as out:
                        bundle.write(out)
            self.remove(entries[:-1])

    def remove(self, entries: list[Path]) -> None:
        for path in entries:
            path.unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def remember_sending(self, bundle: Bundle) -> None:
        """Save, before anything is sent, how to take it back."""
        if bundle.link and not (path := self._sent(bundle.link.chain)).exists():
            formats.write_json(path, Withdrawal(bundle.trace.id, bundle.link.chain, bundle.session))

    def sent(self) -> list[str]:
        """List the chains of which a stream may have some, and has not confirmed the end."""
        return [path.name.partition(".")[0] for path in self._recording.folder.glob(f"*.{_SENT}")]

    def confirm_end(self, chain: str) -> None:
        self._sent(chain).unlink(missing_ok=True)

    def request_withdrawal(self, chain: str) -> None:
        with suppress(FileNotFoundError):
            request = spool.withdrawal_path(self._recording.trace_id, chain)
            files.write(request, self._sent(chain).read_bytes())
            self._sent(chain).unlink()

    def _sent(self, chain: str) -> Path:
        return self._recording.folder / f"{chain}.{_SENT}"


def waiting() -> dict[str, Recording]:
    """Find the recordings that have a chain, by trace id."""
    found = {}
    for folder in paths.running_spool().glob("*.*.*.*"):
        trace_id, _, name = folder.name.partition(".")
        if not (recording := recordings.named(name)).folder.exists():  # The person gave it up.
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(FileNotFoundError):
            if os.listdir(folder):
                found[trace_id] = recording
    return found
