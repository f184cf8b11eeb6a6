import tomllib

import pytest

CLEAN = "[scrub]\npatterns = ['\\x41-\\d+', \"é\"]\n"


def test_a_byte_order_mark_and_crlf_change_nothing(ada):
    ada.configure(CLEAN)
    clean = ada.json("config")

    ada.configure("\ufeff" + CLEAN.replace("\n", "\r\n"))

    assert ada.json("config") == clean
    assert clean["scrub"]["patterns"] == ["\\x41-\\d+", "é"]
    assert tomllib.loads(ada.wind("config").stdout) == clean


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[scrub]\npaterns = []\n", "scrub.paterns\n hint: did you mean scrub.patterns?"),
        ("[scrubb]\n", "did you mean scrub?"),
        ("[scrub]\npatterns = 'x'\n", "scrub.patterns"),
        ("[scrub]\npatterns = [\n", "not valid TOML"),
        ('agent = "Claude"\n', "use one of: claude"),
        ("version = 99\n", "newer wind"),
    ],
)
def test_a_broken_config_is_named_before_anything_is_made(ada, text, named):
    ada.configure(text)

    for said in (ada.fails("config"), ada.fails("up", "x", "--no-launch")):
        assert (named in said, "config.toml" in said) == (True, True)
    assert not (ada.home / "worktrees").exists()


def test_a_config_in_another_encoding_is_named(ada):
    ada.configure("")
    (ada.wind_home / "config.toml").write_text(CLEAN, encoding="utf-16")

    assert "not UTF-8" in ada.fails("config")


def test_the_starter_config_is_valid_with_every_example_turned_on(ada):
    ada.wind("setup")
    lines = (ada.wind_home / "config.toml").read_text().split("\n")
    assert ada.json("config")["scrub"] == {"patterns": [], "allow": []}

    ada.configure("\n".join(x[2:] for x in lines if x.startswith("# [") or " = " in x))

    assert ada.wind("scrub", input="badge-pin: 123456").stdout.startswith("badge-pin: [REDACTED:")


def test_config_shows_the_session_and_no_token(ada, server):
    worktree = server.sign_in(ada).up("x", "--stream", server.url)

    shown = ada.wind("config", cwd=worktree).stdout

    assert (ada.session(worktree) in shown, ada.token in shown) == (True, False)
