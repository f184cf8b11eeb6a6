"""Each rule of `consent` and `stretches` by itself, on made-up turns."""

import pytest
from msgspec.structs import replace

from wind.agents import consent, runs, stretches
from wind.agents.consent import Entry
from wind.agents.runs import HookEvent
from wind.agents.stretches import Stretch

HERE, ELSEWHERE, CONNECTED_AT = "/gone/here", "/gone/elsewhere", 100.0


def hook(kind, size=None, turn=None, **fields):
    about = {"time": 200.0 + (size or 0), "worktree": HERE, "connected_at": CONNECTED_AT}
    return HookEvent(1, kind, size=size, turn=turn, transcript="file", **about | fields)


def turn(name, position, **fields):
    usual = {"ids": {name}, "time": 200.0 + position, "directory": HERE}
    return Entry(position=position, **usual | fields)


def decided(entries, *events, **fields):
    grouped = runs.group(events, from_start=fields.pop("adopted", False))
    return consent.decide(entries, [replace(run, **fields) for run in grouped])


def owned(entries, *events, **fields):
    owners = decided(entries, *events, **fields).owners
    return "".join(min(entry.ids, default="?") for entry in entries if entry in owners)


RESUME, PROMPT, END = hook("start", 10, source="resume"), hook("prompt", 10, "a"), hook("end", 50)
GONE = hook("gone", time=300.0)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "ab"),
        ({"directory": f"{HERE}/src"}, "ab"),
        ({"directory": ELSEWHERE}, "a"),
        ({"directory": None}, "a"),
        ({"same_process": False}, "a"),
    ],
)
def test_a_turn_between_hooks(fields, expected):
    entries = [turn("x", 0), turn("a", 10), turn("b", 20, **fields), turn("y", 50)]

    assert owned(entries, RESUME, PROMPT, END) == expected


@pytest.mark.parametrize(("unconnected_at", "expected"), [(150.0, "ab"), (220.0, "a")])
def test_a_visitor_since_the_start_puts_a_silent_turn_in_doubt(unconnected_at, expected):
    entries = [turn("a", 10), turn("b", 20, same_process=True)]

    assert owned(entries, RESUME, PROMPT, END, unconnected_at=unconnected_at) == expected


def test_a_link_from_the_same_process_or_from_a_later_turn_outweighs_a_visitor():
    a = turn("a", 10, follows=(x := turn("x", 0)))
    b = turn("b", 20, follows=a)
    c = turn("c", 30, follows=b)
    d = turn("d", 40, follows=c, same_process=True)
    y = turn("y", 45, follows=x, same_process=True)
    events = RESUME, PROMPT, hook("prompt", 30, "c"), END

    assert owned([x, a, b, c, d, y], *events, unconnected_at=220.0) == "abcd"


def test_a_command_needs_no_hook_if_it_comes_straight_after_an_own_turn():
    command = {"origin": "command", "same_process": True}
    entries = [turn("a", 10), turn("b", 20, **command), turn("x", 30), turn("y", 40, **command)]

    assert owned(entries, RESUME, PROMPT, END, unconnected_at=220.0) == "ab"


def test_what_follows_anothers_turn_is_that_ones_too():
    entries = [turn("a", 10), turn("x", 20, directory=ELSEWHERE), turn("y", 30)]

    assert owned(entries, RESUME, PROMPT, END) == "a"


def test_a_turn_that_the_run_went_on_or_ended_without_is_not_its_own():
    a = turn("a", 10)
    entries = [a, turn("x", 20, follows=a), turn("b", 30, follows=a)]

    assert owned(entries, RESUME, PROMPT, hook("prompt", 30, "b"), END) == "ab"
    assert owned(entries[:2], RESUME, PROMPT, hook("end", 50, "a")) == "a"


