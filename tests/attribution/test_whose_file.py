"""Lines count only in the file that the agent wrote, and only where the history is whole."""

import hashlib
import io
import json
import random
import shutil
import uuid

import pytest

from tests.support import bundles
from tests.support.scripted import fake_token
from wind.attribution import blame
from wind.attribution.linking import Linker
from wind.git import GitFailed, changes
from wind.model.bundle import Bundle
from wind.model.records import MadeCommit
from wind.reports import receipt
from wind.scrub.scrubber import Scrubber
from wind.stream.local import LocalStream

REMOTE = "https://example.com/app.git"
SCAFFOLDS = {
    "{0}/migrations/0002_add.py": """class Migration(migrations.Migration):
    dependencies = [("{0}", "0001_initial")]
    operations = [
        migrations.AddField(field=models.DateTimeField(blank=True, null=True)),
    ]
""",
    ".github/workflows/{0}.yml": """on: [pull_request, workflow_dispatch]
runs-on: ubuntu-latest
steps:
  - uses: actions/checkout@v4
  - uses: actions/setup-node@v4
  - run: make {0}
""",
    "test_{0}.py": "".join(f"harness.register_fixture_{n}(SANDBOX)\n" for n in range(80))
    + 'name = "{0}"\n',
    "{0}/Dockerfile": "FROM debian:bookworm-slim\nWORKDIR /srv\nENTRYPOINT gunicorn_launcher\n",
    "{0}/__about__.py": """# Copyright Acme Holdings
#
# Unauthorized reproduction through whichever medium remains prohibited.
# Proprietary and confidential, notwithstanding applicable jurisdiction.
""",
}


def code(name, lines=4):
    return "".join(f"{name}_{n} = depot.reroute_parcel('{name}', {n})\n" for n in range(lines))


