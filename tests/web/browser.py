"""Two ways to read the pages: a bare HTTP client, and headless Chromium."""

import html
import re
import shutil
from contextlib import contextmanager

import httpx

from tests.support.person import needs

WIDE, NARROW = {"width": 1200, "height": 860}, {"width": 390, "height": 800}
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-lcd-text",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Reader(httpx.Client):
    """Keeps cookies, and posts forms with the key that the pages gave it."""

    def __init__(self, url, token=None):
        super().__init__(base_url=url, trust_env=False, timeout=60, verify=False)  # Plain HTTP.
        self.key = key_in(self.get("/sign-in"))
        if token:
            assert self.submit("/sign-in", token=token).status_code == 303
            self.key = key_in(self.get("/"))

    def submit(self, path, **fields):
        return self.post(path, data={"key": self.key, **fields})

    def read(self, path, **query):
        return text_of(self.get(path, params=query or None).raise_for_status())

    def links(self, path, holding, **query):
        return links_in(self.get(path, params=query or None).raise_for_status(), holding)


def form_in(response, holding):
    """The action and the hidden fields of the page's first form that has that text."""
    forms = re.findall(r'<form [^>]*method="post" action="(.*?)"(.*?)</form>', response.text, re.S)
    action, body = next(form for form in forms if holding in form[1])
    fields = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', body)
    return action, {name: html.unescape(value) for name, value in fields}


def key_in(response):
    return re.search(r'name="key" value="(\w+)"', response.text)[1]


def text_of(response):
    """The words of a page's content, with single spaces between them."""
    content = response.text.partition("<main")[2].partition(">")[2].partition("</main>")[0]
    inline = re.sub(r"</?(i|mark|code|em|strong)\b[^>]*>", "", content)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inline)).split())


def links_in(response, holding=""):
    found = map(html.unescape, re.findall(r'<a [^>]*?href="([^"]*)"', response.text))
    return [link for link in found if holding in link]


@contextmanager
def chromium(person):
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = needs(next(filter(None, map(shutil.which, names)), None), "Chromium")
    # Its socket goes in TMPDIR, and a test's own folder has too long a path for one.
    env = {name: value for name, value in person.env.items() if name != "TMPDIR"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE, env=env)
        try:
            yield browser
        finally:
            browser.close()


def follow(page, selector=":focus"):
    """Follow a link, or send a form, by the keyboard."""
    with page.expect_navigation():
        page.press(selector, "Enter")


def signed_in(browser, url, token, **options):
    page = browser.new_context(base_url=url, **options).new_page()
    page.set_default_timeout(120_000)
    page.goto("/sign-in")
    page.fill("[name=token]", token)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page