@pytest.mark.parametrize(
    ("fields", "last", "expected"),
    [
        ({"same_process": True}, GONE, "ab"),
        ({}, GONE, "a"),
        ({"same_process": True, "time": 301.0}, GONE, "a"),
        ({"same_process": True, "time": None}, GONE, "a"),
        ({"same_process": True}, hook("end"), "a"),
        ({"same_process": True}, hook("start", source="resume", time=215.0), "a"),
    ],
)
def test_a_turn_after_the_last_hook(fields, last, expected):
    assert owned([turn("a", 10), turn("b", 20, **fields)], RESUME, PROMPT, last) == expected


@pytest.mark.parametrize(("source", "expected"), [("startup", "ab"), ("fork", ""), ("resume", "")])
def test_with_only_a_start_heard_a_new_conversation_is_followed_where_it_began(source, expected):
    entries = [turn(name, at, directory=ELSEWHERE) for name, at in (("a", 0), ("b", 10))]

    assert owned(entries, hook("start", 0, source=source), GONE) == expected
    assert owned(entries, hook("start", 0, source=source), GONE, unconnected_at=220.0) == ""


@pytest.mark.parametrize(("source", "expected"), [("startup", "xa"), ("resume", "a")])
def test_only_a_new_conversation_owns_what_came_before_its_start(source, expected):
    entries = [turn("x", 0, directory=ELSEWHERE), turn("a", 10)]

    assert (
        owned(entries, hook("start", 10, source=source), PROMPT, unconnected_at=220.0) == expected
    )


@pytest.mark.parametrize(
    ("x", "b", "run", "expected"),
    [
        ({}, {}, {}, "xba"),
        ({"time": 99.0}, {}, {}, "ba"),
        ({"directory": ELSEWHERE}, {}, {}, "ba"),
        ({}, {"same_process": False}, {}, "ba"),
        ({}, {}, {"unconnected_at": 50.0}, "a"),
        ({"time": 99.0}, {}, {"adopted": True}, "xba"),
        ({"time": 99.0, "directory": ELSEWHERE}, {}, {"adopted": True}, "ba"),
        ({"time": 99.0}, {"same_process": False}, {"adopted": True}, "ba"),
    ],
)
def test_turns_before_the_first_hook_of_a_run_with_no_start(x, b, run, expected):
    entries = [turn("x", 0, **x), turn("b", 5, **b), turn("a", 10)]

    assert owned(entries, PROMPT, END, **run) == expected


@pytest.mark.parametrize(("connected_at", "expected"), [(CONNECTED_AT, "abc"), (225.0, "ac")])
def test_with_no_times_a_turn_between_two_runs_needs_an_unbroken_connection(connected_at, expected):
    entries = [turn(name, at, time=None) for name, at in zip("xabc", (0, 10, 20, 30), strict=True)]
    later = hook("prompt", 30, "c", connected_at=connected_at)

    assert owned(entries, RESUME, PROMPT, hook("stop", 20, ends=1), later) == expected


def test_a_prompt_hook_announces_the_next_prompt_only_where_ids_are_lacking():
    assert owned([turn("a", 10)], RESUME, hook("prompt", 10), GONE) == "a"
    assert owned([turn("a", 10, ids=set())], RESUME, PROMPT, GONE) == "?"
    assert owned([turn("x", 10)], RESUME, PROMPT, GONE) == ""


def test_what_the_agent_begins_goes_with_the_turn_that_it_follows():
    x, a = turn("x", 0), turn("a", 10)
    begun = [turn(n, consent.NOWHERE, origin="agent", follows=f) for n, f in (("y", x), ("b", a))]

    assert owned([x, a, *begun], RESUME, PROMPT, END) == "ab"


def test_a_running_turn_waits_and_only_withheld_conversation_makes_a_trace_partial():
    a, setting = turn("a", 10), turn("x", 0, is_conversation=False)
    running = decided([setting, a], RESUME, PROMPT)

    assert (running.allows(a), running.is_partial) == (False, False)
    assert decided([turn("x", 0), a], RESUME, PROMPT, END).is_partial


