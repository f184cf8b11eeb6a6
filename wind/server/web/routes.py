"""The table of pages."""

from starlette.routing import BaseRoute

from wind.server.gate import Gate
from wind.store.database import Store


def routes(store: Store, gate: Gate) -> list[BaseRoute]:
    return []
