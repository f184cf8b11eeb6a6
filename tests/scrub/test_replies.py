"""A message that holds only a password."""

import json
import random

import pytest

from tests.scrub import corpus, fakes
from tests.support import scripted_codex, scripted_cursor, scripted_opencode
from tests.support.scripted import Claude

AGENTS = {
    "claude": Claude,
    "codex": scripted_codex.StandIn,
    "cursor": scripted_cursor.StandIn,
    "opencode": scripted_opencode.StandIn,
}
FORMS = [
    '{"message":{"role":"user","content":"%s"}}\n',
    '{"role": "user", "content": [{"type": "text", "text": "%s\\n"}]}\n',
    '{"role":"user","content":[{"type":"input_text","text":"%s"}]}\n',
    '{"role":"user","content":"%s."}\n',
    "Assistant: What is the password?\nUser: %s\nAssistant: Thanks.\n",
    json.dumps({"log": "What is it?\n\nhuman: %s\nagent: Thanks."}),
]
PASSWORDS = ["Walnut41!", "Tr0ub4dor&3", "kT9{a13}", "Qx7{a3};K<{a2}^9f|{a2}"]
OTHER_REPLIES = [
    *("continue", "PROJ-1234", "release-41", "feature/login-2", "src/app_v2.py", "Python311"),
    *("{h40}", "req_011C{a20}", "v1.22.3-rc1", "ada@example.com", "/compact", "getUser2FA()"),
    *("https://example.com/a/B3x9?q=1", "#1234567", "!pytest", "@src/Main2.tsx", "Perfect!!"),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", PASSWORDS)
def test_a_password_by_itself_goes(form, shape):
    text = form % fakes.shaped(random.Random(1), shape)
    assert corpus.MARKER.sub("%s", corpus.scrub(text)) == form


@pytest.mark.parametrize("shape", OTHER_REPLIES)
def test_another_reply_of_one_word_stays(shape):
    text = FORMS[0] % fakes.shaped(random.Random(1), shape)
    assert corpus.scrub(text) == text


def test_an_id_that_a_tool_returns_stays():
    block = {"type": "text", "text": fakes.shaped(random.Random(1), "kT9{a17}")}
    text = json.dumps({"type": "tool_result", "content": [block]})
    assert corpus.scrub(text) == text


@pytest.mark.parametrize("agent", AGENTS)
def test_a_reply_to_an_earlier_turns_question_stays_out_of_the_trace(ada, agent):
    password = fakes.shaped(random.Random(2), "kT9{a13}")
    chat = AGENTS[agent](ada, ada.up("app", "--agent", agent))
    chat.prompt("Migrate").answer("What is the database's password?").person.settle()

    chat.prompt(password).answer(f"I tried {password}.").end()

    [trace] = ada.flushed()
    assert "I tried [REDACTED:" in ada.exported(trace)
    assert password not in ada.exported(trace)
    assert ada.holders_of(password, "store") == []
