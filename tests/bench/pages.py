"""Transcript pages of 1 MB and of 100 MB: python -m tests.bench.pages [sqlite|postgres]"""

import re
import sys
from contextlib import ExitStack
from functools import partial

from tests.bench.make_transcript import generate
from tests.bench.measure import medians, report, someone
from tests.support import bundles, services
from tests.support.person import wait_for
from tests.support.places import Place
from tests.support.server import Server
from tests.web.browser import Reader
from wind.util import files


def deliver(client, folder, megabytes):
    """Every size has the same seed, and so the same first page."""
    path = folder / "transcript.jsonl"
    generate(megabytes, 1, path)
    with path.open("rb") as source:
        trace, data = bundles.make(bundles.session(), files={"c.jsonl": files.chunks(source)})
    bundles.put(client, trace, data).raise_for_status()
    return f"/traces/{trace}"


def main(engine="sqlite"):
    with ExitStack() as stack:
        host, shared = stack.enter_context(someone()), None
        if engine == "postgres":
            running = (stack.enter_context(one()) for one in (services.Postgres, services.S3))
            shared = services.Shared(*running)
        server = stack.enter_context(Server(host, Place(host.wind_home / "store", shared)))
        token = server.token("ada@example.com")
        reader = Reader(server.url, token)
        small, large = (deliver(server.client(token), host.home, size) for size in (1, 100))
        waiting = "SELECT id FROM traces WHERE indexed <> 'done'"
        wait_for(lambda: not server.place.sql(waiting), seconds=600)

        def get(path):
            return reader.get(path).raise_for_status()

        turns = int(re.findall(r"turn-(\d+)", get(f"{large}?page=last").text)[-1])
        paths = {
            "small": small,
            "first page": large,
            "last page": f"{large}?page=last",
            **{f"turn {n}": f"{large}?turn={n}" for n in (turns // 3, turns // 2)},
        }
        taken = medians({name: partial(get, path) for name, path in paths.items()}, rounds=15)
        for name in list(paths)[1:]:
            base = "small" if name == "first page" else "first page"
            size = len(get(paths[name]).content) // 1000
            detail = f"{taken[name]:.3f} s, {taken[base]:.3f} s; {size} kB"
            what = f"{name} of 100 MB / {'first of 1 MB' if base == 'small' else 'its first'}"
            report(what, taken[name] / taken[base], 1.5, detail)


if __name__ == "__main__":
    main(*sys.argv[1:])
