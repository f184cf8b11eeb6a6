"""`wind admin rates`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wind.cli import output
from wind.model.messages import Filters
from wind.util import formats
from wind.util.errors import WindError

if TYPE_CHECKING:
    from wind.store.access import Caller
    from wind.store.database import Store


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--org", metavar="NAME", help="The organization, if there are several.")
@click.option("--local", is_flag=True, help="The local store, even if it has organizations.")
@click.option("--clear", is_flag=True, help="Remove the rates.")
def rates(file: Path | None, org: str | None, local: bool, clear: bool) -> None:
    """Set the rates from which cost is worked out, or print them.

    FILE is TOML: currency, then a table [models."ID"] for each model, with input, output,
    cache_write and cache_read per million tokens. It replaces all earlier rates: those of the
    store's organization, or with none those of the local store.
    """
    from wind.reports import figures, usage
    from wind.store import rates as rate_store
    from wind.store import usage as usage_store

    if (file and clear) or (org and local):
        raise click.UsageError("Give FILE or --clear, and --org or --local, not both.")
    store, owner = _owner(org, local)
    whose = owner.organization or "your local store"
    if clear:
        rate_store.replace(store, owner, None)
        output.say(f"Removed the rates of {whose}.")
    elif file:
        rate_store.replace(store, owner, formats.read_text(file) or "", str(file))
        output.say(f"Set the rates of {whose}.")
        used, _ = usage.measure(partial(usage_store.add_up, store, owner), [], Filters())
        if unpriced := figures.unpriced(used):
            output.problem("warning", f"there is {output.one_line(unpriced)}")
    elif text := rate_store.text_of(store, owner):
        output.result(text.rstrip())
    else:
        output.say(f"No rates are set for {whose}.")


def _owner(org: str | None, local: bool) -> tuple["Store", "Caller"]:
    from wind.store import configured
    from wind.store.access import LOCAL_PERSON
    from wind.store.accounts import membership
    from wind.store.database import Store
    from wind.util import paths

    if not local:
        store = configured.open_store()
        if org or configured.is_elsewhere() or membership.anyone(store):
            first, *others = membership.operators(store, org)
            if others:
                names = ", ".join(one.organization for one in (first, *others))
                raise WindError("there are several organizations", hint=f"add --org: {names}")
            return store, first
    return Store(paths.store()), LOCAL_PERSON
