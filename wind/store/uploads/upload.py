"""One upload, and the checks and writes that whole bundles and segments share."""

from typing import IO

from msgspec import Struct, structs

from wind.model.bundle import Bundle
from wind.model.records import Descriptor
from wind.store import sessions
from wind.store import traces as trace_store
from wind.store.access import Caller
from wind.store.database import Row, Store
from wind.store.engines.blobs import Key
from wind.store.schema import traces
from wind.store.uploads import admission
from wind.util import files
from wind.util.errors import Refused


class Overtaken(Exception):
    """A change to the trace, or to its project's retention, while an upload was being merged."""


class State(Struct):
    held: Row | None
    retained: bool  # Whether its project keeps content.

    @property
    def basis(self) -> object:
        """Return everything that a merge depends on, to detect a change meanwhile."""
        held = self.held or {}
        return self.retained, *map(held.get, ("sha256", "revision", "retained", "running"))


class Upload(Struct):
    caller: Caller
    session: Descriptor
    source: IO[bytes]
    bundle: Bundle
    key: Key

    def admit(self, store: Store) -> State:
        """Raise unless the caller may write the trace."""
        caller, trace = self.caller, self.bundle.trace
        retained = admission.admit(store, caller, self.session, trace, self.key)
        held = trace_store.row_of(store, self.key)
        if held and held["owner_id"] != caller.id:
            hint = f"keep this one with: wind flush --to-local {trace.id[:12]}"
            raise Refused(f"trace {trace.id} belongs to someone else", hint=hint)
        return State(held, retained)

    def require_unchanged(self, store: Store, state: State) -> State:
        if (now := self.admit(store)).basis != state.basis:
            raise Overtaken
        return now

    def key_for(self, bundle: Bundle, content: IO[bytes]) -> Key:
        """Name the blob of another bundle of this trace."""
        return structs.replace(
            self.key, revision=bundle.trace.revision, sha256=files.sha256(content)
        )

    def write_row(self, store: Store, held: Row | None, columns: Row) -> Row:
        columns = columns | {"session_id": sessions.enter(store, self.caller, self.session)}
        if held:
            store.update(traces, held["id"], columns)
            return held | columns
        columns |= {"organization_id": self.key.organization, "owner_id": self.caller.id}
        return columns | {"id": store.insert(traces, columns)}
