"""Each organization's rates, kept as the text that its admin wrote. The local store has its own."""

from typing import TYPE_CHECKING

from wind.store.access import LOCAL_PERSON, Caller, require_admin
from wind.store.database import Store
from wind.store.schema import organizations

if TYPE_CHECKING:
    from wind.model.rates import Rates


def text_of(store: Store, caller: Caller) -> str:
    theirs = organizations.id == caller.organization_id
    row = store.row(organizations.select(organizations.rates).where(theirs))
    return str((row and row["rates"]) or "")


def of(store: Store, caller: Caller) -> "Rates | None":
    return _parse(text) if (text := text_of(store, caller)) else None


def replace(store: Store, caller: Caller, text: str | None, name: str = "the rates") -> None:
    """Replace the rates, or remove them if `text` is None. An error calls the text `name`."""
    if caller != LOCAL_PERSON:
        require_admin(caller)
    if text is not None:
        _parse(text, name)
    with store.writing("rates"):
        theirs = organizations.id == caller.organization_id
        store.run(organizations.update(rates=text).where(theirs))


def _parse(text: str, name: str = "the rates") -> "Rates":
    from wind.model import rates  # Usage with no rates has no time for it.

    return rates.parse(text, name)
