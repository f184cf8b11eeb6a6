"""WIND_TOKEN and `wind up --wait`."""

import json
import re
import shlex
import threading

from tests.support.person import wait_for
from tests.support.server import Front
from wind.util import locations

HOOK = shlex.join(locations.own_command("hook", "claude"))


def install_agent(person, last_line="exit 0"):
    """A headless Claude Code whose one turn shows its WIND_TOKEN."""
    path = person.home / "talk.jsonl"
    row = {"type": "user", "uuid": "u", "promptId": "p", "message": {"content": "It is %s"}}
    about = {"session_id": "talk", "transcript_path": str(path), "prompt_id": "p"}

    def hook(event):
        payload = json.dumps(about | {"hook_event_name": event, "source": "startup"})
        return f"echo {shlex.quote(payload)} | CLAUDE_PROJECT_DIR=$PWD {HOOK} $$ >/dev/null"

    write = f"printf {shlex.quote(json.dumps(row) + chr(10))} $WIND_TOKEN > {path}"
    person.fake_agent("\n".join([hook("SessionStart"), write, hook("SessionEnd"), last_line]))


def test_in_ci_a_token_in_the_variable_delivers_and_is_never_written(ada, server):
    token = server.token(ada.email)
    env = {"WIND_TOKEN": f"{token}\n", "CI": "true"}
    install_agent(ada)

    done = ada.wind("up", "job", "--stream", server.url, env=env)

    [trace] = server.client(token).get("/v1/traces").json()
    assert f"is in {server.url}; 1 secret removed" in done.stderr
    assert "It is [REDACTED" in ada.wind("show", trace["document"]["id"], env=env).stdout
    assert ada.holders_of(token) == server.host.holders_of(token) == []
    assert not (ada.wind_home / "credentials.toml").exists()
    assert "not signed in" in ada.fails("traces", "--stream", server.url)


def test_a_slow_server_is_left_to_the_background_without_a_warning(ada, server):
    install_agent(ada)
    may_answer = threading.Event()

    def hold_uploads(method, path):
        if method == "PUT":
            may_answer.wait(120)

    with Front(server) as front:
        server.sign_in(ada, url=front.url)
        front.answer = hold_uploads
        done = ada.wind("up", "job", "--stream", front.url)
        may_answer.set()
        wait_for(lambda: not ada.spooled())

        assert f"is being sent to {front.url} in the background" in done.stderr
        assert "warning" not in done.stderr
        assert len(ada.traces()) == 1


def test_waiting_fails_if_the_trace_is_left_on_the_machine(ada, server):
    env = {"WIND_TOKEN": server.token(ada.email)}
    install_agent(ada)
    with Front(server) as front:
        front.answer = lambda method, path: None if method == "GET" else (422, b"{}")

        said = ada.fails("up", "job", "--stream", front.url, "--wait", env=env)

        assert ("would be lost with this machine" in said, len(ada.spooled())) == (True, 1)
        assert ("is in the spool" in said, "kept in the spool" in said) == (True, True)
        offered = re.search("Read it with: wind (.*)", said)[1].split()
        assert "It is [REDACTED" in ada.wind(*offered, env=env).stdout
        ada.wind("up", "job", "--no-wait", env=env | {"CI": "1"})


def test_waiting_fails_if_the_hooks_cannot_run_and_keeps_the_agents_own_failure(ada):
    ada.up("job")
    ada.settings.write_text(
        json.dumps(json.loads(ada.settings.read_text()) | {"disableAllHooks": True})
    )
    ada.fake_agent('exit "$1"')

    statuses = [ada.wind("up", "job", "--wait", "--", n, check=False).returncode for n in "07"]

    assert statuses == [1, 7]


def test_an_agent_that_dies_after_its_launcher_is_captured_before_up_exits(ada):
    install_agent(ada)
    script = (ada.home / "bin/claude").read_text().split("\n")
    kept = [line for line in script[1:] if "SessionEnd" not in line and line != "exit 0"]
    ada.fake_agent("\n".join([*kept, "kill -9 $PPID; sleep 0.3"]), "inner")
    ada.fake_agent("inner >/dev/null 2>&1; true")

    done = ada.wind("up", "job", check=False)

    assert (done.returncode, "Trace " in done.stderr) == (137, True)


def test_the_token_goes_to_no_second_server_and_never_in_clear(ada, server):
    env = {"WIND_TOKEN": server.token(ada.email)}
    assert "unencrypted" in ada.fails("traces", "--stream", "http://wind.invalid", env=env)
    assert "WIND_TOKEN" in ada.fails("traces", "--stream", server.url, env={"WIND_TOKEN": "wrong"})
    ada.wind("traces", "--stream", server.url, env=env)

    with Front(server) as other:
        assert "not signed in" in ada.fails("traces", "--stream", other.url, env=env)

    assert other.requests == []
