"""What tells a transcript's lines apart, for merging captures and for reading from midway."""

from collections.abc import Iterator

from msgspec import Struct

from wind.agents.transcripts import TranscriptFiles


class Identity(Struct, frozen=True, gc=False):
    """The parts of one line that identify it, and that scrubbing leaves alone."""

    id: str | None = None  # The agent's own. A line with none is known by its text.
    time: str | None = None  # Sorts as text, within one file.
    opens_turn: bool = False  # Another capture's lines may be put in ahead of it.
    continues: bool = False  # It is known only as a part of what the line before it began.
    progress: int = 0  # Of two states of a line that changes in place, the later has more.


ANONYMOUS = Identity()


class LineFormat:
    """The default format, which identifies lines by their text. Each `FORMAT` refines it."""

    has_header = False  # Whether a file's first line is needed to read its other lines.

    def identify(self, transcript: TranscriptFiles, name: str) -> Iterator[Identity]:
        """Yield an identity for each line of the JSON Lines file `name`."""
        return (ANONYMOUS for _ in transcript.lines(name))

    def gaps(self, transcript: TranscriptFiles) -> set[str]:
        """Name the lines that others follow on from, and that the transcript lacks."""
        return set()

    def is_rewritten(self, name: str) -> bool:
        """Tell whether the side file changes in place, so that its later version is right."""
        return False

    def inherited_lines(self, transcript: TranscriptFiles, name: str) -> int:
        """Return how many of the file's first lines a fork copied, where a side file says so."""
        return 0

    def inheritance_record(self, name: str, count: int) -> dict[str, bytes]:
        """Build the side file that records that count, keyed by its name."""
        return {}

    def main_file(self, transcript: TranscriptFiles) -> str | None:
        """Name the one file that holds the main thread, if a reader can begin at any turn of it."""
        return None

    def begins_turn(self, raw: bytes) -> bool:
        return False

    def setting(self, raw: bytes) -> str | None:
        """Name what the line sets for all later turns, if it does. It is called on every line."""
        return None
