"""`wind admin`: the commands that work directly on a team's store."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wind.cli import output
from wind.cli.teams import auth, rates
from wind.model.api import MAX_RETAIN_DAYS
from wind.util.errors import NotFound, WindError

if TYPE_CHECKING:
    from wind.store.access import Caller
    from wind.store.database import Store
    from wind.store.lifecycle.restore import Plan

_org_option = click.option("--org", metavar="NAME", help="The organization, if there are several.")


@click.group()
def admin() -> None:
    """Manage a server, from beside its store."""


admin.add_command(rates.rates)


@admin.command("add-user")
@click.argument("email")
@click.option("--org", metavar="NAME", help="The organization; made if it is new.")
@click.option("--admin", "is_admin", is_flag=True, help="Make them its admin.")
def add_user(email: str, org: str | None, is_admin: bool) -> None:
    """Add a member, and print their token.

    The token is shown this once. For someone who is a member already, it makes one more.
    """
    from wind.store.accounts import membership, tokens

    store = _store()
    token = membership.add_user(store, email, org, admin=is_admin)
    output.result(token)
    if member := tokens.authenticate(store, token):
        output.say(f"{member.email} is a member of {member.organization}.")
    output.say("This token is shown once. Sign in with it: wind auth login URL", dim=True)


@admin.command("remove-user")
@click.argument("email")
@_org_option
def remove_user(email: str, org: str | None) -> None:
    """Remove a member, and revoke their tokens. Their traces stay."""
    from wind.store.accounts import membership

    store = _store()
    found = [
        operator
        for operator in membership.operators(store, org)
        if any(one.email == email.strip().lower() for one in membership.members(store, operator))
    ]
    if not found:
        raise NotFound(f"{email} is not a member", hint="run: wind admin users")
    operator = _only(found)
    membership.remove_member(store, operator, email)
    output.say(f"Removed {email} from {operator.organization}.")


@admin.command()
@output.json_option
def users(as_json: bool) -> None:
    """List the members of every organization."""
    from wind.store.accounts import membership

    store = _store()
    found = [
        (x.organization, one)
        for x in membership.operators(store)
        for one in membership.members(store, x)
    ]
    if as_json:
        output.emit_json(
            [{"email": x.email, "organization": o, "admin": x.admin} for o, x in found]
        )
    else:
        rows = ([one.email, org, "admin" if one.admin else "member"] for org, one in found)
        output.table(["EMAIL", "ORGANIZATION", "ROLE"], rows)


@admin.command("tokens")
@output.json_option
def list_tokens(as_json: bool) -> None:
    """List every token that is valid."""
    from wind.store.accounts import membership, tokens

    store = _store()
    found = [one for x in membership.operators(store) for one in tokens.listing(store, x)]
    auth.show_tokens(found, as_json)


@admin.command()
@click.argument("token_id", metavar="ID")
@auth.yes_option
def revoke(token_id: str, yes: bool) -> None:
    """Revoke a token, by the id that `wind admin tokens` shows."""
    from wind.store.accounts import membership, tokens

    store = _store()
    for operator in membership.operators(store):
        listed = tokens.listing(store, operator)
        if any(one.id == token_id for one in listed):
            auth.confirm_revoking(listed, token_id, yes=yes)
            tokens.revoke(store, operator, token_id)
            return output.say(f"Revoked token {token_id}.")
    raise NotFound("no token has that id", hint="run: wind admin tokens")


@admin.group()
def project() -> None:
    """A project's settings. A project is a repository."""


def _days(context: click.Context, option: click.Parameter, typed: str) -> int | None:
    typed = typed.strip().lower()
    if typed in ("all", "none"):
        return None if typed == "all" else 0
    if (period := re.fullmatch(r"([1-9][0-9]{0,4})d", typed)) and int(period[1]) <= MAX_RETAIN_DAYS:
        return int(period[1])
    raise click.BadParameter("give all, none, or a number of days such as 90d")


@project.command("set")
@click.argument("name", metavar="PROJECT")
@click.option(
    "--retain",
    "days",
    metavar="all|none|90d",
    required=True,
    callback=_days,
    help="Everything; status and counts but no text; or everything for so many days.",
)
@_org_option
@click.option("--new", is_flag=True, help="Nothing has come from PROJECT yet.")
@click.option("--yes", is_flag=True, help="Do not ask before deleting.")
def set_project(name: str, days: int | None, org: str | None, new: bool, yes: bool) -> None:
    """Set what is kept of PROJECT, and delete the rest.

    PROJECT is the repository as traces name it, such as github.com/team/app.
    """
    from wind.store import projects
    from wind.store.accounts import membership
    from wind.store.lifecycle import retention

    store = _store()
    operators = membership.operators(store, org)
    knowing = [one for one in operators if name in projects.names(store, one)]
    operator = _only(knowing or (operators if new else operators[:1]))
    deletes = retention.check(store, operator, name, days, new=new)
    counts = retention.at_stake(store, operator, name, days)
    loss = ("" if days else "the text of ") + retention.describe(counts)
    if deletes and not yes:
        _ask(f"This deletes {loss} of {name} for good")
    projects.set_retention(store, operator, name, days)
    retention.enforce(store)
    output.say(f"{name} now keeps {_kept(days)}." + (f" Deleted {loss}." if deletes else ""))


