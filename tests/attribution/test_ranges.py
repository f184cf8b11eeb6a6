"""`wind why` on a file or a range, in a terminal and through MCP."""

from tests.attribution.test_why import ROSTER, TARIFF, VOUCHER
from tests.mcp.test_mcp import talk
from tests.support.coding import Coder

BY_HAND = "def weigh_anchor(vessel):\n    vessel.capstan.haul(fathoms=CHAIN_LENGTH)\n"


def test_runs_of_lines_by_conversation(ada):
    worktree = ada.up()
    first = Coder(ada, worktree).prompt("Tariffs " + "please " * 30).write_file("a.py", TARIFF)
    first.commit("One")
    first.answer("Dues go by tonnage. " * 9).prompt("Vouchers").edit(
        "a.py", TARIFF, TARIFF + VOUCHER
    )
    first.answer("Clerks may cancel.").end()
    ada.commit("Two", {"a.py": TARIFF + VOUCHER}, worktree)
    ada.commit("Mine", {"a.py": TARIFF + VOUCHER + BY_HAND}, worktree)
    second = Coder(ada, worktree).prompt("Roster").edit("a.py", BY_HAND, BY_HAND + ROSTER)
    second.answer("Not committed.").end().person.settle()

    def runs(target):
        return [
            (x["first"], x["last"], [(m["conversation"], m["turn"]) for m in x["matches"]])
            for x in ada.json("why", target, cwd=worktree)["runs"]
        ]

    later = [(6, 7, []), (8, 9, [(second.id, 1)])]
    assert runs("a.py") == [(1, 3, [(first.id, 1)]), (4, 5, [(first.id, 2)]), *later]
    assert runs("a.py:5-400") == [(5, 5, [(first.id, 2)]), *later]
    printed = ada.wind("why", "a.py", cwd=worktree).stdout
    assert all(x in printed for x in ("6-7  no conversation", "Concluded: Clerks may cancel."))
    assert max(map(len, printed.split("\n"))) <= 80
    assert "ends before" in ada.fails("why", "a.py:4-2", cwd=worktree)

    async def conversation(client):
        asked = ("a.py:4", str(ada.home / ".gitconfig"))
        return [await client.call_tool("why", {"target": one}) for one in asked]

    answer, outside = talk(ada, worktree, conversation)
    assert answer.content[0].text.startswith("Quoted history")
    assert "Clerks may cancel." in answer.content[0].text
    assert ("void_voucher" in answer.content[0].text, outside.is_error) == (False, True)
