"""Transcript pages from a real server, at 1 MB and at 100 MB: python -m tests.bench.pages"""

import re
from functools import partial

from tests.bench.make_transcript import generate
from tests.bench.measure import medians, report, someone
from tests.support import bundles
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


def main():
    with someone() as host, Server(host, Place(host.wind_home / "store", None)) as server:
        token = server.token("ada@example.com")
        reader = Reader(server.url, token)
        small, large = (deliver(server.client(token), host.home, size) for size in (1, 100))
        waiting = "SELECT id FROM traces WHERE indexed <> 'done'"
        wait_for(lambda: not server.place.sql(waiting), seconds=300)

        def get(path):
            return reader.get(path).raise_for_status()

        last = get(f"{large}?page=last").text
        pages, turn = int(re.search(r"Page (\d+)", last)[1]), re.findall(r"turn-(\d+)", last)[-1]
        paths = {
            "small": small,
            "first page": large,
            "middle page": f"{large}?page={pages // 2}",
            "last page": f"{large}?page=last",
            f"link to turn {turn}": f"{large}?turn={turn}",
        }
        taken = medians({name: partial(get, path) for name, path in paths.items()}, rounds=9)
        for name in list(paths)[1:]:
            size = len(get(paths[name]).content) // 1000
            detail = f"{taken[name]:.3f} s, {taken['small']:.3f} s; {size} kB"
            target = 1.5 if name == "first page" else None
            what = f"{name}, 100 MB / first page, 1 MB"
            report(what, taken[name] / taken["small"], target, detail)


if __name__ == "__main__":
    main()
