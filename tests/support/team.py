"""A server's store, used in this process."""

import hashlib
import io

import pytest

from tests.support import bundles
from wind.model.api import Note, OutcomeReport
from wind.model.messages import Call, Filters, Query, TurnRecord, UsageQuery, hashed
from wind.store import configured, sessions, traces, turns, usage
from wind.store.accounts import membership, tokens
from wind.store.database import now
from wind.store.search import queries
from wind.store.uploads import ingest


class Team:
    def __init__(self, place):
        self.place = place
        self.env = place.env | {"WIND_HOME": str(place.folder.parent)}
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.env.items():
                patch.setenv(name, value)
            self.store = configured.open_store()

    def member(self, name, org=None, admin=False):
        token = membership.add_user(self.store, f"{name}@example.com", org, admin=admin)
        return tokens.authenticate(self.store, token)

    def put(self, caller, data, **options):
        sha256 = hashlib.sha256(data).hexdigest()
        return ingest.put(self.store, caller, io.BytesIO(data), sha256, **options)

    def deliver(self, caller, session, text, conversation=None, **fields):
        """A conversation that says `text`. Its bundle, to send again."""
        files = bundles.exchange(text)
        _, data = bundles.make(session, conversation=conversation or text, files=files, **fields)
        self.put(caller, data)
        return data

    def report(self, caller, session, text, conversation="reported"):
        """A search and its turn's record, both of which say `text`."""
        ids = {"session_id": hashed(conversation), "turn_id": hashed(text)}
        turns.add_search(self.store, caller, session, Call(**ids, text=text), text, 3)
        said = {"user_text": text, "final_text": text, "steps": []}
        record = TurnRecord(**ids, harness="claude-code", status="completed", **said)
        turns.add_record(self.store, caller, record)

    def note(self, caller, session, text, time=None):
        sessions.add_note(self.store, caller, Note(hashed(text), session, text, time or now()))

    def settle(self, caller, session, outcome, time=None):
        report = OutcomeReport("report", session, outcome, time or now())
        sessions.set_outcome(self.store, caller, report)

    def search(self, caller, text, **filters):
        return queries.search(self.store, caller, Query(text, 20, Filters(**filters))).hits

    def traces(self, caller):
        return traces.page(self.store, caller, session=None, limit=1000, offset=0)

    def turns(self, caller):
        return turns.page(self.store, caller, prefix="", limit=100)

    def usage(self, caller, *by):
        return usage.add_up(self.store, caller, UsageQuery(list(by)))

    def input_tokens(self, caller):
        return sum(row.tokens.input for row in self.usage(caller))
