"""`wind search` inside the real Claude Code's sandbox."""

import json
import shutil
import tempfile

from tests.support.mock_anthropic import MockAPI, bash, reply
from tests.support.person import needs
from tests.support.real import equip_with_claude
from tests.support.scripted import Claude

SANDBOX = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}


def test_the_local_store_is_searched_from_the_sandbox(ada):
    for program in ("bwrap", "socat"):
        (ada.home / "bin" / program).symlink_to(needs(shutil.which(program), program))
    # The sandbox makes sockets in the temporary folder, and a socket's path must be short.
    with MockAPI() as api, tempfile.TemporaryDirectory(dir="/tmp") as short:
        equip_with_claude(ada, api)
        ada.env |= {"TMPDIR": short, "CLAUDE_CODE_TMPDIR": short}
        Claude(ada, ada.up()).turn("Feed the walrus at noon").end().person.settle()
        api.add({"Look it up": [reply(bash("touch ~/probe; wind search walrus")), reply("Found.")]})
        settings = json.dumps({"sandbox": SANDBOX})

        ada.wind("up", "fix-login", "--", "-p", "Look it up", "--settings", settings)

    assert not (ada.home / "probe").exists()
    assert "Feed the walrus at noon" in ada.exported(ada.traces()[0])
    assert "Look it up" in ada.exported(ada.traces()[0])
