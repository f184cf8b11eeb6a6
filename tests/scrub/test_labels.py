import json

import pytest

from tests.support.scripted import fake_token, shapeless
from wind.model.records import Finding, joined_findings
from wind.scrub.scrubber import Scrubber


def names(scrubber, text):
    scrubber.text(text)
    return [finding.name for finding in scrubber.findings]


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_finding_is_named_by_its_field_at_any_depth_of_json(depth):
    forms = {
        "ok\nDB_PASSWORD=%s": ["DB_PASSWORD"],
        "ok\n\t\x1b[32mapi_key\x1b[0m: '%s'": ["api_key"],
        '{"clientSecret": "%s"}': ["clientSecret"],
        'env["DEPLOY_KEY"] = "%s"': ["DEPLOY_KEY"],
        "Authorization: Bearer %s": ["Authorization"],
        "DATABASE_URL=postgres://app:%s@db/app": ["DATABASE_URL"],
        "deploy --access-token %s": ["access-token"],
        "<password>%s</password>": ["password"],
        "Try this: %s": [],
        "%s": [],
    }
    for form, expected in forms.items():
        text = form % fake_token()
        for _ in range(depth):
            text = json.dumps({"text": text})
        assert names(Scrubber(), text) == expected, form


def test_a_variables_name_is_in_the_marker_only_where_it_does_not_precede_it():
    value, token = shapeless(), fake_token()
    variables = {value: "WIDGET_PASSWORD", token: "GH_TOKEN"}
    scrubber = Scrubber(known=variables, variables=variables)

    clean = scrubber.text(f"WIDGET_PASSWORD={value}\nsent {value}: refused\nuse {token}")

    assert clean.split("\n")[1:] == [
        "sent [REDACTED:env-widget-password]: refused",
        "use [REDACTED:env-gh-token]",
    ]
    assert "env-" not in clean.split("\n")[0]
    assert Scrubber().text(clean) == clean
    assert scrubber.findings[0] == Finding("github-token", "GH_TOKEN", 1)
    assert len(scrubber.findings) == sum(scrubber.redactions.values()) == 2


def test_a_name_that_holds_a_secret_is_left_out():
    value, other = "plumtuesday41", shapeless()
    for name in (f"KEY_{value.upper()}", fake_token(), f"FOR_{other}", "ACME_77_KEY", "a b"):
        scrubber = Scrubber(known=[value, other], variables={value: name}, patterns=[r"ACME_\d+"])
        assert scrubber.text(f"tried {value}") == "tried [REDACTED:known-value]"
        assert scrubber.findings == []


def test_the_findings_of_pieces_add_up_without_counting_a_secret_twice():
    one, two, other = Finding("key", "A", 1), Finding("key", "A", 2), Finding("key", "B", 1)
    assert joined_findings([two], None, [other, one]) == [two, other]
    assert joined_findings(None, []) is None