def notebook(*cells, as_lists=True):
    cells = [
        {
            "cell_type": "code",
            "outputs": [{"text": ["printed_by_the_kernel_17\n"]}],
            "source": cell.splitlines(keepends=True) if as_lists else cell,
        }
        for cell in cells
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


class History:
    """A repository and a store, both used in this process."""

    def __init__(self, ada):
        self.ada, self.repo, self.stream = ada, ada.repo, LocalStream(ada.home / "store")
        ada.git("remote", "add", "origin", REMOTE)

    def agent(self, *calls, cwd=None, **known):
        lines = [bundles.transcript("Go")]
        for number, arguments in enumerate(calls):
            use = {"type": "tool_use", "id": str(number), "name": "any", "input": arguments}
            message = {"id": str(number), "model": "opus", "content": [use]}
            lines.append(json.dumps({"type": "assistant", "message": message}).encode() + b"\n")
        name, known["cwd"] = str(uuid.uuid4()), str(cwd or self.repo)
        _, data = bundles.make(
            bundles.session(), conversation=name, files={"c.jsonl": lines}, **known
        )
        source = io.BytesIO(data)
        self.stream.deliver(source, Bundle(source), hashlib.sha256(data).hexdigest())
        return [name]

    def write(self, name, text):
        return {"file_path": str(self.repo / name), "content": text}

    def commit(self, files):
        return self.ada.commit("Change", files)

    def linker(self):
        return Linker(self.repo, self.stream, Scrubber().text)

    def answer(self, target, line=None):
        if line:
            return blame.of_line(self.linker(), self.repo / target, line)
        return blame.of_commit(
            self.linker(), self.repo, self.ada.git("rev-parse", target, cwd=self.repo)
        )

    def why(self, target, line=None):
        return [match.conversation for match in self.answer(target, line).matches]

    def clone(self, *options):
        source, self.repo = self.repo, self.ada.home / "clone"
        self.ada.git("clone", "-q", *options, source.as_uri(), self.repo)
        self.ada.git("remote", "add", "named", REMOTE, cwd=self.repo)


@pytest.fixture
def history(ada):
    return History(ada)


@pytest.mark.parametrize("name", SCAFFOLDS)
def test_shared_scaffolding_links_nothing(history, name):
    theirs, mine = ((name.format(x), SCAFFOLDS[name].format(x)) for x in ("orders", "people"))
    history.agent(history.write(*theirs))
    (history.repo / mine[0]).parent.mkdir(parents=True, exist_ok=True)
    (history.repo / mine[0]).write_text(mine[1])

    assert history.why(mine[0], 3) == []
    assert (history.why(history.commit(dict([mine]))), history.why(mine[0], 3)) == ([], [])


def test_a_licence_links_nothing_even_in_the_same_file(history):
    header = SCAFFOLDS["{0}/__about__.py"]
    block = "/*\n" + header.replace("# ", "").replace("#", "") + "*/\n"
    texts = {"a.py": header, "a.c": block, "LICENSE": header.replace("# ", "")}
    agent = history.agent(*(history.write(name, x + code("own")) for name, x in texts.items()))

    assert history.why(history.commit(texts)) == []
    assert history.why(history.commit({"a.py": header + code("own")})) == agent


def test_in_one_commit_each_file_has_its_own_author(history):
    name = "{0}/migrations/0002_add.py"
    files = {name.format(x): SCAFFOLDS[name].format(x) for x in ("orders", "people", "depots")}
    first, mine, second = files
    agents = [history.agent(history.write(one, files[one])) for one in (first, second)]

    history.commit(files | {"copy.py": files[first]})

    behind = [history.why(one, 4) for one in (first, second, mine, "copy.py")]
    assert behind == [*agents, [], []]


def test_a_file_is_followed_to_a_new_name_but_not_to_a_copy(history):
    agent = history.agent(
        history.write("moved.py", code("draft")),
        history.write("moved.py", code("moved") + code("dropped")),
        {"file_path": "moved.py", "old_string": code("dropped"), "new_string": ""},
        history.write("kept.py", code("kept")),
        history.write("old.py", code("renamed", 8)),
        {"command": "git mv old.py lib"},
    )
    history.ada.git("switch", "-qc", "unmerged")
    history.commit({"kept.py": code("kept")})
    history.ada.git("switch", "-q", "main")

    assert history.why(history.commit({"lib/né w.py": code("moved") + code("mine", 2)})) == agent
    assert (history.why("lib/né w.py", 1), history.why("lib/né w.py", 5)) == (agent, [])
    assert history.why(history.commit({"lib/old.py": code("renamed")})) == agent
    assert history.why(history.commit({"copy.py": code("kept")})) == []


def test_a_renamed_and_edited_file_is_followed_while_it_keeps_its_subject(history):
    agent = history.agent(history.write("ledger.py", code("ledger", 16)))
    mover = history.agent(history.write("tariff.py", code("tariff", 16)))
    history.agent(history.write("orders/depot.py", code("common", 16) + code("orders", 2)))
    history.agent(history.write("orders_depot.py", code("shared", 16) + code("orders", 1)))

    edited = code("ledger", 14) + code("mine", 2)
    assert history.why(history.commit({"books/settling.py": edited})) == agent
    assert (history.why("books/settling.py", 1), history.why("books/settling.py", 15)) == (
        agent,
        [],
    )
    assert history.why(history.commit({"lib/tariff.py": code("tariff", 14)})) == mover
    assert history.why(history.commit({"people/depot.py": code("common", 16)})) == []
    assert history.why(history.commit({"people_depot.py": code("shared", 16)})) == []


@pytest.mark.parametrize(
    ("theirs", "mine"),
    [
        ("user_depot.py", "account_depot.py"),
        ("user/depot.py", "account/depot.py"),
        ("0002_depot.py", "0003_depot.py"),
        ("depot.yml", "nightly.yml"),
    ],
)
def test_scaffolding_that_uses_a_word_of_its_name_links_nothing(history, theirs, mine):
    history.agent(history.write(theirs, code("user", 16) + code("theirs", 1)))

    assert history.why(history.commit({mine: code("user", 16) + code("mine", 1)})) == []


def test_the_file_is_known_however_the_agent_named_it(history):
    """The person commits half of each, so only the path can link it."""
    name, elsewhere = 'web/a b é".py', "/home/bob/app"
    patch = "*** Begin Patch\n*** Add File: other.py\n+x\n*** {}\n{}*** End Patch"
    ways = [
        lambda x: ({"file_path": f"{history.repo}/{name}", "content": x}, {}),
        lambda x: ({"path": '../web/a b é".py', "content": x}, {"cwd": history.repo / "web"}),
        lambda x: ({"file_path": f"{elsewhere}/{name}", "content": x}, {"cwd": f"{elsewhere}/web"}),
        lambda x: ({"file_path": f"/other/worktree/{name}", "content": x}, {}),
        lambda x: ({"file_path": f".claude/worktrees/side/{name}", "content": x}, {}),
        lambda x: ({"command": f"cd web && cat > 'a b é\".py' <<E\n{x}E"}, {}),
        lambda x: ({"input": patch.format(f"Add File: {name}", added(x))}, {}),
        lambda x: ({"input": patch.format(f"Update File: x\n*** Move to: {name}", added(x))}, {}),
        lambda x: ({"changes": {"x": {"move_path": name, "diff": f"@@ -1\n{added(x)}"}}}, {}),
        lambda x: ({"diff": f"--- /dev/null\n+++ b/{name}\t2027\n@@ -0,0 +1 @@\n{added(x)}"}, {}),
    ]

    def added(text):
        return "".join(f"+{line}" for line in text.splitlines(keepends=True))

    history.commit({name: ""})
    for number, way in enumerate(ways):
        call, known = way(code(f"way{number}", 8))
        agent = history.agent(call, **known)
        assert history.why(history.commit({name: code(f"way{number}")})) == agent, call


def test_a_folder_named_like_the_repository_is_another_place(history):
    history.agent(history.write("models.py", code("shared") + code("theirs")))

    assert history.why(history.commit({"app/models.py": code("shared")})) == []


def test_no_mixture_of_the_agents_lines_in_another_file_links(history):
    rng, lines = random.Random(3), code("scaffold", 30).splitlines(keepends=True)
    history.agent(
        *(history.write(f"agent_{n}.py", "".join(lines) + code(f"a{n}", 1)) for n in "12")
    )

    for number in range(5):
        history.ada.git("reset", "-q", "--hard", "main~" if number else "main")
        text = "".join(rng.sample(lines, rng.randint(3, 30))) + code("mine", rng.randrange(3))
        assert history.why(history.commit({f"mine_{number}.py": text})) == []


@pytest.mark.parametrize("as_lists", [True, False])
def test_a_notebooks_cells_are_linked_however_it_is_saved(history, as_lists):
    mine, cell, patched = code("mine"), code("cell").replace("'", '"'), code("patched")
    history.commit({"n.ipynb": notebook(mine)})
    agent = history.agent({"notebook_path": "n.ipynb", "new_source": cell, "edit_mode": "insert"})
    raw = "".join(f"+    {json.dumps(line)},\n" for line in patched.splitlines(keepends=True))
    patcher = history.agent({"input": f"*** Begin Patch\n*** Update File: n.ipynb\n{raw}"})
    writer = history.agent(history.write("draft.ipynb", notebook(code("whole"))))
    text = notebook(mine, cell, patched, as_lists=as_lists)
    (history.repo / "n.ipynb").write_text(text)

    def behind(word):
        return history.why("n.ipynb", text[: text.rindex(word)].count("\n") + 1)

    for _ in ("uncommitted", "committed"):
        found = [behind(word) for word in ("cell_1", "patched_1", "mine_1", "printed_by")]
        assert found == [agent, patcher, [], []]
        sha = history.commit({"n.ipynb": text})
    assert history.why(f"{sha}^") in (agent + patcher, patcher + agent)
    assert history.why(history.commit({"final.ipynb": notebook(code("whole"))})) == writer
    assert history.why(history.commit({"n.ipynb": notebook(mine, cell, patched, cell)})) == []


def test_a_secret_in_a_notebook_gets_no_hash(history):
    sha = history.commit({"n.ipynb": notebook(f'login("{fake_token()}")\nplot(berths)')})

    [change] = changes.read(history.repo, [sha], Scrubber().text)

    assert (change.added, change.patch_id) == (["plot(berths)"], None)


@pytest.mark.parametrize("cut", ["shallow", "replace", "graft file", "graft over a gap"])
def test_where_the_history_is_cut_nobody_is_named(history, cut):
    git, root = history.ada.git, history.ada.git("rev-parse", "HEAD")
    history.commit({"mine.py": code("mine")})
    oldest = history.commit({"oldest.py": code("oldest")})
    maker = history.agent(commits=[MadeCommit(oldest, "", 1, "Change")])
    writer = history.agent(history.write("late.py", code("late")))
    history.commit({"late.py": code("late")})
    if cut == "shallow":
        history.clone("--depth=2")
    elif cut == "graft file":
        (history.repo / ".git/info/grafts").write_text(f"{oldest}\n")
    else:
        git("replace", "--graft", oldest, *([root] if "gap" in cut else []))

    answer = history.answer("mine.py", 1)

    assert (answer.matches, answer.commit, answer.history_cut) == ([], None, True)
    assert (history.why(oldest), history.why("late.py", 1)) == (maker, writer)
    made = receipt.make(history.linker(), history.stream, history.repo, "HEAD^..HEAD", None)
    assert (len(made.conversations), made.history_cut) == (1, False)


def test_a_range_or_a_merge_that_reaches_the_cut_names_nobody(history):
    ada = history.ada
    history.agent(history.write("old.py", code("old")))
    history.commit({"first.py": "1"})
    history.commit({"old.py": code("old")})
    ada.git("branch", "feature")
    for number in "123":
        history.commit({"main.py": number})
    ada.git("switch", "-q", "feature")
    history.commit({"feature.py": "1"})
    ada.git("switch", "-q", "main")
    ada.git("merge", "-q", "--no-ff", "-m", "Merge", "feature")
    assert history.why("HEAD") == []
    history.clone("--depth=4")
    ada.git("fetch", "-q", "--depth=1", "origin", ada.git("rev-parse", "HEAD^"), cwd=history.repo)

    answer = history.answer("HEAD")
    told = ada.wind("receipt", "--markdown", cwd=history.repo)
    made = receipt.make(history.linker(), history.stream, history.repo, "HEAD^..HEAD^2", None)

    assert (answer.matches, answer.history_cut) == ([], True)
    assert (made.conversations, made.history_cut) == ([], True)
    assert "history is cut" in told.stdout and "shallow" in told.stderr
    assert "history is cut" in ada.wind("why", "README.md:1", cwd=history.repo).stdout


def test_a_partial_clone_fetches_what_it_needs_or_says_that_it_cannot(history):
    ada = history.ada
    ada.git("config", "uploadpack.allowFilter", "true")
    agent = history.agent(history.write("a.py", code("theirs")))
    history.commit({"a.py": code("theirs")})
    history.commit({"a.py": code("theirs") + code("mine")})
    history.clone("--filter=blob:none")
    offline = shutil.copytree(history.repo, ada.home / "offline")
    ada.git("remote", "set-url", "origin", ada.home / "gone", cwd=offline)

    assert (history.why("a.py", 1), history.why("a.py", 5)) == (agent, [])
    history.repo = offline
    with pytest.raises(GitFailed):
        history.why("a.py", 1)
