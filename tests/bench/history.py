"""`wind usage` beside its peers, and `wind why` as the store grows, whole process.

    python -m tests.bench.history AGENTSVIEW TOKSCALE

Run it with only loopback, as tests/run does for the real agents.
"""

import hashlib
import io
import json
import os
import shutil
import sys
from functools import partial

from tests.bench.measure import medians, report, someone
from tests.bench.search import QUIET, add_corpus
from tests.support import bundles
from tests.support.coding import Coder
from wind.model.records import Descriptor
from wind.store.access import LOCAL_PERSON
from wind.store.database import Store
from wind.store.uploads import ingest

THEIR_NAMES = {"input": "inputTokens", "output": "outputTokens"}
THEIR_NAMES |= {"cache_write": "cacheCreationTokens", "cache_read": "cacheReadTokens"}


def usage(person, agentsview, tokscale):
    add_corpus(person, range(100))
    person.wind("import", "--yes")
    peer = partial(person.run, agentsview, env=QUIET)
    cached = {"TOKSCALE_PRICING_CACHE_ONLY": "1"}
    actions = {
        "wind": partial(person.wind, "usage", "--by", "day", "--json"),
        "agentsview": partial(peer, "usage", "daily", "--all", "--json", "--offline"),
        "tokscale": partial(
            person.run, tokscale, "--json", "--no-spinner", "-c", "claude", env=cached
        ),
    }
    try:
        peer("sync")
        taken = medians(actions, rounds=9)
        theirs = json.loads(actions["agentsview"]().stdout)["totals"]
    finally:
        peer("serve", "stop", check=False)
    agree = person.json("usage")["total"] == {k: theirs[v] for k, v in THEIR_NAMES.items()}
    print(f"totals equal agentsview's: {agree}")
    for name, target in (("agentsview", 0.6), ("tokscale", 1.2)):
        detail = f"{taken['wind']:.3f} s, {taken[name]:.3f} s"
        report(f"usage / {name}", taken["wind"] / taken[name], target, detail)


def code(number):
    lines = (f"    parcel_{number}_{n} = depot.reroute(berth, {n})\n" for n in range(20))
    return "".join(lines) + "    raise RoutingError(NO_BERTH_IS_FREE)\n"  # All of them write this.


def add_traces(person, numbers):
    store, project = (
        Store(person.wind_home / "store"),
        person.git("rev-list", "--max-parents=0", "HEAD"),
    )
    for number in numbers:
        use = {"type": "tool_use", "id": "1", "name": "Bash"}
        use["input"] = {"command": f"cat > a.py <<E\n{code(number)}E"}
        line = {"type": "assistant", "message": {"id": "1", "model": "m", "content": [use]}}
        files = {"c.jsonl": [bundles.transcript("Go"), json.dumps(line).encode()]}
        session = Descriptor(f"s{number}", "Title", "private", project, "local")
        _, data = bundles.make(session, conversation=f"c{number}", files=files)
        ingest.put(store, LOCAL_PERSON, io.BytesIO(data), hashlib.sha256(data).hexdigest())


def why(person):
    coder = Coder(person, person.up()).prompt("Go").write_file("a.py", code("asked")).end()
    sha = person.commit("Route", {"a.py": code("asked")}, cwd=coder.directory)
    person.wind("flush")
    add_traces(person, range(99))
    small = {"WIND_HOME": str(shutil.copytree(person.wind_home, person.home / "small"))}
    add_traces(person, range(99, 9999))
    ask = partial(person.json, "why", sha)
    assert [match["conversation"] for match in ask()["matches"]] == [coder.id]
    taken = medians({"small": partial(ask, env=small), "large": ask}, rounds=9)
    detail = f"{taken['large']:.3f} s, {taken['small']:.3f} s"
    report("why at 10,000 traces / at 100", taken["large"] / taken["small"], 1.5, detail)


if __name__ == "__main__":
    with someone() as one:
        usage(one, *map(os.path.abspath, sys.argv[1:3]))
    with someone() as one:
        why(one)
