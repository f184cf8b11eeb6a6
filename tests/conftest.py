import gc
import json
import os
import time
from collections import Counter

import hypothesis
import pytest

from tests.support import services
from tests.support.disks import SmallDisk
from tests.support.person import Person
from tests.support.places import Place
from tests.support.preloaded import Preloaded
from tests.support.server import Front, Server
from wind.scrub import matcher
from wind.scrub.scrubber import Scrubber

QUICK_SECONDS_A_TEST = 0.5
_spent = Counter()

# A property test tries the same examples each time, however busy the machine is.
hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only tests that run in this process")


@pytest.fixture(scope="session", autouse=True)
def quick(request):
    """With that option, a test is skipped as soon as it makes a person or starts a service."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in (Person, services.Postgres, services.S3) * request.config.option.quick:
            patch.setattr(kind, "__init__", lambda *_, **__: pytest.skip("it starts processes"))
        yield


@pytest.fixture(autouse=True)
def quick_cases(request):
    """With that option, a test's further cases are skipped once it has had its share of CPU."""
    test, began = request.node.nodeid.partition("[")[0], time.process_time()
    if request.config.option.quick and _spent[test] > QUICK_SECONDS_A_TEST:
        pytest.skip("its earlier cases were slow")
    yield
    _spent[test] += time.process_time() - began


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give one worker the tests that share something costly, and begin with the longest."""
    for item in items:
        definitions = item._fixtureinfo.name2fixturedefs.values()
        if "postgres" in item.name or "s3" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("services"))
        elif any(one[-1].scope == "module" for one in definitions):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=lambda item: item.path.parent.name != "tests")  # Installs and upgrades.


def pytest_collection_finish():
    gc.freeze()  # The collector would otherwise walk every module, again and again.
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def no_real_home(tmp_path, monkeypatch):
    """Code that a test calls in-process must not find the real home either."""
    monkeypatch.setenv("HOME", str(tmp_path / "in-process-home"))
    agents_folders = ("CLAUDE_CONFIG_DIR", "CODEX_", "OPENCODE_", "CURSOR_", "XDG_")
    for name in list(os.environ):
        if name.startswith(("WIND_", "AWS_", "PG", *agents_folders)):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session", autouse=True)
def rules(tmp_path_factory):
    """A folder in which the scrub rules are compiled once, for every scrubber that names none."""
    folder, load = tmp_path_factory.mktemp("rules"), matcher.cached
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matcher, "cached", lambda x, own, **how: load(x, own or folder, **how))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def preloaded(tmp_path_factory, rules):
    with Preloaded(tmp_path_factory.mktemp("preloaded"), rules) as Person.preloaded:
        yield


@pytest.fixture(autouse=True)
def fresh_interpreter(request, monkeypatch):
    """With that marker, each `wind` is started and not forked."""
    if request.node.get_closest_marker("fresh_interpreter"):
        monkeypatch.setattr(Person, "preloaded", None)


@pytest.fixture(scope="session")
def warm_cache(rules):
    """That folder, filled, so that each test's home need not compile them."""
    Scrubber(cache=rules)
    return rules


@pytest.fixture
def people(tmp_path, warm_cache):
    made = []

    def make(name):
        made.append(Person(tmp_path / name, name, warm_cache))
        return made[-1]

    yield make
    for person in made:
        person.close()


@pytest.fixture
def ada(people):
    return people("ada")


@pytest.fixture
def small_disk(ada):
    with SmallDisk(ada) as disk:
        yield disk


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker("engines")
    if marker and "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", marker.args or ["sqlite", "postgres"])


@pytest.fixture
def engine():
    """A test that is marked `engines` runs on PostgreSQL and S3 too."""
    return "sqlite"


@pytest.fixture(scope="session")
def postgres():
    with services.Postgres(*services.THROWAWAY) as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with services.S3() as running:
        yield running


@pytest.fixture(scope="session")
def places(request):
    """Makes an empty place for a store, whose own files would be in `folder`."""

    def make(engine, folder):
        if engine == "sqlite":
            return Place(folder, None)
        return Place(folder, services.Shared(*map(request.getfixturevalue, ("postgres", "s3"))))

    return make


@pytest.fixture
def server(tmp_path, engine, places):
    host = Person(tmp_path / "server")
    with Server(host, places(engine, host.wind_home / "store")) as running:
        yield running


@pytest.fixture
def router(ada, server):
    """The server behind a front that records requests, with Ada's turn record on."""
    with Front(server) as front:
        server.sign_in(ada, url=front.url)
        ada.configure(f'[miner]\nturn_end = true\nrouter_url = "{front.url}"\n')

        def posted(path):
            ada.settle()
            return [json.loads(x[3]) for x in front.requests if x[:2] == ("POST", path)]

        front.records = lambda: posted("/v1/turns")
        front.searches = lambda: posted("/v1/search")
        yield front
