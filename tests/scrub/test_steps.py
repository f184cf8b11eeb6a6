"""Each step of a decision has an example that only it gets right."""

import random

import pytest

from tests.scrub import corpus, fakes
from wind.scrub import finder, names
from wind.scrub.classifier.review import Review
from wind.scrub.rules import (
    arguments,
    assigned_values,
    assignments,
    below,
    changes,
    columns,
    languages,
    records,
)
from wind.scrub.verdict import chosen, code, passphrase, secret
from wind.scrub.verdict.candidate import Syntax

GOES, STAYS = True, False

# A step, then a name, a syntax and a value, and what becomes of the value.
VERDICTS = [
    (secret.apart_from_its_name, "password", "APART", "address2", STAYS),
    (secret.groups_of_digits, "password", "SAID", "{d6}-{d6}-{d6}-{d6}", GOES),
    (secret.generated_name, "secret", "NEAR", "portal-db-7f9x2k4q1z", STAYS),
    (secret.name_of_a_resource, "secret", "CONFIG", "billing-2024", STAYS),
    (secret.term_in_a_sentence, "password", "SAID", "PBKDF2-derived", STAYS),
    (secret.selector, "password", "QUOTED", "#walnut-otter-maple-password", STAYS),
    (secret.tally, "pass", "CONFIG", "14/14", STAYS),
    (secret.next_field, "password", "CONFIG", "MaxConns:10", STAYS),
    (secret.design_token, "token", "QUOTED", "color.brand.primary-600", STAYS),
    (secret.generated_with_spaces, "token", "QUOTED", "{a20} {a20}", GOES),
    (secret.under_a_weak_name, "key", "QUOTED", "{h32}", STAYS),
    (secret.without_letters_or_digits, "token", "ENV", "пароль", GOES),
    (secret.number, "pin", "QUOTED", "4821", GOES),
    (secret.pin_that_is_no_number, "pin", "QUOTED", "walnut41", STAYS),
    (secret.unquoted_code, "password", "CONFIG", "vault2.walnut(x)", STAYS),
    (secret.several_words, "password", "QUOTED", "must have 8 characters", STAYS),
    (secret.generated, "token", "NEAR", "{a32}", GOES),
    (secret.chosen_by_a_person, "password", "QUOTED", "walnut41", GOES),
    (secret.no_key_at_all, "stripe_key", "QUOTED", "cus_{a24}", STAYS),
    (secret.readable_key, "stripe_key", "ENV", "users-and-orders-v2", STAYS),
    (secret.random_under_a_qualified_name, "stripe_key", "QUOTED", "{h32}", GOES),
    (secret.random_under_a_bare_name, "key", "QUOTED", "{a32}", GOES),
    (secret.is_placeholder, "password", "QUOTED", "${WALNUT_41}", STAYS),
    (secret.is_public, "token", "QUOTED", "pk_live_{a32}", STAYS),
    (secret.is_location, "password", "QUOTED", "/run/walnut/db2", STAYS),
    (secret.is_regex, "password", "QUOTED", "^[a-z0-9]+$", STAYS),
    (code.numeric_literal, "password", "CONFIG", "0x1fbc", STAYS),
    (code.composite_literal, "secret", "CONFIG", "&corev1.Secret{}", STAYS),
    (code.call, "token", "CODE", "{a16}()", STAYS),
    (code.without_a_leading_name, "password", "CONFIG", "41-walnut", GOES),
    (code.named_after_a_secret, "password", "CODE", "walnutPassword41", STAYS),
    (code.identifier, "password", "CONFIG", "walnut41", GOES),
    (code.longer_expression, "password", "CONFIG", "walnut[41]", STAYS),
    (passphrase.no_place_for_words, "token", "QUOTED", "walnut otter maple", STAYS),
    (passphrase.random_with_one_space, "password", "QUOTED", "xQ7<zK9 wJ4vB2", GOES),
    (passphrase.code_or_markup, "password", "QUOTED", "walnut otter = maple", STAYS),
    (passphrase.words_in_an_env_file, "password", "ENV", "my walnut", GOES),
    (passphrase.everyday_words, "password", "QUOTED", "walnut otter password", STAYS),
    (passphrase.chosen_sentence, "password", "QUOTED", "my dog has 3 legs", GOES),
    (passphrase.words_with_a_number, "password", "QUOTED", "walnut 41", GOES),
    (passphrase.seed_phrase, "mnemonic", "CONFIG", "the" + " walnut otter" * 6, GOES),
    (passphrase.unrelated_words, "password", "QUOTED", "walnut otter", GOES),
    (chosen.version_model_or_time, "password", "QUOTED", "1.2.3-walnut", STAYS),
    (chosen.dotted_name, "secret", "QUOTED", "walnut.otter.600", STAYS),
    (chosen.without_words, "password", "QUOTED", "12!5#00", GOES),
    (chosen.constant, "password", "QUOTED", "WALNUT_OTTER", STAYS),
    (chosen.short_and_random, "token", "SAID", "xQ7zK9wJ", GOES),
    (chosen.with_digits_or_symbols, "password", "NEAR", "walnut41", GOES),
    (chosen.jumbled_letters, "password", "SAID", "aTeReSon", GOES),
    (chosen.ordinary_or_only_near, "password", "QUOTED", "required", STAYS),
    (chosen.run_of_words, "password", "SAID", "HorseStapleBlue", GOES),
    (chosen.word_in_an_env_file, "token", "ENV", "walnutty", GOES),
    (chosen.word_about_secrets, "password", "QUOTED", "walnut_password", STAYS),
    (chosen.word_in_prose_or_code, "password", "SAID", "walnut", STAYS),
    (chosen.word_as_a_token, "token", "QUOTED", "walnutty", STAYS),
    (chosen.unquoted_word, "password", "CONFIG", "WalnutOtter", STAYS),
    (chosen.quoted_word, "password", "QUOTED", "walnut", GOES),
    (chosen.technical_term, "password", "QUOTED", "sha256", STAYS),
    (chosen.name_of_a_secret, "app_secret", "QUOTED", "walnut-credentials-v2", STAYS),
    (chosen.ornate_in_a_setting, "token", "QUOTED", "walnutty4", GOES),
    (chosen.short_address_or_assignment, "password", "SAID", "ada@walnut.org", STAYS),
    (chosen.ornate_identifier, "password", "CODE", "walnut_41", STAYS),
    (chosen.ornate_in_prose, "password", "SAID", "walnut-41", GOES),
]
# A step, and a text in the notation of the cases.
TEXTS = [
    (assignments.colon_that_assigns_nothing, 'x = a ? password : "walnut41"'),
    (assignments.unpacking, 'user, password = "admin", "«walnut41»"'),
    (assignments.comparison, 'if password == "walnut":'),
    (assignments.value_below, "password: |⏎  «walnut»"),
    (assignments.list_of_values, 'passwords = ["«walnut41»", "«otter-52»"]'),
    (assignments.wrapped_value, 'password = Some("«walnut41»")'),
    (assignments.default_of_a_lookup, 'password = getenv("OTHER", "«walnut41»")'),
    (assignments.query_parameter, "/v1?key=«{h32}»&page=2"),
    (assigned_values.value_beside, "password=«walnut41»"),
    (assigned_values.command_substitution, "PASSWORD=`walnut41`"),
    (assigned_values.quoted_value, '  password = "«walnut»"'),
    (assigned_values.json_number, '{"pass": 482913}'),
    (assigned_values.generated_value_with_ampersand, "PASSWORD=«{a12}&abc={a12}»"),
    (assigned_values.unquoted_phrase, "password: «walnut otter maple copper»"),
    (assigned_values.variable_or_flag, "TOKEN=«walnutty»"),
    (assigned_values.variable_or_flag, "Server=db;Password=«walnut»;Port=1"),
    (assigned_values.entry_or_declaration, "password: str = walnut"),
    (assigned_values.value_within_a_line, "password = walnut if a else b"),
    (assigned_values.yaml_entry, "  password: «walnut»"),
    (assigned_values.statement, "    password = walnut"),
    (assigned_values.line_of_a_settings_file, "password = «walnut»"),
    (below.label, "Admin password⏎«walnut-41»"),
    (below.sentence, "Here is your API key. Keep it in a safe place.⏎«{h32}»"),
    (below.command_that_prints, "tool config get db_password --raw⏎«walnut-41»"),
    (below.here_document, "tool secret put maps --from-stdin <<EOF⏎«walnut-41»⏎EOF"),
    (below.expression_at_a_prompt, ">>> settings.DB_PASSWORD⏎'«walnut-41»'"),
    (arguments.here_string, "kinit <<< «walnut-41»"),
    (arguments.flag_for_the_value, "tool variable create --value «walnut-41» --key DB_PASSWORD"),
    (arguments.after_its_owner, "tool user set-password ada «walnut-41»"),
]
# The reader of a structure, and a text that needs it.
READERS = [
    (records._read_named, '{"value": "«walnut»", "id": 4, "name": "DB_PASSWORD", "set": true}'),
    (records._read_nested, '"password": {"origin": "app.yml", "value": "«walnut»"}'),
    (records._read_marked, '{"name": "MAPS", "value": "«{h32}»", "sensitive": true}'),
    (below.read, "Password⏎--------⏎«walnut-41»"),
    (columns.read, "ID  NOTE          PASSWORD  AGE⏎1   first of two  «walnut-41»  4d"),
    (columns._read_row, "DB_PASSWORD,«walnut-41»"),
    (changes._read, '~ password = "«walnut-41»" -> "«otter-52»"'),
    (arguments._read_piped, "echo «walnut-41» | tool secret create db -"),
    (arguments._read_command, "tool secrets set db «walnut-41»"),
    (languages._read, "密码是«walnut-41»。"),
]
LISTS = [
    (module, name)
    for module in (secret, code, passphrase, chosen, assignments, assigned_values, below, arguments)
    for name in vars(module)
    if name.endswith(("STEPS", "REASONS_TO_KEEP"))
]


