"""Model-labelled cases, the settings that an agent meets them in, and how they are scored.

A case is a line of a file in `cases/`. ⏎ is a newline and ⇥ a tab. «x» is a secret and ⟨x⟩ a
harmless value, where x is a maker's name or a shape from `fakes`.
"""

import json
import random
import re
from pathlib import Path
from typing import NamedTuple

from tests.scrub import fakes
from wind.scrub.scrubber import Scrubber

CASES = Path(__file__).with_name("cases")
UNTUNED = (
    CASES / "untuned"
)  # The classifier learns from these, and the rules are not fitted to them.
UNSEEN = CASES / "unseen"  # Only for measuring. Once anything is fitted to them, write new ones.
SECRETS = ["tokens", "secrets", "second-secrets", "third-secrets", "fourth-secrets"]
SECRETS += ["broad-secrets", "edge-secrets", "product-secrets"]
SECRETS += ["loose-secrets", "everyday-secrets", "structures-secrets"]
SECRETS += ["cloud-output-secrets", "cluster-output-secrets", "operations-secrets"]
SECRETS += ["mixed-output-secrets", "names-secrets"]
HARMLESS = ["harmless", "second-harmless", "third-harmless", "fourth-harmless"]
HARMLESS += ["broad-harmless", "edge-harmless", "product-harmless"]
HARMLESS += ["loose-harmless", "everyday-harmless", "structures-harmless"]
HARMLESS += ["cloud-output-harmless", "cluster-output-harmless", "operations-harmless"]
HARMLESS += ["mixed-output-harmless", "names-harmless"]
MARKER = re.compile(r"\[REDACTED:[a-z0-9-]+\]")
SLOT = re.compile("«(.*?)»|⟨(.*?)⟩")


class Case(NamedTuple):
    template: str
    text: str
    secrets: list[str]


def templates(name):
    """The cases of a set, given its name or the path of any file."""
    path = name if isinstance(name, Path) else CASES / f"{name}.txt"
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("## ")]


def templates_in(folder):
    return [one for path in sorted(folder.glob("*.txt")) for one in templates(path)]


def fill(template, rng):
    secrets = []

    def value(slot):
        made = fakes.make(rng, slot[1] or slot[2])
        if slot[1]:
            secrets.append(made)
        return made

    return Case(template, SLOT.sub(value, template.replace("⏎", "\n").replace("⇥", "\t")), secrets)


def cases(name, seed):
    return [fill(each, random.Random(f"{seed} {each}")) for each in templates(name)]


def _each_line(form):
    return lambda text: "\n".join(
        form.format(n, line) for n, line in enumerate(text.split("\n"), 8)
    )


def record(content):
    message = {"role": "user", "content": [{"type": "tool_result", "content": content}]}
    line = {"type": "user", "message": message, "version": "2.1.0", "gitBranch": "main"}
    return json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n"


def content(line):
    return json.loads(line)["message"]["content"][0]["content"]


def _html_safe(text):
    """As .NET, Go, Gson and PHP write JSON."""
    escaped = json.dumps(text)[1:-1]
    escaped = re.sub(
        r"""\\.|[<>&='+/]""",
        lambda m: (
            {'\\"': "\\u0022", "/": "\\/"}.get(m[0])
            or (m[0] if len(m[0]) > 1 else f"\\u{ord(m[0]):04x}")
        ),
        escaped,
    )
    return f'{{"output": "{escaped}"}}\n'


def _coloured(text):
    lit = re.sub(r"(?i)pass|key|token|_|=", "\x1b[01;31m\x1b[K\\g<0>\x1b[m\x1b[K", text)
    return _each_line("\x1b[32m{1}\x1b[0m")(lit)


SETTINGS = {
    "plain": lambda text: text + "\n",
    "crlf": lambda text: f"one\n{text}\ntwo\n".replace("\n", "\r\n"),
    "json": record,
    "after a newline": lambda text: record(f"output\n{text}\nthe end"),
    "numbered": lambda text: record(_each_line("{:>6}→{}")(text)),
    "numbered, ascii": lambda text: json.dumps({"text": _each_line("{:>6}→{}")(text)}) + "\n",
    "cat -n": lambda text: record(_each_line("{:>6}\t{}")(text)),
    "grep": lambda text: record(_each_line("deploy/prod/app.conf:{}:{}")(text)),
    "diff": lambda text: record("@@ -0,0 +1 @@\n" + _each_line("+{1}")(text)),
    "patch lines": lambda text: record(["+" + line for line in text.split("\n")]),
    "colour": lambda text: record(_coloured(text)),
    "nested": lambda text: record(json.dumps({"stdout": text})),
    "nested thrice": lambda text: record(json.dumps([json.dumps({"a": json.dumps({"b": text})})])),
    "html-safe json": _html_safe,
}


def scrub(text, scrubber=None):
    return b"".join((scrubber or Scrubber()).blocks([text.encode()])).decode()


def decoded(text):
    """All the text in `text`, at every depth of JSON, without colours."""
    try:
        value = json.loads(text)
    except ValueError:
        return re.sub(r"\x1b\[[\d;]*[mK]", "", text)

    def strings(node):
        if isinstance(node, dict):
            return [each for pair in node.items() for part in pair for each in strings(part)]
        if isinstance(node, list):
            return [each for part in node for each in strings(part)]
        return [decoded(node) if isinstance(node, str) else str(node)]

    return "\n".join(strings(value))


def leaks(case, output):
    """Whether eight characters in a row of any secret are left; all of it, if it is shorter."""
    text, public = MARKER.sub("\0", decoded(output)), SLOT.sub("\0", case.template)
    for line in (line for secret in case.secrets for line in re.split(r"\n|\\n", secret)):
        size = min(8, len(line))
        pieces = (line[at : at + size] for at in range(len(line) - size + 1))
        if size >= 4 and any(piece in text and piece not in public for piece in pieces):
            return True
    return False


def trials(name, seed):
    """Each case in each setting."""
    return [(setting, case) for case in cases(name, seed) for setting in SETTINGS]


def misses(name, seed):
    """The settings and cases in which a secret stayed, and how many were tried."""
    tried = trials(name, seed)
    return [(s, c) for s, c in tried if leaks(c, scrub(SETTINGS[s](c.text)))], len(tried)


def false_alarms(name, seed):
    """The settings and cases in which something harmless changed, and how many were tried."""
    tried = trials(name, seed)
    return [(s, c) for s, c in tried if scrub(text := SETTINGS[s](c.text)) != text], len(tried)
