"""The usage page and the rates form."""

import csv
import io
import re
from datetime import UTC, date, datetime, timedelta

from tests.web import talk
from tests.web.browser import links_in, signed_in, text_of
from tests.web.talk import Talk
from wind.web import charts

RATES = """currency = "EUR"

[models."model-a"]
input = 1000
output = 2000
cache_write = 100
cache_read = 10
"""


def test_usage_adds_up_and_charts_each_series(member):
    ada = member("ada")
    for model, days, answers in (("model-a", 1, 2), ("model-b", 2, 1), ("model-c", 400, 1)):
        conversation = Talk(model, datetime.now(UTC) - timedelta(days)).prompt("Hi")
        for _ in range(answers):
            conversation.say("Yes")
        conversation.deliver(ada.api, talk.session(model))

    page = ada.web.get("/usage?measure=output")
    assert "model-a 20,500 80 620 1,800 18,000 0 2 model-b 10,250 40 310" in text_of(page)
    assert "Total 30,750 120 930 2,700 27,000 0 3" in text_of(page)
    slices = re.findall(r"<title>\d+ \w+, (.*?)</title>", page.text)
    assert (slices[0], "cost" in text_of(page).lower()) == ("model-b: 310", False)
    for by in ("person", "repository", "agent", "session"):
        assert "Total 41,000 160 1,240" in ada.web.read("/usage", days="all", by=by)


def test_a_chart_stays_within_its_frame_over_any_span():
    first = date(1970, 1, 1)
    for days, value in ((0, 1), (99, 999), (100, 10**15 + 1), (90_000, 7)):
        last = first + timedelta(days)
        chart = charts.stacked({(first, 0): value, (last, 1): value}, first, last)
        slices = [one for bar in chart.bars for one in bar.slices]
        assert len(chart.bars) <= charts.MAX_BARS and len(chart.lines) <= 6
        assert [one.value for one in slices] == [value, value]
        assert all(one.y > -0.001 and one.y + one.height < 100.001 for one in slices)


def test_a_link_keeps_the_period_and_finds_a_model_that_only_a_subagent_used(member):
    ada = member("ada")
    for title, days in (("Recent", 2), ("Ancient", 40)):
        began = datetime.now(UTC) - timedelta(days)
        main = Talk("big", began).prompt("Hi").call("Agent", {})
        main.subagent("Look", Talk("small", began).prompt("Look").say("Seen"))
        main.deliver(ada.api, talk.session(title))

    links = links_in(ada.web.get("/usage"), "model=small")

    shown = [text_of(ada.web.get(link)) for link in links]
    assert {("Recent" in text, "Ancient" in text) for text in shown} == {(True, False)}


def test_figures_by_day_lead_to_their_sessions_and_download(browser, member):
    ada, bob = member("ada"), member("bob")
    for title, who, project, hour in (
        ("Before midnight", ada, "shop", 18),
        ("=1+1", ada, "shop", 19),
        ("Elsewhere", ada, "blog", 19),
        ("By another", bob, "shop", 19),
    ):
        said = Talk(began=datetime(2025, 3, 14, hour, tzinfo=UTC)).prompt("Hi").say("Yes")
        said.deliver(who.api, talk.session(title, f"example.com/{project}"))
    page = signed_in(browser, ada.url, ada.token, timezone_id="Asia/Kolkata")

    def download(label):
        with page.expect_download() as started:
            page.get_by_label(label, exact=True).press("Enter")
        return list(csv.DictReader(io.StringIO(started.value.path().read_text())))

    page.goto(f"/usage?days=all&by=session&repository=shop&person={ada.email}")
    days = download("Download CSV by day")
    assert [(x["day"], x["total"]) for x in days] == [
        ("2025-03-14", "10250"),
        ("2025-03-15", "10250"),
    ]
    both = download("Download CSV by day and session")
    assert [x["title"] for x in both] == ["Before midnight", "'=1+1"]
    assert page.locator("#by-day tfoot td").nth(1).inner_text() == "20,500"

    with page.expect_navigation():
        page.get_by_role("link", name="Sat 15 Mar 2025").press("Enter")
    assert page.locator(".cover").all_inner_texts() == ["=1+1"]
    page.context.close()


def test_an_admin_sets_rates_and_the_pages_give_cost(browser, member):
    admin, bob, outsider = member("admin", admin=True), member("bob"), talk.session()
    trace = Talk().prompt("Hi").say("Yes").deliver(bob.api, outsider)
    Talk("model-b").prompt("Hi").say("Yes").deliver(bob.api, talk.session())
    seat = {"billing": {"connection": "subscription"}}
    Talk(scale=2).prompt("Hi").say("Yes").deliver(bob.api, talk.session(), seat)
    page = signed_in(browser, admin.url, admin.token, viewport={"width": 390, "height": 800})

    def save(text):
        page.fill("textarea", text)
        page.keyboard.press("Tab")
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto("/rates")
    save(RATES)
    assert "no rate for model-b" in page.inner_text("main")
    save(bad := "\n# </textarea>\n" + RATES.replace("2000", "-2"))
    assert "line 7: output must be a price" in page.get_by_role("alert").inner_text()
    assert page.input_value("textarea") == bad

    page.goto("/usage?measure=cost")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.context.close()
    shown = bob.web.read("/usage")
    assert "Cost (EUR) Subscriptions (EUR) Total" in shown
    assert "model-a 0.84 1.68 30,750" in shown and "model-b ? 0.00 10,250" in shown
    assert "Total 0.84+ 1.68" in shown
    assert "Cost 0.84 EUR" in bob.web.read(f"/traces/{trace}")
    assert "output = 2000" in bob.web.read("/rates") and "Save" not in bob.web.read("/rates")
    admin.web.submit("/rates", rates=" ")
    assert "EUR" not in bob.web.read("/usage")


def test_rates_can_be_pasted_with_a_byte_order_mark(member):
    admin = member("admin", admin=True)

    saved = admin.web.submit("/rates", rates="\ufeff" + RATES.replace("\n", "\r\n"))

    assert saved.status_code == 303
    assert "output = 2000" in admin.web.read("/rates")
