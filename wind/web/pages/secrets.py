"""Pages for the secrets that were removed, and for marking them as rotated."""

from starlette.responses import Response

from wind.store import findings
from wind.web.page_request import ROWS, MemberRequest


def page(visit: MemberRequest) -> Response:
    store, caller, secret = visit.store, visit.caller, _secret(visit)
    if secret.name or secret.kind:
        found = findings.of(store, caller, secret, **visit.window)
        return visit.show("findings.html", secret=secret, found=found)
    groups = findings.groups(store, caller, **visit.window)
    latest = [findings.of(store, caller, one.secret, limit=1, offset=0) for one in groups[:ROWS]]
    return visit.show("secrets.html", groups=groups, latest=latest)


def mark(visit: MemberRequest) -> Response:
    """Mark one finding, or all that the page knew of: a trace that came since may hold more."""
    secret, one, rotated = _secret(visit), visit.number("trace"), not visit.asked("undo")
    rows = range(one or 0, (one or visit.number("up_to") or 0) + 1)
    findings.set_rotated(visit.store, visit.caller, secret, rows, rotated=rotated)
    here = {"name": secret.name, "kind": secret.kind} if one else {}
    return visit.go("/secrets", **here, done="rotated" if rotated else "saved")


def _secret(visit: MemberRequest) -> findings.Secret:
    return findings.Secret(visit.asked("name") or None, visit.asked("kind") or None)
