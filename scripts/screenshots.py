"""Photographs the web pages, with a made-up team: python -m scripts.screenshots [FOLDER]

It writes the README's picture. With FOLDER, it writes every page there instead: light and dark,
wide and narrow.
"""

import sys
from itertools import product
from pathlib import Path

from scripts import demo_team
from tests.bench.measure import someone
from tests.support.server import Server
from tests.web.browser import NARROW, WIDE, chromium, signed_in

README_PICTURE = Path(__file__).parents[1] / "docs/images/transcript.png"
SCREENS = {"wide": WIDE, "narrow": NARROW}
PAGES = {
    "sessions": "/",
    "sessions-filtered": "/?repository=payments&agent=claude-code",
    "search": "/search?q=pool+exhausted",
    "search-empty": "/search",
    "usage": "/usage",
    "usage-cost": "/usage?measure=cost&by=person&days=7",
    "rates": "/rates",
    "conclusions": "/searches",
    "secrets": "/secrets",
    "secret": "/secrets?name=DATABASE_URL",
    "members": "/members",
    "tokens": "/tokens",
    "projects": "/projects",
    "sign-in": "/sign-in",
    "not-found": "/sessions/none",
}


def main(folder=None):
    with someone() as host, Server(host) as server, chromium(host) as browser:
        token, paths = demo_team.fill(server)
        page = signed_in(browser, server.url, token, viewport=SCREENS["wide"], locale="en-GB")
        if folder is None:
            page.goto(paths["transcript"])
            page.screenshot(path=README_PICTURE)
            return
        for name, path in (PAGES | paths).items():
            page.goto(path)
            for screen, theme in product(SCREENS, ("light", "dark")):
                page.set_viewport_size(SCREENS[screen])
                page.emulate_media(color_scheme=theme)
                whole = not name.startswith("sessions")
                page.screenshot(path=Path(folder, f"{name}-{screen}-{theme}.png"), full_page=whole)


if __name__ == "__main__":
    main(*sys.argv[1:])
