"""The tables, as queries name them. `migrations/` makes them."""

from typing import Any

from peewee import Table


def _table(name: str, columns: str) -> Any:  # Any, since a Table's columns are dynamic.
    return Table(name, columns.split())


organizations = _table("organizations", "id name rates")
users = _table("users", "id organization_id email admin removed_at")
tokens = _table("tokens", "id user_id sha256 label created_at used_on revoked_at")
logins = _table("logins", "sha256 token_id once expires_at")
invitations = _table("invitations", "sha256 user_id expires_at")
projects = _table("projects", "id organization_id name retain_days")
sessions = _table(
    "sessions",
    "id organization_id uid project_id owner_id title visibility issue created_at"
    " outcome outcome_at commits",
)
notes = _table("remarks", "session_id uid owner_id time text")
traces = _table(
    "traces",
    "id organization_id uid session_id owner_id revision sha256 retained indexed harness"
    " conversation_hash branch person models turns connection api_key_present ended_at"
    " received_at opening document started_at reader_version name continues"
    " blob_revision head running settled",  # `contents.py` explains these.
)
segments = _table("segments", "trace_id revision packed")
sections = _table("sections", "trace_id start earlier_turns packed")
redactions = _table("redactions", "trace_id kind count name rotated_at rotated_by")
unread_counts = _table("unread_counts", "trace_id kind count")  # A null kind counts files.
deleted_traces = _table("deleted_traces", "organization_id uid revision ended_at last_session_id")
loose_blobs = _table("loose_blobs", "organization_id uid conversation_hash")
tombstones = _table("tombstones", "owner_id conversation_hash forgotten_at")
searching_turns = _table(
    "searching_turns", "id uid session_id owner_id conversation_hash turn_hash time has_text record"
)
searches = _table("searches", "id turn_id call_hash query text hits time")
passages = _table(
    "passages",
    "id session_id owner_id trace_id number record_id conversation_hash turn_hash time harness"
    " models branch person prose_length tool_length markers",
)
responses = _table(
    "responses",
    "trace_id key time model by_subagent input output cache_write cache_read service_tier speed",
)
contested_responses = _table("contested_responses", "key")
usage_totals = _table(
    "usage_totals",
    "organization_id reader_id detail span time digest trace_id session_id owner_id person"
    " project_id outcome harness connection api_key_present model service_tier speed by_subagent"
    " responses input output cache_write cache_read",
)
made_commits = _table("made_commits", "trace_id sha authored_at turn subject patch_id")
written_lines = _table("written_lines", "fingerprint trace_id turn whole")
written_files = _table("written_files", "trace_id path lines others")  # As in FileClaim, packed.
passage_texts = _table("passage_texts", "id packed")
term_shards = _table("term_shards", "id first_passage room has_removed")  # SQLite's only.
blob_place = _table("blob_place", "mark marked")
mentions = _table("mentions", "trace_id reference")
unscanned_traces = _table("unscanned_traces", "trace_id")
revocations = _table("revocations", "name kind subject entry published")
revocation_log = _table("revocation_log", "name")
