"""A check's result, and an anonymised form of it that is safe to share."""

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from wind.model.manifest import Checkout
from wind.scrub.scrubber import Scrubber
from wind.util import paths
from wind.util.errors import Harmless, WindError

# `fail` means that traces would be lost, or could not be delivered until the person acts.
Status = Literal["ok", "warn", "fail"]


class Check(Struct, omit_defaults=True):
    name: str
    status: Status
    detail: str
    fix: str | None = None


def anonymous(check: Check) -> Check:
    return Check(check.name, check.status, _masked(check.detail), check.fix and _masked(check.fix))


def _masked(text: str) -> str:
    checkout = Checkout.here()
    places = {str(paths.home()): "$WIND_HOME", str(Path.home()): "~"}
    if checkout:
        places |= {str(checkout.root): "<checkout>", str(checkout.common_dir): "<git>"}
    for place in sorted(places, key=len, reverse=True):
        if place != "/":
            text = text.replace(place, places[place])
    text = re.sub(r"(https?://)[^\s/]*[^\s/:,.;]", r"\1<server>", text)
    text = re.sub(r"[\w.+-]+@[\w.-]+\w", "<email>", text)
    return Scrubber().text(text)  # The built-in rules alone: the settings may be what is broken.


def finding(name: str, problem: WindError) -> Check:
    return Check(
        name, "warn" if isinstance(problem, Harmless) else "fail", str(problem), problem.hint
    )
