"""Hundreds of commits, by agents and by hand, rewritten in every way that people do."""

import random

from tests.support.coding import Coder
from wind.attribution import blame
from wind.attribution.linking import Linker
from wind.scrub.scrubber import Scrubber
from wind.stream.local import LocalStream

NOUNS = ["invoice", "ledger", "parcel", "voucher", "tariff", "roster", "quota", "depot", "berth"]
VERBS = ["settle", "audit", "reroute", "accrue", "dispatch", "reconcile", "prorate", "void"]
HEAD = '"""Helpers."""\n\nimport os\nimport sys\n\nlogger = logging.getLogger(__name__)\n\n'
TAIL = '\n\nif __name__ == "__main__":\n    sys.exit(main())\n'
REWRITES = ["none", "amend", "rebase", "cherry-pick", "squash", "merge"]


class Story:
    def __init__(self, ada, seed):
        self.ada, self.rng, self.count = ada, random.Random(seed), 0
        self.truth = {}  # Each commit that ever existed, and the conversations behind it.

    def code(self):
        self.count += 1
        verb, noun, other = (self.rng.choice(words) for words in (VERBS, NOUNS, NOUNS))
        name = f"{verb}_{noun}_{self.count}"
        lines = [f"def {name}(self, {other}):", "    if value is None:", "        return None"]
        lines += [
            f"    {noun}_{self.count}_{n} = {other}.{verb}({self.rng.randrange(99)})"
            for n in range(self.rng.randint(0, 5))
        ]
        return "\n".join([*lines, "    return result\n"])

    def by_hand(self, place):
        """Boilerplate like the agents', and now and then a copy of one of their files."""
        old = sorted(place.glob("agent_*.py"))
        text = self.rng.choice([HEAD + TAIL, HEAD + self.code() + TAIL, self.code()])
        if old and self.rng.random() < 0.25:
            text = self.rng.choice(old).read_text()
        self.count += 1
        name = f"hand_{self.count}.py"
        self.truth[self.ada.commit("Update helpers", {name: text}, cwd=place)] = set()
        return name

    def by_agent(self, coder):
        code = self.code()
        name, how = f"agent_{self.count}.py", self.rng.randrange(4)
        coder.prompt(f"Task {self.count}")
        if how == 0:
            coder.write_file(name, HEAD + code + TAIL)
        elif how == 1:
            coder.here_document(name, code)
        else:
            name = self.by_hand(coder.directory)
            text = (coder.directory / name).read_text()
            last = text.splitlines(keepends=True)[-1]
            if how == 2:
                coder.edit(name, last, last + code)
            else:
                coder.read(name).write_file(name, text + code)
        if self.rng.random() < 0.6:
            sha = coder.commit("Update helpers", *self.rng.choice([[], ["-q"]]))
        else:
            self.ada.git("add", "-A", cwd=coder.directory)
            sha = self.ada.commit("Update helpers", cwd=coder.directory)
        self.truth[sha] = {coder.id}

    def branch(self, number):
        ada, name = self.ada, f"task-{number}"
        place, base = ada.up(name), ada.git("rev-parse", "main")
        for _ in range(self.rng.choice([1, 1, 2])):
            coder = Coder(ada, place)
            for _ in range(self.rng.randint(2, 4)):
                self.by_agent(coder)
            coder.answer("Done.").end()
        ada.settle()
        for _ in range(2):
            self.by_hand(ada.repo)
        self.rewrite(REWRITES[number % len(REWRITES)], place, name, base)

    def rewrite(self, how, place, name, base):
        ada = self.ada
        old = ada.git("rev-list", "--reverse", f"{base}..{name}").split()
        behind = [self.truth[sha] for sha in old]
        main = ada.git("rev-parse", "main")
        if how == "amend":
            (place / "amended.txt").write_text(self.code())
            ada.git("add", "-A", cwd=place)
            ada.git("commit", "-q", "--amend", "-m", "Reworded", cwd=place)
            self.truth[ada.git("rev-parse", name)] = behind[-1]
        elif how in ("rebase", "cherry-pick"):
            if how == "rebase":
                ada.git("rebase", "-q", "main", cwd=place)
                ada.git("merge", "-q", "--ff-only", name)
            else:
                ada.git("cherry-pick", *old)
            new = ada.git("rev-list", "--reverse", f"{main}..main").split()
            self.truth |= dict(zip(new, behind, strict=True))
        elif how == "squash":
            ada.git("merge", "-q", "--squash", name)
            self.truth[ada.commit(f"Land {name} (#1)")] = set().union(*behind)
        elif how == "merge":
            ada.git("merge", "-q", "--no-ff", "-m", "Merge", name)
            self.truth[ada.git("rev-parse", "main")] = set().union(*behind)


def test_nearly_all_of_the_agents_commits_are_linked_and_none_wrongly(ada):
    story = Story(ada, seed=7)
    for number in range(24):
        story.branch(number)
    ada.wind("flush")
    linker = Linker(ada.repo, LocalStream(ada.wind_home / "store"), Scrubber().text)

    found = {sha: blame.of_commit(linker, ada.repo, sha).matches for sha in story.truth}

    linked = {sha: {match.conversation for match in matches} for sha, matches in found.items()}
    agents = [sha for sha, behind in story.truth.items() if behind]
    whole = [sha for sha in agents if linked[sha] == story.truth[sha]]
    print(f"{len(story.truth)} commits; {len(whole)} of the agents' {len(agents)} linked in full")
    assert len(story.truth) >= 200
    assert [sha for sha, behind in story.truth.items() if linked[sha] - behind] == []
    assert len(whole) >= 0.95 * len(agents)
    kinds = {match.evidence for matches in found.values() for match in matches}
    assert kinds == {"commit", "patch", "lines"}
