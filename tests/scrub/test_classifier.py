"""The classifier: what it adds to the rules, what it may overrule, and what it must leave."""

import json
import random

import pytest

from tests.scrub import corpus, fakes
from wind.scrub.classifier import context, model, review
from wind.scrub.finder import shared_finder


def filled(template, seed=1):
    return corpus.fill(template, random.Random(seed))


@pytest.fixture
def verdict(monkeypatch):
    """Have the classifier give every value one score, and list the values that it is asked."""
    asked = []

    def give(score):
        monkeypatch.setattr(model, "score", lambda value, *_: asked.append(value) or score)
        return asked

    return give


def test_the_weights_fit_the_features():
    """They were learned from these cases, so a miss here means that they need training again."""
    rng, settings = random.Random(1), list(corpus.SETTINGS.values())
    wrong = {True: [], False: []}
    for template in rng.sample(corpus.templates_in(corpus.UNTUNED), 3000):
        case = corpus.fill(template, rng)
        output = corpus.scrub(text := rng.choice(settings)(case.text))
        wrong[bool(case.secrets)].append(
            corpus.leaks(case, output) if case.secrets else output != text
        )
    assert sum(wrong[True]) / len(wrong[True]) < 0.06
    assert sum(wrong[False]) / len(wrong[False]) < 0.01


@pytest.mark.parametrize(
    "template",
    [
        'conn = open_db(host, "admin", "«{s20}»")  # db password',
        "| admin | «{s20}» | password for grafana |",
        "Generated a new admin password for the cluster.⏎«{s20}»⏎Done.",
        "ldap.bind('cn=admin', '«{s20}»')",
    ],
)
def test_a_password_drawn_from_all_symbols_goes_whole(template):
    settings, missed = list(corpus.SETTINGS.values()), 0
    for seed in range(140):
        case = filled(template, seed)
        missed += corpus.leaks(case, corpus.scrub(settings[seed % len(settings)](case.text)))
    assert missed <= 4


@pytest.mark.parametrize(
    "code",
    [
        "noProxy: this.#noProxy,",
        "proxy = MakeProxyType('AutoProxy[%s]' % token.typeid)",
        "res['extra'] = Tagcmd2extra(val['cmd'])",
        "if (net.isIPv6(host)) return",
        "reply=( ${(M)remfiles:#d*} )",
    ],
)
def test_code_near_a_password_is_not_taken_for_a_generated_one(code):
    text = f"# ask for the password, then log in\n{code}\n"
    assert corpus.scrub(text) == text


@pytest.mark.parametrize("form", ["login %s, thanks", "connect(db,%s);", "login (%s)."])
@pytest.mark.parametrize("shape", ["Qx7{a4}%00m@#{a4}", "Qx7{a3};K<{a2}^9f|{a2}"])
def test_a_password_of_symbols_goes_where_it_is_repeated_too(form, shape, verdict):
    verdict(9)
    value = fakes.shaped(random.Random(1), shape)
    text = form + "\n" + "nothing here\n" * 60 + "I ran %s there\n"
    assert corpus.MARKER.sub("%s", corpus.scrub(text % (value, value))) == text


@pytest.mark.parametrize("shape", ["iMh{a6}d54(f", "Z(pw{a4}i0-Se(np"])
def test_a_password_goes_though_its_odd_part_ends_at_a_bracket(shape, verdict):
    verdict(9)
    form = 'connect("db", "admin", "%s")'
    value = fakes.shaped(random.Random(1), shape)
    assert corpus.MARKER.sub("%s", corpus.scrub(form % value)) == form


def test_a_token_among_other_fields_goes_without_them(verdict):
    verdict(9)
    for form in ("login(bob,%s),", "Server=db;Auth=%s;Database=prod", "login 7,%s,2024"):
        token = fakes.shaped(random.Random(1), "{a18}")
        assert corpus.MARKER.sub("%s", corpus.scrub(form % token)) == form


@pytest.mark.parametrize(
    "template",
    [
        'Breakpoint 2, sign_in (name=0x5561 "ops", passwd=0x5562 "«{a14}»") at gate.c:12',
        'conn = Depot.connect("depot.example.com", "loader", "«chosen»")',
        "Agent: What is the password of the staging database?⏎Ada: «chosen»",
        "AssertionError: the api key should be empty, but was '«{a32}»'",
    ],
)
def test_a_layout_that_no_rule_knows_goes_by_its_words(template, verdict):
    case = filled(template)
    for setting in corpus.SETTINGS.values():
        assert not corpus.leaks(case, corpus.scrub(setting(case.text)))
    verdict(-9)
    assert corpus.scrub(case.text) == case.text


