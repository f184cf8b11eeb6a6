"""The page of an organization's rates, which its admins can change."""

from functools import partial

from starlette.responses import Response

from wind.model.messages import Filters
from wind.reports import usage
from wind.store import rates
from wind.store import usage as usage_store
from wind.store.access import require_admin
from wind.util.errors import Refused
from wind.web.page_request import MemberRequest


def page(visit: MemberRequest) -> Response:
    return _show(visit, rates.text_of(visit.store, visit.caller))


def save(visit: MemberRequest) -> Response:
    require_admin(visit.caller)
    text = visit.form.get("rates", "").removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        rates.replace(visit.store, visit.caller, text if text.strip() else None)
    except Refused as error:  # Give the form back, so that nothing typed is lost.
        return _show(visit, text, str(error))
    return visit.go("/rates", done="saved")


def _show(visit: MemberRequest, text: str, problem: str = "") -> Response:
    ask = partial(usage_store.add_up, visit.store, visit.caller)
    used, rows = usage.measure(ask, ["model"], Filters())
    values = {"text": text, "problem": problem, "models": [row.keys["model"] for row in rows]}
    return visit.show("rates.html", 400 if problem else 200, used=used, **values)
