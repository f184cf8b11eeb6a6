"""What the last release stored and installed still works after an upgrade in place.

The release comes from this repository's history. Both versions are used through the command line
and the hooks alone, so the test knows none of their formats.
"""

import io
import json
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from contextlib import ExitStack

import pytest

from tests.support import scripted_codex, scripted_cursor, scripted_opencode
from tests.support.person import BIN, ROOT, Person, needs, wait_for
from tests.support.scripted import Claude, shapeless
from tests.support.server import Server

RELEASE = "e080a40b3ccd4c2f620ea84ec270b8258a3bdc09"
SCRIPT = "from wind.__main__ import main\nif __name__ == '__main__':\n    main()\n"
OTHER_AGENTS = {
    "codex": scripted_codex.StandIn,
    "cursor": scripted_cursor.StandIn,
    "opencode": scripted_opencode.StandIn,
}


class Installation:
    """A Python environment whose wind can be replaced, while its paths stay as hooks name them."""

    def __init__(self, folder, source):
        venv.create(folder, symlinks=True)
        self.program = folder / "bin/wind"
        self.program.write_text(f"#!{folder}/bin/python\n{SCRIPT}")
        self.program.chmod(0o755)
        version = "python{}.{}".format(*sys.version_info)
        self._link = folder / "lib" / version / "site-packages/wind.pth"
        self.install(source)

    def install(self, source):
        """The libraries are those of the tests' own environment, whose wind is not seen."""
        self._link.write_text(f"{source}\n{sysconfig.get_path('purelib')}\n")
        asking = (self.program.with_name("python"), "-Ic", "import wind; print(wind.__file__)")
        assert subprocess.check_output(asking, text=True) == f"{source}/wind/__init__.py\n"


class User(Person):
    """Someone whose `wind` is that of an installation."""

    preloaded = None  # Each command must start from what is installed at that moment.

    def __init__(self, home, installation):
        self.program = installation.program
        super().__init__(home, home.name)
        self.env["PATH"] = self.env["PATH"].replace(str(BIN), str(self.program.parent))

    def run(self, program, *arguments, **options):
        return super().run(self._own(program), *arguments, **options)

    def start(self, program, *arguments, **options):
        return super().start(self._own(program), *arguments, **options)

    def _own(self, program):
        return self.program if str(program) == str(BIN / "wind") else program

    def stored(self, stream="local"):
        """Each trace's row, by its conversation's id, once all that can be delivered has been."""
        self.settle()
        self.wind("flush", check=False)
        rows = self.traces("--stream", stream)
        by_id = {row["conversation"]: row for row in rows}
        assert len(by_id) == len(rows), "a conversation was doubled"
        return by_id

    def use_rules_of(self, cache):
        """Spare this home the compiling of the scrub rules."""
        shutil.copytree(cache, self.wind_home / "cache", dirs_exist_ok=True)

    def shown(self, row, stream="local"):
        return self.wind("show", row["id"], "--stream", stream).stdout

    def finds(self, word, stream="local"):
        return word in self.wind("search", word, "--stream", stream).stdout


