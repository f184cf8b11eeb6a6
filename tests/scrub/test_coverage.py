"""The labelled cases, each in every setting."""

import json
import random
import re
import sysconfig
from itertools import cycle
from pathlib import Path

import pytest

from tests.scrub import corpus, fakes
from tests.scrub.corpus import HARMLESS, SECRETS
from wind.scrub.scrubber import Scrubber
from wind.util import files

# Cases in which the words before the made-up part belong to the value too.
VALUE_BEGINS_EARLIER = ("APP_KEY=", "BASIC_AUTH=", "DJANGO_SECRET_KEY=", '{"SecretString"', "MII")
VALUE_BEGINS_EARLIER += ("username/password:", '{\n    "ARN"', "##vso", "SECRET_KEY = 'django")
VALUE_BEGINS_EARLIER += ("账号/密码", "listen stats")
# Cases that are solved in every setting but one.
UNSOLVED = {
    "product-secrets": {
        ("patch lines", 'TOKEN = "«{a30}»" \\⏎    "«{a30}»"'),
    }
}


def named(failures):
    return {(setting, case.template) for setting, case in failures}


@pytest.mark.parametrize("name", SECRETS)
def test_every_secret_goes_in_every_setting(name):
    missed, _ = corpus.misses(name, seed=1)
    assert named(missed) == UNSOLVED.get(name, set())


@pytest.mark.parametrize("name", HARMLESS)
def test_every_look_alike_stays_in_every_setting(name):
    changed, _ = corpus.false_alarms(name, seed=1)
    assert named(changed) == set()


@pytest.mark.parametrize("name", SECRETS)
def test_only_the_value_goes(name):
    for case in corpus.cases(name, seed=2):
        output = corpus.scrub(case.text)
        around = corpus.SLOT.sub(" ", case.template).replace("⏎", "\n").replace("⇥", "\t")
        lost = set(re.findall(r"[A-Za-z]{4,}", around)) - set(re.findall(r"[A-Za-z]{4,}", output))
        assert not lost or case.text.startswith(VALUE_BEGINS_EARLIER), case.template


@pytest.mark.parametrize("name", SECRETS)
def test_plain_text_and_json_give_the_same_result(name):
    for case in corpus.cases(name, seed=3):
        from_json = json.loads(corpus.scrub(json.dumps({"text": case.text})))["text"]
        assert from_json == corpus.scrub(case.text), case.template


@pytest.mark.parametrize("name", SECRETS)
def test_json_stays_valid_and_a_second_pass_changes_nothing(name):
    in_turn = cycle(["patch lines", "colour", "nested", "html-safe json"])
    for case in corpus.cases(name, seed=4):
        for setting in ("plain", next(in_turn)):
            once = corpus.scrub(corpus.SETTINGS[setting](case.text))
            assert corpus.scrub(once) == once, (setting, case.template)
            if setting != "plain":
                assert isinstance(json.loads(once), dict)


def test_ordinary_source_is_left_alone():
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    before = b"".join(path.read_bytes() for path in sources)
    after = b"".join(Scrubber().blocks([before]))
    pairs = list(zip(before.split(b"\n"), after.split(b"\n"), strict=True))
    assert sum(old != new for old, new in pairs) < len(pairs) / 20_000


def test_images_and_ciphertext_are_left_alone():
    rng = random.Random(5)
    blobs = [fakes.b64(rng.randbytes(3 << 20), url=url).encode() for url in (False, True)]
    data = b"".join(b'{"data":"%s"}\n' % blob for blob in blobs) + rng.randbytes(3 << 20)
    assert b"".join(Scrubber().blocks(files.line_blocks([data]))) == data
