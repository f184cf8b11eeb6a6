"""Reads a stored trace's pages, each from the one section that it is in."""

from wind.agents import sections
from wind.agents.base import Agent
from wind.agents.sections import Section
from wind.model.bundle import Bundle
from wind.store import trace_sections
from wind.store.database import Store
from wind.web.transcript import paging
from wind.web.transcript.paging import LAST, Page, Place
from wind.web.transcript.source import Source


class Pages:
    def __init__(self, store: Store, trace_row: int, agent: Agent, bundle: Bundle) -> None:
        self._store, self._trace_row, self._agent, self._bundle = store, trace_row, agent, bundle

    def read(self, place: Place, side_file_bytes: int | None = None) -> Page:
        section, following = self._sections(place)
        if section:
            ends = {section.file: following.offset} if following else {}
            bundle = self._bundle
            source = Source(sections.excerpt(self._agent, bundle, section, bundle.names(), ends))
        else:
            source = Source(self._bundle)
        first_turns = (one.earlier_turns + 1 if one else None for one in (section, following))
        page = paging.find(self._agent, source, place, *first_turns)
        source.side_file_bytes = side_file_bytes
        return page

    def _sections(self, place: Place) -> tuple[Section | None, Section | None]:
        """Find the place's section and the next. A page's number alone counts from the start."""
        turn = place.turn or place.section or {1: 1, LAST: LAST}.get(place.page)
        if turn is None or place.subagent:
            return None, None
        found = trace_sections.last(self._store, self._trace_row, 1, up_to_turn=min(turn, LAST))
        following = trace_sections.after(
            self._store, self._trace_row, found[0].offset if found else 0
        )
        first = Section(following.file) if following else None
        return next(iter(found), first), following