@pytest.fixture
def release(tmp_path):
    # The checkout may be another user's, as in a container.
    git = ("git", "-c", "safe.directory=*", "-C", ROOT)
    archive = subprocess.run([*git, "archive", RELEASE, "wind", "templates"], capture_output=True)
    needs(
        archive.returncode == 0, f"commit {RELEASE[:7]} in this clone; run: git fetch --unshallow"
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"


def assert_kept(before, after):
    """A row may gain fields, and keeps those that it had."""
    for conversation, row in before.items():
        assert {field: after[conversation][field] for field in row} == row


def test_one_persons_store_hooks_and_conversations(tmp_path, release, warm_cache):
    installation = Installation(tmp_path / "venv", release)
    with User(tmp_path / "ada", installation) as ada:
        secret = shapeless()
        (ada.repo / ".env").write_text(f"WIDGET={secret}\n")
        ada.commit("Include", {".worktreeinclude": ".env\n"})
        worktree = ada.up("x")
        ada.wind("scrub")  # Or each of the first hooks' workers would compile the rules.
        ada.wind("setup", *(word for name in OTHER_AGENTS for word in ("--agent", name)))
        stored = Claude(ada, worktree).turn("Stored", "An aardvark.").end()
        forgotten = Claude(ada, worktree).turn("Forgotten").end()
        ada.wind("forget", ada.stored()[forgotten.id]["id"], "--yes")
        running = Claude(ada, worktree).turn("Running", f"A badger, {secret}.")
        killed = Claude(ada, worktree).turn("Killed", "A capybara.")
        ended = Claude(ada, worktree).turn("Ended", "A dormouse.")
        ada.settle()
        ada.configure("[scrub]\npatterns = ['(']")  # So that its capture fails.
        ended.end()
        before = ada.stored()
        killed.kill()
        ada.configure("")
        for checkout in (ada.repo, worktree):  # Now only `sessions/` knows the value.
            (checkout / ".env").unlink()
        assert list(before) == [stored.id]
        hooks = ada.settings.read_bytes()

        installation.install(ROOT)
        ada.use_rules_of(warm_cache)

        assert_kept(before, ada.stored())
        assert ada.finds("aardvark")
        running.turn("Go on", "An egret.").end()
        Claude(ada, worktree, resume=stored).turn("Resumed", "A ferret.").end()
        Claude(ada, worktree, resume=forgotten).turn("Once more").end()
        # The release's command never got the payload that Cursor's CLI appends to it.
        ada.wind("setup", "--agent", "cursor")
        others = [agent(ada, worktree).turn("Hello").end() for agent in OTHER_AGENTS.values()]
        after = ada.stored()
        assert set(after) == {one.id for one in (stored, running, killed, ended, *others)}
        said = {stored: ("aardvark", "ferret"), running: ("badger", "egret")}
        for one, words in (said | {killed: ["capybara"], ended: ["dormouse"]}).items():
            text = ada.shown(after[one.id])
            assert [text.count(word) for word in words] == [1] * len(words), text
        assert ada.settings.read_bytes() == hooks
        assert ada.holders_of(secret, "store") == []
        ada.wind("down", "x")
        assert not worktree.exists()


@pytest.mark.engines
def test_a_teams_server_spool_backup_and_older_client(
    tmp_path, release, warm_cache, engine, places
):
    upgraded, left_as_is = (Installation(tmp_path / name, release) for name in ("venv", "other"))
    with ExitStack() as stack:
        host, spare, ada = (
            stack.enter_context(User(tmp_path / name, upgraded))
            for name in ("host", "spare", "ada")
        )
        bob = stack.enter_context(User(tmp_path / "bob", left_as_is))
        server = stack.enter_context(Server(host, places(engine, host.wind_home / "store")))
        url = server.url
        adas, bobs = (server.sign_in(one).up("x", "--stream", url) for one in (ada, bob))
        ada.wind("scrub")
        delivered = Claude(ada, adas).turn("Delivered", "An aardvark.").end()
        before = ada.stored(url)
        host.wind("admin", "backup", tmp_path / "backup.zip")
        server.kill()
        spooled = Claude(ada, adas).turn("Spooled", "A badger.").end()
        ada.settle()
        assert "kept in the spool" in ada.wind("down", "x", "-m", "Ship on Monday").stderr
        assert list(before) == [delivered.id]
        bob.use_rules_of(ada.wind_home / "cache")

        upgraded.install(ROOT)
        for user in (host, spare, ada):
            user.use_rules_of(warm_cache)

        server.start()
        after = ada.stored(url)
        assert_kept(before, after)
        assert "Ship on Monday" in ada.shown(after[spooled.id], url)
        assert ada.finds("aardvark", url) and ada.finds("badger", url)

        late = Claude(bob, bobs).turn("From an older client", "A capybara.").end()
        assert "capybara" in bob.shown(bob.stored(url)[late.id], url)
        assert bob.finds("capybara", url)
        running = Claude(ada, ada.up("live", "--live", "--stream", url))
        for words in ("A dormouse.", "An echidna."):
            running.turn("From a newer client", words).person.settle()
        assert "echidna" in bob.shown(bob.stored(url)[running.id], url)
        running.end().person.settle()

        server.kill()
        restored = Server(spare, places(engine, spare.wind_home / "store"))
        spare.wind("admin", "restore", "--yes", tmp_path / "backup.zip")
        restored.port = server.port
        stack.enter_context(restored)
        assert_kept(before, ada.stored(url))
        assert "aardvark" in ada.shown(before[delivered.id], url)
        assert ada.finds("aardvark", url)


def import_older_codex(person, word, *options):
    """A rollout as Codex 0.120 wrote it, whose tokens are only in `token_count` rows."""
    thread = scripted_codex.new_id()
    used = {"input_tokens": 900, "cached_input_tokens": 200, "output_tokens": 40}
    info = {"total_token_usage": used, "last_token_usage": used}
    search = {"type": "search", "query": f"{word} habitat"}
    header = {"id": thread, "cwd": str(person.repo), "cli_version": "0.120.0", "source": "cli"}
    rows = [
        ("session_meta", header | {"git": {"branch": "main"}}),
        ("turn_context", {"cwd": str(person.repo), "model": "gpt-5.4"}),
        ("event_msg", {"type": "user_message", "message": f"Find the {word}"}),
        ("response_item", {"type": "web_search_call", "status": "completed", "action": search}),
        ("event_msg", {"type": "agent_message", "message": "Found."}),
        *[("event_msg", {"type": "token_count", "info": info})] * 2,
    ]
    path = person.home / f".codex/sessions/2026/01/05/rollout-2026-01-05T09-00-00-{thread}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    stamped = ({"timestamp": "2026-01-05T09:00:00.000Z", "type": t, "payload": p} for t, p in rows)
    path.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in stamped))
    person.wind("import", "--yes", *options)