def test_loose_lines_beside_a_withheld_turn_stay_only_within_the_runs_hooks():
    x, a, y = turn("x", 0), turn("a", 12), turn("y", 52)
    listed = [
        *(Stretch(0, 8, x), Stretch(8, 10), Stretch(10, 12), Stretch(12, 20, a)),
        *(Stretch(20, 22, x, is_loose=True), Stretch(22, 24, quotes_history=True)),
        *(Stretch(24, 48, a), Stretch(48, 50), Stretch(50, 52), Stretch(52, 60, y)),
        Stretch(60, 62),
    ]

    def kept(end, **options):
        return stretches.kept(listed, decided([x, a, y], RESUME, PROMPT, end), **options)

    assert kept(END, with_quotes=True) == [(10, 20), (22, 50)]
    assert kept(hook("end", 62, "a"), with_quotes=False) == [(10, 20), (24, 48)]
    assert kept(END, with_quotes=False, origin=None) == [(12, 20), (24, 48)]


def test_what_follows_or_precedes_only_unconnected_turns_is_left_out():
    x, a, y = turn("x", 0), turn("a", 12), turn("y", 52)
    listed = [Stretch(0, 8, x), Stretch(8, 12), Stretch(12, 20, y), Stretch(20, 30, a)]
    listed += [Stretch(30, 40, y, is_loose=True), Stretch(40, 50, a), Stretch(50, 52)]
    found = decided([x, a, y], RESUME, PROMPT, END)

    assert stretches.kept(listed, found, with_quotes=True) == [(20, 30), (40, 52)]


def test_only_lines_of_one_kind_and_one_turn_are_joined():
    a, b, listed = turn("a", 0), turn("b", 2), []
    kinds = [(a, False, False), (a, False, False), (b, False, False), (b, False, True)]
    for at, kind in enumerate([*kinds, (b, True, True), (b, False, True)]):
        stretches.extend(listed, Stretch(at, at + 1, *kind))

    assert [one.start for one in listed] == [0, 2, 3, 4, 5]


def test_a_resume_that_names_no_file_claims_nothing_before_its_next_hook():
    entries = [turn("x", 0), turn("a", 10)]

    assert owned(entries, hook("start", source="resume"), PROMPT, END) == "a"
    assert owned(entries, RESUME, replace(hook("tool"), transcript=None), PROMPT, END) == "a"


def test_a_killed_new_conversation_takes_no_later_turn_once_its_prompts_are_heard():
    entries = [turn("a", 10), turn("x", 20)]

    assert owned(entries, hook("start", source="startup"), PROMPT, GONE) == "a"
    assert owned(entries, RESUME, GONE) == ""
    assert owned(entries, hook("start", source="startup"), hook("end", 0)) == ""


def test_a_new_process_is_the_runs_own_if_it_has_not_spoken_or_no_prompt_is_ever_heard():
    entries = [turn("x", 0), turn("a", 10, same_process=False), turn("b", 20, same_process=False)]

    assert owned(entries, RESUME, END) == "ab"
    assert owned(entries, RESUME, hook("stop", 30, "b"), END) == "ab"
    assert owned(entries[1:], hook("start", source="startup"), GONE) == "a"


def test_a_command_after_a_possible_resume_needs_the_run_to_have_been_alone():
    entries = [turn("a", 10), turn("x", 20, origin="command")]

    assert owned(entries, RESUME, PROMPT, END, unconnected_at=220.0) == "a"
    assert owned(entries, RESUME, PROMPT, hook("end", 50, "a")) == "ax"


def test_a_fork_inherits_from_each_conversation_what_it_wrote_while_connected():
    others = [[runs.Run([RESUME], conversation=name)] for name in "pqr"]
    wrote = {"p": {1, 9}, "q": {8}, "r": {1, 2}}

    found = consent.connected_originals(
        {1, 2, 3}, [[], *others], lambda x: wrote[x[0].conversation]
    )

    assert found == {"p": {1}, "r": {2}}