@pytest.fixture
def rules_alone(monkeypatch):
    """The classifier would make up for many a step that is left out."""
    monkeypatch.setattr(Review, "upheld", lambda _, findings: findings)
    monkeypatch.setattr(Review, "cuts_among", lambda *_: ())


@pytest.fixture
def leave_out(monkeypatch):
    def leave_out(step):
        for module, name in LISTS:
            rest = [each for each in getattr(module, name) if each is not step]
            monkeypatch.setattr(module, name, rest)
        secret.is_secret.cache_clear()

    yield leave_out
    secret.is_secret.cache_clear()


def test_every_step_has_an_example():
    steps = {step for module, name in LISTS for step in getattr(module, name)}
    assert steps == {row[0] for row in VERDICTS + TEXTS}


@pytest.mark.parametrize(("step", "name", "syntax", "shape", "goes"), VERDICTS)
def test_a_verdict_rests_on_its_step(step, name, syntax, shape, goes, leave_out):
    value = fakes.shaped(random.Random(1), shape).encode()
    question = value, names.classify(name.encode()), Syntax[syntax]
    assert secret.is_secret(*question) is goes
    leave_out(step)
    assert secret.is_secret(*question) is not goes


def is_solved(template):
    case = corpus.fill(template, random.Random(1))
    expected = case.text
    for value in case.secrets:
        expected = expected.replace(value, "…")
    return corpus.MARKER.sub("…", corpus.scrub(case.text)) == expected


