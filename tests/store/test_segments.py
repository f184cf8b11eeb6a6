"""A trace that grows by segments reads, counts and is found as one that came whole."""

import io
import random
from collections import Counter, defaultdict
from functools import partial

import pytest

from tests.bench.make_transcript import generate
from tests.support import bundles, captures
from tests.support.captures import Turn, files_of, numbered
from tests.support.reading import files_in
from tests.support.scripted import RECORDINGS
from wind.agents import registry, sections
from wind.model import bundle, records
from wind.model.bundle import Bundle, Link
from wind.model.records import Harness, Metadata, Provenance, Trace
from wind.store import contents, projects
from wind.store.lifecycle import backup, deleting, restore, retention, withdrawing
from wind.store.search import texts
from wind.store.uploads import appending, growth
from wind.util.errors import Refused

COUNTED = ("models", "tools", "speeds", "service_tiers", "subagents", "unread", "mcp_servers")


class Sender:
    """Sends ever longer versions of a transcript, each but the first as a segment."""

    def __init__(self, team, caller, agent="claude", session=None):
        self.team, self.caller, self.session = team, caller, session or bundles.session()
        self.harness = registry.get(agent).harness
        self.id = records.trace_id(self.session.id, self.harness, "c")
        self.sent, self.head, self.revision, self.chain = {}, None, 0, "chain0"

    def pack(self, files, *, running=True, whole=False):
        self.revision += 1
        link = Link(f"{self.chain}-{self.revision}", self.chain, None if whole else self.head)
        metadata = Metadata(provenance=Provenance(1, Harness(self.harness)))
        trace = Trace(self.id, self.revision, self.session.id, "c", metadata, running)
        with bundle.Writer(out := io.BytesIO()) as writer:
            for name, data in files.items():
                if not link.after or data != self.sent.get(name):
                    writer.add(name, [data[len(self.sent.get(name, b"")) if link.after else 0 :]])
            writer.seal(self.session, trace, link)
        self.sent, self.head = files, link.id
        self.chain = self.chain if running else f"chain{self.revision}"
        return out.getvalue()

    def send(self, files, **options):
        return self.team.put(self.caller, self.pack(files, **options))

    def files(self):
        with contents.open_bundle(self.team.store, self.caller, self.id) as source:
            return captures.contents(Bundle(source))

    def listed(self):
        return next(x for x in self.team.traces(self.caller) if x.document["id"] == self.id)

    def derived(self):
        sql = self.team.place.sql
        [(row,)] = sql(f"SELECT id FROM traces WHERE uid = '{self.id}'")
        said = defaultdict(Counter)
        for passage, turn in sql(f"SELECT id, number FROM passages WHERE trace_id = {row}"):
            said[turn].update(map(tuple, texts.of(self.team.store, passage)))
        listed = self.listed()
        known = listed.document["metadata"]["provenance"]
        return (
            [known.get(name) for name in COUNTED],
            (known["session"]["turns"], listed.title, dict(said)),
            Counter(
                sql(f"SELECT time, model, input, output FROM responses WHERE trace_id = {row}")
            ),
        )


def growing(files, rng, steps):
    """Versions of the files that each add some lines, wherever those happen to end."""
    lines = {
        name: data.splitlines(keepends=True) if name.endswith(".jsonl") else [data]
        for name, data in files.items()
    }
    for share in sorted(rng.random() for _ in range(steps)):
        taken = {name: b"".join(its[: int(share * len(its)) + 1]) for name, its in lines.items()}
        yield {name: data for name, data in taken.items() if "/" not in name or share > 0.4}
    yield files


def recorded():
    for main in sorted(RECORDINGS.glob("**/projects/*/*.jsonl")):
        beside = files_in(main.parent, f"{main.stem}/**/*")
        yield pytest.param("claude", {main.name: main.read_bytes()} | beside, id=main.stem[:8])
    for folder in sorted([*RECORDINGS.glob("codex/*"), *RECORDINGS.glob("older/codex-*")]):
        found = {path.name: path.read_bytes() for path in sorted(folder.rglob("rollout-*"))}
        yield pytest.param("codex", found, id=folder.name)
    for agent in captures.WRITERS:
        yield pytest.param(agent, made_up(agent, 8), id=agent)


