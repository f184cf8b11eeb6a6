import re

from tests.support.scripted import Claude

SLOW = {"git", "httpx", "hyperscan", "jinja2", "psutil", "psycopg", "re2", "toml", "tomlkit"}
SELDOM_USED = {"hashlib", "shutil", "socket", "subprocess", "tokenize", "typing_extensions"}


def test_a_search_imports_only_what_it_uses(ada):
    Claude(ada, ada.up()).turn("Raise the timeout").end().person.settle()

    done = ada.wind("search", "timeout", env={"PYTHONVERBOSE": "1"})

    imported = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "Raise the timeout" in done.stdout
    assert imported & (SLOW | SELDOM_USED | {"peewee"}) == {"peewee"}
