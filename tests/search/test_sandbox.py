"""Searching from an agent's sandbox, where the home is read-only and loopback is its own."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.network import listening, proxy_to
from tests.support.person import BIN, needs
from tests.support.scripted import Claude
from wind.store.engines.sqlite import Sqlite
from wind.util.errors import Unavailable


def search(person, worktree, *options, env=None):
    bwrap = needs(shutil.which("bwrap"), "bubblewrap")
    sandbox = (bwrap, "--ro-bind", "/", "/", "--dev", "/dev", *options)
    env = {"CLAUDECODE": "1", **(env or {})}
    return person.run(
        *sandbox, BIN / "wind", "search", "walrus", cwd=worktree, env=env, check=False
    )


def test_the_local_store_is_searched_whether_or_not_it_is_in_use(ada):
    worktree = ada.up()
    assert "MCP tool `search`" in search(ada, worktree).stderr  # There is no store yet.
    Claude(ada, worktree).turn("The first walrus").end().person.settle()
    assert "first walrus" in search(ada, worktree).stdout

    with closing(sqlite3.connect(ada.wind_home / "store/wind.db")) as held_open:
        held_open.execute("SELECT count(*) FROM traces").fetchall()
        Claude(ada, worktree).turn("The second walrus").end().person.settle()

        assert "second walrus" in search(ada, worktree).stdout


def test_a_server_is_searched_through_the_proxy_or_else_mcp_is_named(ada, server):
    url = "http://wind.test"
    with listening(proxy_to(server.port, [])) as proxy:
        ada.env["HTTP_PROXY"] = f"http://127.0.0.1:{proxy}"
        ada.wind("auth", "login", url, "--allow-http", input=server.token(ada.email))
        worktree = ada.up("x", "--stream", url)
        Claude(ada, worktree).turn("The first walrus").end().person.settle()
        running = {"CLAUDE_CODE_SESSION_ID": Claude(ada, worktree).turn("Look it up").id}
        ada.settle()

        assert "first walrus" in search(ada, worktree, env=running).stdout

    assert "MCP tool `search`" in search(ada, worktree, env=running).stderr
    assert "MCP" not in ada.fails("search", "walrus", cwd=worktree, env=running)


def test_a_read_without_a_lock_fails_if_a_writer_came(tmp_path, monkeypatch):
    Sqlite(tmp_path).database.close()
    os.utime(tmp_path / "wind.db", (1, 1))
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    reader = Sqlite(tmp_path)
    with closing(sqlite3.connect(tmp_path / "wind.db")) as writer:
        writer.execute("CREATE TABLE later (x)")

    with pytest.raises(Unavailable, match="changed as it was read"), reader.connected():
        reader.database.execute_sql("SELECT * FROM sqlite_master").fetchall()
