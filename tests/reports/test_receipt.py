import re

from markdown_it import MarkdownIt

from tests.attribution.test_why import ROSTER, TARIFF, VOUCHER
from tests.support.coding import Coder
from tests.support.scripted import PER_RESPONSE, fake_token

HOSTILE = "``x`` <img src=x> [a](https://example.com) @team #1 **b** | c\n# d \x1b[2J"


def test_a_receipt_counts_each_conversation_once_and_names_untraced_commits(ada):
    worktree = ada.up()
    coder = Coder(ada, worktree).prompt(f"Tariffs, with {fake_token()}").write_file("a.py", TARIFF)
    coder.commit("One")
    coder.subagent("Look", "Seen").prompt("Vouchers").write_file("b.py", VOUCHER).commit("Two")
    coder.end()
    Coder(ada, worktree).turn("Only a question").end().person.settle()
    by_hand = ada.commit("Mine", {"c.py": ROSTER}, cwd=worktree)

    receipt = ada.json("receipt", cwd=worktree)

    assert [one["asked"][-1] for one in receipt["conversations"]] == ["Vouchers", "Only a question"]
    assert receipt["total"] == {name: 6 * count for name, count in PER_RESPONSE.items()}
    assert (receipt["subagents"], receipt["untraced"]) == (PER_RESPONSE, [by_hand])
    assert (receipt["tools"], sum(receipt["redactions"].values())) == ({"Write": 2, "Bash": 2}, 1)
    printed = ada.wind("receipt", cwd=worktree).stdout
    assert "2 of 3 commits traced" in printed
    assert re.search(rf"{by_hand[:10]} +no trace +Mine", printed)

    ada.git("merge", "-q", "--squash", "fix-login")
    ada.commit("Squashed")
    for commits in ("HEAD", "main^..main", "fix-login"):
        assert ada.json("receipt", commits)["total"]["input"] == 5 * PER_RESPONSE["input"]
    assert "not a range" in ada.fails("receipt", "a..b")


def test_in_markdown_peoples_text_stays_text(ada):
    worktree = ada.up()
    ada.git("config", "user.email", "<b>@team</b>")
    Coder(ada, worktree).turn(HOSTILE).end().person.settle()
    ada.commit(HOSTILE.replace("\n", " "), {"a.txt": "a"}, cwd=worktree)

    markdown = ada.wind("receipt", "--markdown", cwd=worktree).stdout

    html = MarkdownIt("commonmark", {"html": True}).enable("table").render(markdown)
    assert html.count("<code>``x`` &lt;img src=x&gt; [a]") == 2
    outside_code = re.sub(r"<code>.*?</code>", "", html)
    assert re.findall(r"<img|<a |<b>|<h1|@team|#1|\x1b", outside_code) == []


def test_a_merge_commit_is_not_listed_as_having_no_trace(ada):
    by_hand = ada.commit("Mine", {"c.py": ROSTER}, cwd=ada.up())
    ada.git("merge", "-q", "--no-ff", "-m", "Merge", "fix-login")
    ada.git("clone", "-q", "--depth=1", f"file://{ada.repo}", shallow := ada.home / "shallow")

    for commits in ("HEAD", "main^..main"):
        assert ada.json("receipt", commits)["untraced"] == [by_hand]
    cut = ada.json("receipt", cwd=shallow)
    assert (cut["untraced"], cut["history_cut"]) == ([], True)