@admin.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the whole store to FILE, while the server runs.

    FILE holds every transcript, private ones too, so guard it as you do the store.
    """
    from wind.store.lifecycle import backup as backups

    store = _store()
    written = backups.write(store, file.absolute())
    where = backups.incomplete(file) if written.damaged else file
    output.say(f"Wrote {output.plural(written.traces, 'trace')} of {store.engine.name} to {where}")
    if written.damaged:
        problem = f"the backup lacks these, whose bundles are damaged: {', '.join(written.damaged)}"
        raise WindError(problem, hint="keep your earlier backups; `wind forget` removes a trace")


@admin.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--log", metavar="FOLDER|URL", help="The revocation log, if it has moved.")
@click.option("--yes", is_flag=True, help="Do not ask, even if no log covers the backup.")
def restore(file: Path, log: str | None, yes: bool) -> None:
    """Load a backup into an empty store, of either engine.

    What was forgotten, revoked, removed or made private after the backup stays so, by the store's
    revocation log. If that is missing, it says what would come back, and asks.
    """
    from wind.store import configured
    from wind.store.lifecycle import restore as restoring

    store = _store()
    plan = restoring.plan(store, file, log)
    for why in plan.unreachable:
        output.say(f"Could not look for the log: {why}")
    if not plan.is_covered:
        _warn_of_return(plan)
        if not yes:
            _ask("Restoring may bring those back")
    loaded = restoring.load(store, file, with_local=not configured.is_elsewhere(), planned=plan)
    output.say(f"Restored {output.plural(loaded.traces, 'trace')} into {store.engine.name}")
    if plan.logs:
        changes = sum(entry.kind != "backup" for entry in plan.later.entries.values())
        places = " and ".join(plan.logs)
        output.say(f"Replayed {output.plural(changes, 'later change')} from {places}")
    if loaded.left_out:
        left_out = output.plural(loaded.left_out, "trace")
        output.say(f"Left out {left_out} of the local stream, which is one person's alone.")
    _index(store)


@admin.command()
def reindex() -> None:
    """Rebuild the search index from the stored transcripts.

    Turn records, searches and notes cannot be derived, and are left alone.
    """
    from wind.store import backlog

    store = _store()
    backlog.add_everything(store)
    _index(store)


def _index(store: "Store") -> None:
    from wind.store import backlog

    outcomes = []
    with output.progress(len(backlog.waiting(store)), "Indexing") as advance:
        for outcome in backlog.drain(store):
            outcomes.append(outcome)
            advance(1)
    output.say(f"Indexed {output.plural(outcomes.count(None), 'trace')}.")
    if unread := ", ".join(filter(None, outcomes)):
        raise WindError(f"these could not be read: {unread}", hint="restore them from a backup")


def _kept(days: int | None) -> str:
    if days is None:
        return "everything"
    return f"everything for {output.plural(days, 'day')}" if days else "status and counts only"


def _warn_of_return(plan: "Plan") -> None:
    for path in plan.later.unreadable:
        output.say(f"Cannot read {path}")
    if plan.head.log:
        output.say(f"When the backup was made, its log was at {plan.head.log.place}")
    since = output.local_time(plan.head.made_at)
    hint = "if you have the old store's `revocations` folder or S3 prefix, name it with --log"
    output.problem("warning", f"no revocation log covers all the time since {since}", hint)
    output.say("Whatever changed in that time comes back as the backup has it:")
    for count, noun, change in (
        (plan.traces, "trace", "forgotten"),
        (plan.tokens, "token", "revoked"),
        (plan.members, "member", "removed"),
        (plan.shared_sessions, "shared session", "made private"),
    ):
        output.say(f"  {output.plural(count, noun)}, even if {change} since")


def _ask(consequence: str) -> None:
    problem = f"{consequence[0].lower()}{consequence[1:]}, and there is no terminal to ask on"
    no_terminal = WindError(problem, hint="to go ahead, add --yes")
    if not output.confirm(f"{consequence}. Go ahead?", without_terminal=no_terminal):
        raise click.Abort


def _only(found: list["Caller"]) -> "Caller":
    if len(found) > 1:
        names = ", ".join(one.organization for one in found)
        raise WindError("this could be in several organizations", hint=f"add --org: {names}")
    return found[0]


def _store() -> "Store":
    from wind.store import configured

    return configured.open_store()