@pytest.mark.parametrize(
    "template",
    [
        "password: «one»",
        '{"key_id": 12, "user_id": 3, "consumer_secret": "«cs_{h40}»"}',
        "_authToken=«NpmToken.{uuid}»",
        'api_token: "«blue-walnut-{d2}»"',
        "tool send --private-key «0x{h64}»",
        "Access token (expires in 1h): «{uuid}»",
        "token: «{a24}»",
        "token: «chosen»",
        "MAILGUN_KEY=«{l24}»",
        "maps_key: «{a32}»",
        'jwt.sign(claims, "«{h64}»")',
        "postgres://app:«pw»@db.example.com/app",
        "«ghp_{a36}»",
        "user,password⏎" + "ada,«{a12}»⏎" * 12,
    ],
)
def test_no_verdict_keeps_what_is_plainly_a_secret(template, verdict):
    verdict(-99)
    case = filled(template)
    for setting in corpus.SETTINGS.values():
        assert not corpus.leaks(case, corpus.scrub(setting(case.text)))


def test_a_guess_of_the_rules_can_be_overruled(verdict):
    text = filled("Added the token ⟨{a24}⟩").text
    verdict(9)
    assert corpus.scrub(text) == "Added the token [REDACTED:token]"
    verdict(-9)
    assert corpus.scrub(text) == text


@pytest.mark.parametrize(
    ("shape", "score", "spreads"),
    [("{h32}", 1, False), ("{h32}", 9, True), ("Qx7{a17}", 1, True), ("Walnut{d4}!", 1, True)],
)
def test_what_may_be_an_id_goes_where_it_stands_bare_only_if_certain(
    shape, score, spreads, verdict
):
    verdict(score)
    value = fakes.shaped(random.Random(1), shape)
    output = corpus.scrub(f"login(ada; {value})\n" + "nothing here\n" * 60 + f"I ran {value}.\n")
    assert output.count(value) == (not spreads)


def test_no_verdict_cuts_a_transcripts_own_fields(verdict):
    verdict(99)
    rng = random.Random(1)
    own = {"uuid": "{uuid}", "requestId": "req_{a24}", "gitBranch": "Walnut2024", "id": "{a20}"}
    own |= {"cwd": "/home/ada/secret/{a12}", "snapshot": "{h40}", "signature": "{b80}"}
    line = {name: fakes.shaped(rng, shape) for name, shape in own.items()}
    text = json.dumps({"text": "the admin password, to log in"} | line, separators=(",", ":"))
    assert corpus.scrub(text) == text


def test_a_marker_is_no_hint(verdict):
    verdict(99)
    text = filled("[REDACTED:password] ⟨Qx7{a17}⟩").text
    assert corpus.scrub(text) == text


@pytest.mark.parametrize("score", [-9, 9])
def test_a_logs_lines_are_not_each_judged(score, verdict):
    asked, rng = verdict(score), random.Random(1)
    lines = (fakes.shaped(rng, "12:{d2} INFO login done, trace (Qx7{a17})\n") for _ in range(2000))
    cuts = shared_finder(None).cuts("".join(lines).encode())
    assert len(cuts) == (2000 if score > 0 else 0)
    assert len(asked) < 2 * review.REPEATS


def test_a_flood_of_odd_values_costs_a_share_of_its_length_and_hides_nothing_after_it(verdict):
    asked, rng = verdict(9), random.Random(1)
    pieces = (f"admin Qx7{{a{rng.randint(8, 30)}}}{rng.choice(' ,;|')}" for _ in range(4000))
    flood = fakes.shaped(rng, "".join(pieces))
    last = fakes.shaped(rng, "Qx7{a17}")
    text = f"{flood}\n{'nothing here ' * 50}\nlogin(ada; {last})".encode()
    cuts = shared_finder(None).cuts(text)
    assert len(asked) < len(flood) / 100
    assert text[cuts[-1].start : cuts[-1].end] == last.encode()


def test_the_context_is_the_same_in_every_setting():
    text = 'first "line"\n\tsecond: é\nuse <VALUE>, "ok"\nlast'
    expected = ((b"\tsecond: \xc3\xa9", b'first "line"'), b"use <", b'>, "ok"', (b"last",))
    for name, setting in corpus.SETTINGS.items():
        if name not in ("plain", "crlf", "after a newline"):  # These add lines.
            data = shared_finder(None).view(setting(text).encode()).text
            at = data.index(b"VALUE")
            found = context.of(data, at, at + 5)
            assert (found.above[:2], *found[1:4]) == expected, name


@pytest.mark.parametrize("counts", ['"tokens":{"input":3}', '"usage":{"input_tokens":3}'])
def test_a_transcripts_own_keys_are_no_hints(counts, verdict):
    verdict(99)
    value = fakes.shaped(random.Random(1), "Qx7{a17}")
    text = f'{{"role":"user",{counts},"text":"Use {value} here"}}'
    assert corpus.scrub(text) == text