def assert_mended(person, stream, words):
    """Nothing is asked for but the usage, until it is right."""
    tokens, ask = {"input": 700, "output": 40, "cache_read": 200}, ("--stream", stream)

    def holds(counts, times=1):
        return all(counts.get(name) == count * times for name, count in tokens.items())

    wait_for(lambda: holds(person.json("usage", *ask)["total"], len(words)))
    models = [row["metadata"]["provenance"]["models"] for row in person.traces(*ask)]
    assert [holds(one["gpt-5.4"]) for one in models] == [True] * len(words)
    titles = [row["title"] for row in person.json("usage", "--by", "session", *ask)["rows"]]
    assert sorted(titles) == [f"Find the {word}" for word in words]
    assert len(person.json("search", "habitat", *ask)["hits"]) == len(words)


def test_older_codex_conversations_get_their_tokens_unasked(tmp_path, release):
    hosts, bobs = (Installation(tmp_path / name, release) for name in ("venv", "other"))
    with User(tmp_path / "host", hosts) as host, User(tmp_path / "bob", bobs) as bob:
        import_older_codex(bob, "aardvark")
        server = Server(host).start()
        server.sign_in(bob).wind("import", "--yes", "--stream", server.url)
        for stream in ("local", server.url):
            assert bob.json("usage", "--stream", stream)["rows"] == []
        server.kill()

        hosts.install(ROOT)
        server.start()
        import_older_codex(bob, "badger", "--stream", server.url)  # Still by the older client.
        assert_mended(bob, server.url, ["aardvark", "badger"])

        bobs.install(ROOT)
        assert_mended(bob, "local", ["aardvark"])
