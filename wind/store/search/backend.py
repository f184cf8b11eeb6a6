"""Picks the full-text search of a store's engine. Only that one is imported."""

from wind.store.database import Store
from wind.store.search.fulltext import FullText


def of(store: Store) -> FullText:
    if store.engine.dialect == "postgres":
        from wind.store.search import tsvector

        return tsvector
    from wind.store.search import fts5

    return fts5
