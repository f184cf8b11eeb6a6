"""The conversations that opencode has on disk, in any of its layouts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec

from wind.agents import archives
from wind.agents.archives import Found, Importable, IsExcluded, LeftOut
from wind.agents.opencode import database, hook, layouts, rows, selection
from wind.agents.opencode.layouts import Session
from wind.agents.transcripts import Selection
from wind.model import records
from wind.util.errors import WindError

_FAR_OFF = 10**14  # Milliseconds. Any later is no date that can be shown.


def importable() -> Iterator[Found]:
    sessions: dict[str, Session] = {}
    yield from _gather(sessions)
    children = defaultdict(list)
    for session in sessions.values():
        children[session.row.get("parent_id")].append(session)
    for main in children.pop(None, []):
        family = [main]
        for session in family:
            family += children.pop(session.row["id"], [])
        yield _described(family, sessions)
    for session in (one for orphans in children.values() for one in orphans):
        yield LeftOut(session.row["id"], archives.ORPHAN, _cwd(session))


def _gather(sessions: dict[str, Session]) -> Iterator[LeftOut]:
    """Fill `sessions` with the latest copy of each, since an upgrade leaves the old one behind."""
    homes = dict.fromkeys([Path.home() / ".local/share/opencode", Path(hook.data_dir())])
    paths = database.beside([*(str(home / "opencode.db") for home in homes), hook.database_path()])
    earlier: dict[str, Session] = {}
    oldest_first: list[layouts.Files | layouts.Tables | layouts.Version2] = [
        *(layouts.Files(home / "storage") for home in homes),
        *map(layouts.Tables, paths),
        *(layouts.Version2(path, earlier) for path in paths),
    ]
    for home in homes:
        yield from archives.closed_folders(home / "storage/session")
    failures = {}
    for layout in oldest_first:
        try:
            for found in layout.sessions():
                if isinstance(found, LeftOut):
                    yield found
                elif _supersedes(found, sessions.get(name := found.row["id"])):
                    if name in sessions and isinstance(layout, layouts.Version2):
                        earlier.setdefault(name, sessions[name])
                    sessions[name] = found
        except (WindError, OSError) as error:
            failures[layout.path] = archives.unreadable(layout.path, error)
    yield from failures.values()
    for path in (one for home in homes for one in home.glob("project/*/storage/session/info/*")):
        if path.stem not in sessions:  # The first layout of all, which opencode itself converts.
            yield LeftOut(str(path), archives.UNKNOWN_FORMAT)


def _supersedes(new: Session, old: Session | None) -> bool:
    return old is None or not old.size or bool(new.size and _time(new) >= _time(old))


def _time(session: Session) -> int:
    return min(rows.number_at(session.row, "time_updated") or 0, _FAR_OFF)


def _cwd(session: Session) -> Path:
    return Path(rows.text_at(session.row, "directory") or "/")


def _described(family: list[Session], everyone: dict[str, Session]) -> Found:
    main, size = family[0], sum(one.size for one in family)
    name = main.row["id"]
    if not (size and records.is_id(name)):
        return LeftOut(name, archives.UNKNOWN_FORMAT if size else archives.EMPTY, _cwd(main))
    select, excerpt = partial(_select, family, everyone), partial(_excerpt, family, everyone)
    title = rows.text_at(main.row, "title")
    return Importable(name, _cwd(main), None, _time(main) / 1000, size, select, excerpt, title)


def _select(
    family: list[Session], everyone: dict[str, Session], is_excluded: IsExcluded
) -> Selection | None:
    main = family[0].row
    with database.temporary() as copy:
        for session in family:
            copy.add(session.row, session.messages())
        times = [one.created or 0 for one in copy.headers(main["id"])]
        inherited = [time for time in times if rows.is_inherited(time, main)]
        for other in everyone.values() if inherited else ():  # Those that it may be a fork of.
            began = rows.number_at(other.row, "time_created") or 0
            if began <= inherited[-1] and _time(other) >= inherited[0] and other not in family:
                bare = (msgspec.structs.replace(one, parts=[]) for one in other.messages())
                copy.add(other.row, bare)
        return selection.everything(copy, main, is_excluded)


def _excerpt(
    family: list[Session], everyone: dict[str, Session], is_excluded: IsExcluded
) -> Selection | None:
    main = family[0]
    start = list(islice(main.messages(), 4))
    if start and rows.is_inherited(start[0].created, main.row):
        return _select(family, everyone, is_excluded)  # Its title is another's.
    with database.temporary() as copy:
        copy.add(main.row, start)
        return selection.everything(copy, main.row, is_excluded)
