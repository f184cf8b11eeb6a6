import json
import random

from wind.util import jsonc

KEYS = ("a", "b//", "/*c*/", 'd"', "é,")
GAPS = ("", " ", "\n  ", " // line {n}, ]\n", '/* block {n} " // */', "/* {n}\n}} */ ")


def value(chance, depth):
    children = range(chance.randrange(4))
    match chance.randrange(3) if depth else 0:
        case 1:
            return [value(chance, depth - 1) for _ in children]
        case 2:
            return {chance.choice(KEYS): value(chance, depth - 1) for _ in children}
    return chance.choice([None, 7, "https://x.test/*", "\\"])


def changed(chance, old):
    if chance.random() < 0.15:
        return value(chance, 2)
    if isinstance(old, list):
        kept = [item for item in old if chance.random() < 0.7]
        return kept + [value(chance, 1)] * chance.randrange(3)
    if isinstance(old, dict):
        kept = {key: changed(chance, item) for key, item in old.items() if chance.random() < 0.7}
        return kept | ({"new": 1} if chance.random() < 0.5 else {})
    return old


def test_any_change_gives_the_new_value_and_keeps_every_comment():
    for seed in range(1500):
        chance = random.Random(seed)
        old = value(chance, 3)
        tokens = ["", *json.JSONEncoder(indent=0).iterencode(old)]
        text = "".join(token + chance.choice(GAPS).format(n=n) for n, token in enumerate(tokens))
        new = changed(chance, old)

        edited = jsonc.with_value(text, new)

        assert json.loads(jsonc.without_comments(edited)) == new, seed
        assert jsonc.comments(edited) == jsonc.comments(text), seed
        assert jsonc.with_value(text, old) == text


def test_a_file_of_comments_alone_gets_its_value_below_them():
    assert jsonc.with_value("// Nothing yet", {"a": 1}) == '// Nothing yet\n{\n  "a": 1\n}\n'
