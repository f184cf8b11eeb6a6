"""Sets a person up with every real agent, and scripts each in the same terms."""

import json

from tests.support import mock_anthropic as anthropic
from tests.support import mock_codex_api as responses
from tests.support import mock_opencode as chat
from tests.support import real, real_codex

HEADLESS = {"claude": ["-p"], "codex": ["exec"], "opencode": ["run"]}


class Home:
    """A person with each agent and its scripted API."""

    def __init__(self, person, stack, permission):
        self.person = person
        self.claude = stack.enter_context(anthropic.MockAPI())
        self.codex = stack.enter_context(responses.MockAPI())
        self.opencode = stack.enter_context(chat.MockAPI())
        real.equip_with_claude(person, self.claude)
        real_codex.equip_with_codex(person, self.codex)
        chat.equip_with_opencode(person, self.opencode, permission={"bash": permission})
        if permission != "allow":
            person.settings.write_text(json.dumps({"permissions": {"defaultMode": "default"}}))
            config = person.home / ".codex/config.toml"
            config.write_text(f'sandbox_mode = "read-only"\n{config.read_text()}')
        person.wind("setup", "--agent", "codex")
        real_codex.grant_trust(person)

    def script(self, agent, prompt, command, answer):
        if agent == "claude":
            call = anthropic.reply(anthropic.thinking("Private thoughts."), anthropic.bash(command))
            self.claude.add({prompt: [call, anthropic.reply(answer)]})
        elif agent == "codex":
            call = responses.Reply(
                None, [responses.direct(*responses.shell(command))], "Private thoughts."
            )
            self.codex.add({prompt: [call, responses.Reply(answer)]})
        else:
            self.opencode.script[prompt] = [[chat.bash(command)], [answer]]

    def first_request(self, agent, prompt):
        """Its messages as (role, text), and all of it as text."""
        bodies = [one.get("body", one) for one in getattr(self, agent).requests]
        asked = [x for x in bodies if prompt in json.dumps(x) and "title" not in str(x.get("text"))]
        body = next(one for one in asked if agent == "codex" or one.get("tools"))
        said = body.get("messages") or body["input"]
        return [(one.get("role"), json.dumps(one)) for one in said], json.dumps(body)

    def served(self, agent, conversation):
        if agent == "claude":
            return real.served(self.claude, conversation)[0]
        if agent == "codex":
            return self.codex.served(lambda row: row["thread"] == conversation)[0]
        return self.opencode.served(conversation)[0]