@pytest.mark.parametrize(("step", "template"), TEXTS)
def test_a_text_rests_on_its_step(step, template, leave_out, rules_alone):
    assert is_solved(template)
    leave_out(step)
    assert not is_solved(template)


@pytest.mark.parametrize("template", [text for _, text in TEXTS + READERS if "«" in text])
def test_the_classifier_upholds_what_the_rules_are_there_for(template):
    assert is_solved(template)


@pytest.mark.parametrize(("read", "template"), READERS)
def test_a_structure_rests_on_its_reader(read, template, monkeypatch, rules_alone):
    assert is_solved(template)
    shared = finder.shared_finder(None)
    rest = [
        rule._replace(read=lambda *_: ()) if rule.read is read else rule for rule in shared.rules
    ]
    monkeypatch.setattr(shared, "rules", rest)
    assert not is_solved(template)


@pytest.mark.parametrize(
    ("found", "value", "spreads"),
    [
        ("token: {}", "checkout_flow_v2", False),
        ("pass: {}", "checkout_flow_v2", False),
        ("typed password {} twice", "checkout_flow_v2", False),
        ("user: ada\npass: {}", "checkout_flow_v2", True),
        ("api_token: {}", "checkout_flow_v2", True),
        ("token: {}", "walnut-otter-41", True),
        ("token: {}", "xQ7zK9wJ4vB2pL8n", True),
    ],
)
def test_a_doubtful_value_goes_only_where_it_was_found(found, value, spreads, rules_alone):
    first, second = corpus.scrub(f"{found.format(value)}\n\nI ran {value}.\n").split("\n\n")
    assert value not in first
    assert (value not in second) is spreads