def made_up(agent, turns):
    """Less the subagents that no call launched, which go with whichever turn is the last."""
    found = files_of(agent, numbered(*range(1, turns + 1)))
    return {name: data for name, data in found.items() if "subagents" not in name}


@pytest.fixture
def short_sections(monkeypatch):
    for module in (sections, growth):
        monkeypatch.setattr(module, "SECTION_BYTES", 1500)
    monkeypatch.setattr(bundle, "FRAME_BYTES", 4000)


@pytest.mark.parametrize(("agent", "files"), list(recorded()))
def test_any_split_gives_the_totals_and_text_of_one_capture(
    team, admin, short_sections, agent, files
):
    whole, split = Sender(team, admin, agent), Sender(team, admin, agent)
    whole.send(files, running=False)

    for version in growing(files, random.Random(len(files)), 5):
        assert split.send(version).extendable

    assert split.listed().document["running"] is True
    assert (split.files(), split.derived()) == (files, whole.derived())


@pytest.mark.engines
@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_turn_is_indexed_from_the_last_sections_alone(
    team, admin, short_sections, monkeypatch, agent
):
    version = partial(made_up, agent)
    sender, whole = Sender(team, admin, agent), Sender(team, admin, agent)
    whole.send(version(24), running=False)
    sender.send(version(18))
    read, lengths = growth._in_memory, []

    def measured(excerpt):
        lengths.append(len(b"".join(excerpt.chunks(excerpt.names()[0]))))
        return read(excerpt)

    monkeypatch.setattr(growth, "_in_memory", measured)
    monkeypatch.setattr("wind.store.search.index.add_trace", lambda *_: pytest.fail("read whole"))
    monkeypatch.setattr(appending, "MAX_SEGMENTS", 3)
    for turns in range(19, 25):
        sender.send(version(turns), running=turns < 24)

    assert (len(lengths), max(lengths) < max(map(len, version(24).values())) / 3) == (6, True)
    assert (sender.files(), sender.derived()) == (version(24), whole.derived())
    assert "running" not in sender.listed().document
    assert (team.place.sql("SELECT * FROM segments"), len(team.place.bundles())) == ([], 2)


def test_lines_that_later_turns_write_or_replace_are_claimed_as_in_one_capture(
    team, admin, tmp_path
):
    generate(1, 3, tmp_path / "c.jsonl")
    files = {"c.jsonl": (tmp_path / "c.jsonl").read_bytes()}
    whole, split = Sender(team, admin), Sender(team, admin)
    whole.send(files, running=False)

    for version in growing(files, random.Random(1), 6):
        split.send(version)

    rows = team.place.sql("SELECT trace_id, path, lines FROM written_files ORDER BY path")
    first, second = ([row[1:] for row in rows if row[0] == trace] for trace in (1, 2))
    assert first
    assert (second, split.derived()) == (first, whole.derived())


def versions(*counts, agent="codex"):
    return [files_of(agent, numbered(*range(1, count + 1))) for count in counts]


def turns_found(team, caller):
    return sorted(hit.turn for hit in team.search(caller, "Prompt"))


def test_a_segment_is_taken_once_and_only_in_its_place(team, admin):
    sender = Sender(team, admin, "codex")
    first, second, third = (sender.pack(version) for version in versions(1, 2, 3))

    outcomes = []
    for data in (second, first, third, second, second, third, second, first):
        try:
            outcomes.append(team.put(admin, data).revision)
        except Refused:
            outcomes.append(None)

    assert outcomes == [None, 1, None, 2, 2, 3, None, 3]
    assert ([sender.files()], turns_found(team, admin)) == (versions(3), [1, 2, 3])


def test_nobody_else_can_add_to_a_trace_or_withdraw_it(team, admin):
    sender, bob = Sender(team, admin, "codex"), team.member("bob")
    first, second = (sender.pack(version) for version in versions(1, 2))
    team.put(admin, first)

    with pytest.raises(Refused, match="someone else"):
        team.put(bob, second)
    withdrawing.withdraw(team.store, bob, sender.id, sender.chain)

    assert turns_found(team, admin) == [1]


