import json
import sys

from tests.support import bundles
from tests.support.scripted import Claude
from tests.web.browser import Reader
from wind.doctor import checks
from wind.model.messages import IndexStatus, UnreadOfAgent


def findings(ada, worktree, status):
    done = ada.wind("doctor", "--json", cwd=worktree, check=False)
    assert done.returncode == status, done.stdout
    checks = json.loads(done.stdout)["checks"]
    assert all(check["fix"] for check in checks if check["status"] != "ok")
    return {check["name"]: check["status"] for check in checks if check["status"] != "ok"}


def test_a_healthy_setup_passes_leaves_nothing_and_is_safe_to_paste(ada, server):
    ada.fake_agent("echo '2.1.358 (Claude Code)'")
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    before = sorted(ada.home.rglob("*"))

    assert findings(ada, worktree, 0) == {}

    assert sorted(ada.home.rglob("*")) == before
    pasted = ada.wind("doctor", "--json", cwd=worktree).stdout
    assert "canary" in pasted
    assert [x for x in (ada.token, ada.email, str(ada.home), server.url) if x in pasted] == []
    assert ada.traces() == []


def test_missing_dead_and_silenced_hooks_fail(ada):
    ada.fake_agent("echo 2.1.358")
    assert findings(ada, ada.repo, 1) == {"claude hooks": "fail", "manifest": "warn"}
    worktree = ada.up()
    good = ada.settings.read_text()

    ada.settings.write_text(good.replace(sys.executable, "/gone/python"))
    assert findings(ada, worktree, 1) == {"claude hooks": "fail", "claude canary": "fail"}

    ada.settings.write_text(json.dumps(json.loads(good) | {"disableAllHooks": True}))
    assert findings(ada, worktree, 1) == {"claude hooks": "fail"}


def test_what_loses_nothing_is_only_a_warning(ada, server):
    ada.fake_agent("echo 2.0.1")
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)
    server.kill()
    Claude(ada, worktree).turn("Hello").end().person.settle()
    (ada.home / ".gitconfig").unlink()
    (ada.wind_home / "credentials.toml").chmod(0o644)

    names = ("identity", "claude", "server", "spool", "file modes")
    assert findings(ada, worktree, 0) == dict.fromkeys(names, "warn")


def test_a_missing_token_a_broken_config_and_a_broken_manifest_fail(ada, server):
    ada.fake_agent("echo 2.1.358")
    worktree = server.sign_in(ada).up("fix-login", "--stream", server.url)

    ada.wind("auth", "logout")
    assert findings(ada, worktree, 1) == {"token": "fail"}

    ada.configure("nonsense = 1")
    ada.manifest_path(worktree).write_text("[]")
    assert findings(ada, worktree, 1).keys() >= {"settings", "manifest"}


def test_what_was_not_understood_is_named_wherever_a_trace_is_read(ada, server):
    client = server.client(server.sign_in(ada).token)
    files = bundles.exchange("Hello") | {"c/novel.bin": [b"x"]}
    files["c.jsonl"] += [b'{"type":"hologram"}\n'] * 2
    uploads = [
        bundles.make(bundles.session(), files=files),
        bundles.make(bundles.session(), harness="novel"),
    ]
    for upload in uploads:
        bundles.put(client, *upload).raise_for_status()
    (odd, _), (unknown, _) = uploads

    told, web = ada.wind("doctor", check=False).stdout, Reader(server.url, ada.token)

    for text in (told, ada.wind("show", odd).stdout, web.get(f"/traces/{odd}").text):
        assert "2 rows (hologram) and 1 file" in text
    unread = ada.json("show", odd)["metadata"]["provenance"]["unread"]
    assert unread == {"rows": {"hologram": 2}, "files": 1}
    assert "novel is an unknown agent" in told
    for text in (ada.wind("show", unknown).stderr, web.get(f"/traces/{unknown}").text):
        assert "not indexed" in text
    assert ada.json("show", unknown)["unknown_agent"] is True
    assert "1 trace still to be read" in ada.wind("usage").stderr


def test_only_rows_of_an_unknown_kind_call_for_an_upgrade():
    def fix_for(rows):
        status = IndexStatus(unread={"codex": UnreadOfAgent(rows=rows, traces=1)})
        return next(checks._index(status, "upgrade wind")).fix

    assert "upgrade" not in fix_for({"damaged": 1})
    assert "upgrade" in fix_for({"damaged": 1, "novel": 2})
