"""API routes for members, their tokens, and projects' settings."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from wind.asgi.requests import body
from wind.model.api import Account, Member, Project
from wind.store import projects
from wind.store.access import Caller
from wind.store.accounts import invitations, logins, membership, tokens
from wind.store.database import Store
from wind.store.lifecycle import retention
from wind.util.errors import Refused

MAX_JOINING_BYTES = 1000  # Anyone can send it.


class _NewToken(Struct):
    label: Annotated[str, Meta(max_length=tokens.MAX_LABEL_LENGTH)] = ""


class _Joining(Struct):
    invitation: str


class _Role(Struct):
    admin: bool


class _Retention(Project):
    new: bool = False
    confirm: bool = False


async def me(request: Request, store: Store, caller: Caller) -> object:
    return Account(caller.email, caller.organization, caller.admin)


async def sign_in_code(request: Request, store: Store, caller: Caller) -> object:
    return {"code": await run_in_threadpool(logins.make_code, store, caller)}


async def list_tokens(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(tokens.listing, store, caller)


async def add_token(request: Request, store: Store, caller: Caller) -> object:
    new = await body(request, _NewToken)
    return {"token": await run_in_threadpool(tokens.add, store, caller, new.label)}


async def revoke_token(request: Request, store: Store, caller: Caller) -> object:
    await run_in_threadpool(tokens.revoke, store, caller, request.path_params["id"])
    return {"status": "revoked"}


async def list_members(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(membership.members, store, caller)


async def add_member(request: Request, store: Store, caller: Caller) -> object:
    new = await body(request, Member)
    return await run_in_threadpool(membership.invite, store, caller, new.email, admin=new.admin)


async def join(request: Request, store: Store) -> object:
    given = await body(request, _Joining, MAX_JOINING_BYTES)
    return {"token": await run_in_threadpool(invitations.accept, store, given.invitation)}


async def change_member(request: Request, store: Store, caller: Caller) -> object:
    role, email = await body(request, _Role), request.path_params["email"]
    await run_in_threadpool(membership.set_admin, store, caller, email, admin=role.admin)
    return {"status": "changed"}


async def remove_member(request: Request, store: Store, caller: Caller) -> object:
    await run_in_threadpool(membership.remove_member, store, caller, request.path_params["email"])
    return {"status": "removed"}


async def list_projects(request: Request, store: Store, caller: Caller) -> object:
    return await run_in_threadpool(projects.listing, store, caller)


async def set_project(request: Request, store: Store, caller: Caller) -> object:
    change = await body(request, _Retention)
    name, days = change.name, change.retain_days
    needs_yes = await run_in_threadpool(retention.check, store, caller, name, days, new=change.new)
    if needs_yes and not change.confirm:
        counts = await run_in_threadpool(retention.at_stake, store, caller, name, days)
        problem = f"that may delete what {name} holds, for good and in private sessions too"
        problem += f"; of what you can see, {retention.describe(counts)}"
        raise Refused(problem, hint='to go ahead, add "confirm": true')
    await run_in_threadpool(projects.set_retention, store, caller, name, days)
    return Project(name, days)