@pytest.mark.engines
def test_a_withdrawal_goes_back_to_the_ended_turns_of_every_machine(team, admin, monkeypatch):
    monkeypatch.setattr(appending, "MAX_SEGMENTS", 1)
    sender = Sender(team, admin, "codex")
    for count, version in enumerate(versions(1, 2, 3, 4), 1):
        sender.send(version, running=count > 1)
    team.put(admin, captures.capture(sender.session, "codex", files_of("codex", numbered(5))))
    assert (turns_found(team, admin), sender.listed().document["running"]) == (
        [1, 2, 3, 4, 5],
        True,
    )

    for _ in range(2):
        withdrawing.withdraw(team.store, admin, sender.id, sender.chain)

    assert sender.files() == files_of("codex", numbered(1, 5))
    assert (turns_found(team, admin), len(team.place.bundles())) == ([1, 2], 1)
    assert "running" not in sender.listed().document
    assert sum(row.tokens.output for row in team.usage(admin)) == 1 + 5


def test_a_withdrawn_conversation_leaves_nothing_and_can_be_captured_again(team, admin):
    sender = Sender(team, admin, "codex")
    files = [files_of("codex", [Turn(1, "narwhal"), Turn(2, "narwhal")][:n]) for n in (1, 2)]
    for version in files:
        sender.send(version)

    withdrawing.withdraw(team.store, admin, sender.id, sender.chain)

    assert (team.traces(admin), team.usage(admin), team.place.holders_of("narwhal")) == ([], [], [])
    sender.send(files[0], whole=True)
    assert len(team.search(admin, "narwhal")) == 1


def test_a_late_secret_leaves_the_index_and_what_a_withdrawal_would_go_back_to(team, admin):
    sender, secret = Sender(team, admin, "codex"), captures.secret(random.Random(1))

    def version(count, word):
        return files_of("codex", [Turn(n, f"Prompt {word} here") for n in range(1, count + 1)])

    sender.send(version(1, secret), running=False)
    sender.send(version(2, secret))
    sender.send(version(3, "[REDACTED:known-value]"), whole=True)

    assert (team.place.holders_of(secret), team.search(admin, secret)) == ([], [])
    withdrawing.withdraw(team.store, admin, sender.id, sender.chain)
    assert sender.files() == version(1, "[REDACTED:known-value]")


@pytest.mark.engines
@pytest.mark.parametrize("by", ["forgetting", "retention"])
def test_deleting_reaches_every_segment(team, admin, short_sections, by):
    sender = Sender(team, admin, "codex")
    for count, version in enumerate(versions(4, 8, 9)):
        sender.send(version, running=count > 0)
    tables = "SELECT 1 FROM segments", "SELECT 1 FROM sections"
    assert all(map(team.place.sql, tables))

    if by == "forgetting":
        deleting.forget(team.store, admin, sender.id)
    else:
        projects.set_retention(team.store, admin, bundles.PROJECT, projects.NO_CONTENT)
        retention.enforce(team.store)
        assert sum(row.tokens.output for row in team.usage(admin)) == sum(range(10))
        assert not sender.send(*versions(10), whole=True, running=False).extendable
        assert sum(row.tokens.output for row in team.usage(admin)) == sum(range(11))
        assert "running" not in sender.listed().document

    assert (*map(team.place.sql, tables), team.place.bundles()) == ([], [], {})


@pytest.mark.engines
@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_a_backup_holds_a_running_trace_and_does_not_undo_its_withdrawal(
    team, teams, engine, admin, tmp_path, monkeypatch, is_withdrawn
):
    sender = Sender(team, admin, "codex")
    for count, version in enumerate(versions(1, 2, 3)):
        sender.send(version, running=count > 0)
    backup.write(team.store, tmp_path / "backup.zip")
    if is_withdrawn:
        withdrawing.withdraw(team.store, admin, sender.id, sender.chain)

    sender.team = teams(engine)
    for name, value in team.env.items():  # To reach the first store's revocation log.
        monkeypatch.setenv(name, value)
    restore.load(sender.team.store, tmp_path / "backup.zip", with_local=False)

    assert [sender.files()] == versions(1 if is_withdrawn else 3)
    if not is_withdrawn:
        sender.send(*versions(4))
        assert turns_found(sender.team, admin) == [1, 2, 3, 4]
