import random

import pytest

from wind.cli import output


@pytest.mark.parametrize("lead", ["", "   ", "  > "])
def test_wrapping_fits_the_columns_and_loses_nothing(monkeypatch, lead):
    monkeypatch.setenv("COLUMNS", "80")
    chance = random.Random(lead)
    for _ in range(200):
        sizes = chance.choices([1, 4, 9, 45, 77, 200], k=chance.randint(1, 12))
        words = ["".join(chance.choices("ab连e\u0301😀", k=size)) for size in sizes]

        lines = output.wrapped(lead + " ".join(words)).split("\n")

        assert max(map(output.display_width, lines)) <= 80
        assert all(line.startswith(lead.rstrip() or lead) for line in lines)
        assert all(line.startswith(lead.rstrip() or " ") for line in lines[1:])
        assert "".join("".join(lines).replace(">", "").split()) == "".join(words)


def test_a_table_cuts_its_text_columns_to_fit(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")

    output.table(["ID", "BY", "TITLE"], [["1", "连" * 50, "t" * 90]], shrinking=["BY"])

    assert max(map(output.display_width, capsys.readouterr().out.split("\n"))) == 80
