"""A hook that is missed or fails drops no turn, and lets no other process's turn in."""

import json
import re

import pytest

from tests.support.scripted import Claude
from wind.capture import capture, recordings, selecting, sweep

OFF = {"WIND_TRACE": "off"}
EVERY_HOOK = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")


@pytest.fixture
def worktree(ada, monkeypatch):
    monkeypatch.setenv("WIND_HOME", str(ada.wind_home))
    made = ada.up()
    with ada.without_workers():  # These tests stop at the selection.
        yield made


def selected(claude):
    [recording] = recordings.find(conversation=claude.id)
    selection = selecting.written(recording)
    text = b"".join(chunk for part in selection.parts for chunk in part.chunks()).decode()
    return set(re.findall(r"\b(?:OWN|HIDDEN)\w*", text)), selection.partial


def test_the_last_turn_is_kept_when_only_the_end_was_heard_after_it(ada, worktree):
    claude = Claude(ada, worktree).turn("OWN1").turn_without_hooks("OWN2")
    claude.prompt_id = "that-of-exit"

    assert selected(claude.end()) == ({"OWN1", "OWN2"}, False)


def test_a_resume_whose_start_was_missed_keeps_its_turns_and_no_earlier_ones(ada, worktree):
    first = Claude(ada, worktree).turn("OWN1").end()
    Claude(ada, ada.repo, resume=first).turn("HIDDEN", "HIDDEN").end()

    Claude(ada, worktree, resume=first, missed=["SessionStart"]).turn_without_hooks("OWN2").turn(
        "OWN3"
    )

    assert selected(first) == ({"OWN1", "OWN2", "OWN3"}, True)


@pytest.mark.parametrize("how", ["elsewhere", "off"])
def test_a_missed_start_does_not_pass_unconnected_history_off_as_its_own(ada, worktree, how):
    place, env = (worktree, OFF) if how == "off" else (ada.repo, None)
    earlier = Claude(ada, place, env=env).turn("HIDDEN", "HIDDEN").end()

    Claude(ada, worktree, resume=earlier, missed=["SessionStart"]).turn("OWN").end()

    assert selected(earlier) == ({"OWN"}, True)


def test_a_resume_whose_transcript_is_gone_keeps_its_first_turn(ada, worktree):
    first = Claude(ada, worktree).end()

    assert selected(Claude(ada, worktree, resume=first).turn("OWN").end()) == ({"OWN"}, False)


def test_a_process_with_no_hooks_stays_out_even_in_the_middle_of_a_turn(ada, worktree):
    claude = Claude(ada, worktree).prompt("OWN1")
    bare = Claude(ada, worktree, resume=claude, missed=EVERY_HOOK).prompt("HIDDEN")
    claude.tool("ls", "OWN2")
    bare.tool("ls", "HIDDEN").answer("HIDDEN")
    claude.answer("OWN3").turn("OWN4")
    bare.turn("HIDDEN")

    assert selected(claude.end()) == ({"OWN1", "OWN2", "OWN3", "OWN4"}, True)


@pytest.mark.parametrize("rest", ["an answer", "a tool", "a subagent"])
def test_the_rest_of_a_turn_that_was_under_way_at_a_resume_stays_out(ada, worktree, rest):
    busy = Claude(ada, worktree, env=OFF).prompt("HIDDEN")
    claude = Claude(ada, worktree, resume=busy).turn("OWN1")
    if rest == "a tool":
        busy.tool("ls", "HIDDEN")
    elif rest == "a subagent":
        busy.subagent("HIDDEN", "HIDDEN")
    busy.answer("HIDDEN")
    claude.prompt("OWN2").subagent("OWN3", "OWN4").answer("OWN5")

    assert selected(claude.end()) == ({f"OWN{n}" for n in range(1, 6)}, True)


@pytest.mark.parametrize("how", ["elsewhere", "off"])
def test_a_resume_in_which_nothing_is_typed_takes_no_turn_of_another_process(ada, worktree, how):
    first = Claude(ada, worktree).turn("OWN").end()
    onlooker = Claude(ada, worktree, resume=first)
    place, env = (worktree, OFF) if how == "off" else (ada.repo, None)
    Claude(ada, place, resume=first, env=env).turn("HIDDEN", "HIDDEN").end()

    assert selected(onlooker.end()) == ({"OWN"}, True)


def test_a_fork_does_not_inherit_what_intruded_on_its_parent(ada, worktree):
    parent = Claude(ada, worktree).turn("OWN1")
    Claude(ada, worktree, resume=parent, env=OFF).turn("HIDDEN", "HIDDEN").end()
    parent.turn("OWN2").end()

    assert selected(Claude(ada, worktree, fork=parent).turn("OWN3").end()) == ({"OWN3"}, True)


def test_a_turn_with_no_hooks_is_kept_though_its_process_was_then_killed(ada, worktree):
    claude = Claude(ada, worktree).turn("OWN1").turn_without_hooks("OWN2").kill()
    Claude(ada, worktree, resume=claude, missed=EVERY_HOOK).turn("HIDDEN").turn("HIDDEN").kill()

    assert selected(claude) == ({"OWN1", "OWN2"}, True)


def test_a_turn_with_no_hooks_is_kept_though_it_was_rewound(ada, worktree):
    claude = Claude(ada, worktree).turn("OWN1")
    leaf = claude._leaf
    claude.turn_without_hooks("OWN2")._leaf = leaf

    assert selected(claude.turn("OWN3").end()) == ({"OWN1", "OWN2", "OWN3"}, False)


def test_a_process_with_no_hooks_does_not_pass_for_a_missed_last_turn(ada, worktree):
    claude = Claude(ada, worktree).turn("OWN")
    Claude(ada, worktree, resume=claude, missed=EVERY_HOOK).turn("HIDDEN").turn("HIDDEN")
    claude.prompt_id = "that-of-exit"

    assert selected(claude.end()) == ({"OWN"}, True)


def test_a_missed_start_goes_back_no_further_than_its_own_process(ada, worktree):
    bare = Claude(ada, worktree, missed=EVERY_HOOK).turn("HIDDEN").kill()

    Claude(ada, worktree, resume=bare, missed=["SessionStart"]).turn_without_hooks("OWN1").turn(
        "OWN2"
    )

    assert selected(bare) == ({"OWN1", "OWN2"}, True)


def test_turns_stay_out_while_a_running_process_has_tracing_off_in_its_settings(ada, worktree):
    claude = Claude(ada, worktree).turn("OWN1")
    claude.env = OFF
    claude.turn("HIDDEN").env = None
    claude.turn("OWN2").env = OFF

    assert selected(claude.turn("HIDDEN").kill()) == ({"OWN1", "OWN2"}, True)


def test_a_built_in_command_of_another_process_stays_out(ada, worktree):
    claude = Claude(ada, worktree).turn("OWN").end()
    other = Claude(ada, ada.repo, resume=claude)
    other.prompt_id = "that-of-rename"
    other.line("user", {"content": "<command-name>/rename</command-name> HIDDEN"})
    other.write({"type": "custom-title", "customTitle": "HIDDEN"})

    assert selected(other.end()) == ({"OWN"}, False)


def test_a_run_with_only_a_start_takes_nothing_written_after_it_was_found_dead(ada, worktree):
    claude = Claude(ada, worktree, missed=EVERY_HOOK[1:]).turn("OWN").kill()
    sweep.record_deaths(next(recordings.find()))
    ada.wind("disconnect", cwd=worktree)

    Claude(ada, worktree, resume=claude).turn("HIDDEN").end()

    assert selected(claude) == ({"OWN"}, True)


class Older(Claude):
    """Its hooks carry no prompt id."""

    def hook(self, event, **fields):
        prompt_id, self.prompt_id = self.prompt_id, None
        printed, self.prompt_id = super().hook(event, **fields), prompt_id
        return printed


@pytest.mark.parametrize("how", ["end", "kill"])
def test_an_older_versions_queued_prompt_announces_no_later_turn(ada, worktree, how):
    claude = Older(ada, worktree).prompt("OWN1").tool("make", "ok")
    claude.hook("UserPromptSubmit", prompt="OWN2")
    claude.line("attachment", {}, attachment={"type": "queued_command", "prompt": "OWN2"})
    claude.respond("Done.")
    getattr(claude, how)()

    Older(ada, worktree, resume=claude, env=OFF).turn("HIDDEN").end()

    assert selected(claude) == ({"OWN1", "OWN2"}, True)


def test_a_turn_that_began_before_wind_up_stays_out_though_its_stop_is_heard(ada, worktree):
    ada.wind("disconnect", cwd=worktree)
    claude = Claude(ada, worktree).prompt("HIDDEN")
    ada.up()

    assert selected(claude.answer("HIDDEN").turn("OWN").end()) == ({"OWN"}, True)


def test_a_hook_that_names_a_missing_file_lets_no_history_in(ada, worktree):
    earlier = Claude(ada, ada.repo).turn("HIDDEN").end()
    claude = Claude(ada, worktree, resume=earlier).turn("OWN")
    claude.hook("SessionEnd", transcript_path=str(claude.path.parent / "no" / claude.path.name))

    assert selected(claude) == ({"OWN"}, True)


def test_a_built_in_command_before_a_kill_costs_the_trace_nothing(ada, worktree):
    claude = Claude(ada, worktree).turn("OWN1")
    claude.write({"type": "custom-title", "customTitle": "OWN2"})
    claude.prompt_id = "that-of-model"
    claude.line("user", {"content": "<command-name>/model</command-name>"})

    assert selected(claude.subagent("Task", "OWN3").kill()) == ({"OWN1", "OWN2", "OWN3"}, False)


def test_a_resume_during_the_capture_does_not_make_the_trace_partial(ada, worktree, monkeypatch):
    first, select, seen = Claude(ada, worktree).turn("OWN1").end(), capture.select, []

    def resume_first(recording, runs):
        if not seen:
            seen.append(Claude(ada, worktree, resume=first).prompt("OWN2"))
        return select(recording, runs)

    monkeypatch.setattr(capture, "select", resume_first)
    monkeypatch.setattr(
        capture, "_take_whole", lambda job, selection: seen.append(selection.partial)
    )
    capture.capture(next(recordings.find()), 1)

    assert seen[1:] == [False]


@pytest.mark.parametrize("visitor", [None, "elsewhere", "off"])
def test_with_only_a_start_and_an_end_heard_a_visitor_still_stays_out(ada, worktree, visitor):
    claude = Claude(ada, worktree, missed=EVERY_HOOK[1:3]).turn("OWN")
    if visitor:
        place, env = (worktree, OFF) if visitor == "off" else (ada.repo, None)
        Claude(ada, place, resume=claude, env=env).turn("HIDDEN").end()

    assert selected(claude.end()) == ({"OWN"}, bool(visitor))


def test_a_hook_that_fails_is_told_of_by_doctor_and_quotes_nothing(ada):
    worktree = ada.up()
    torn = json.dumps({"hook_event_name": "Stop", "last_assistant_message": "HIDDEN"})[:-2]

    for place in (ada.repo, worktree):
        assert not list(ada.wind_home.glob("spools/problems/*"))
        ada.wind("hook", "claude", input=torn, env={"CLAUDE_PROJECT_DIR": str(place)})

    assert "a hook failed" in ada.wind("doctor", check=False).stdout
    assert ada.holders_of("HIDDEN") == []


def test_a_resume_on_a_full_disk_is_captured_once_there_is_room(ada, small_disk):
    worktree = ada.up()
    first = Claude(ada, worktree).turn("One").end()
    ada.wind("flush")
    [events] = ada.wind_home.glob("sessions/*/events.jsonl")
    with events.open("a") as out:  # So that no hook's line fits into its last page.
        out.write("\n" * (-events.stat().st_size % 4096))
    ada.wind("flush")
    small_disk.fill()

    second = Claude(ada, worktree, resume=first).turn("Two")
    ada.settle()
    small_disk.free()
    second.kill()

    # Its variables could be saved only if the worker won the page that the hook set free.
    if held := re.search(r"--anyway (\w+)", ada.wind("flush", check=False).stderr):
        ada.wind("flush", "--anyway", held[1])
    assert "Two" in ada.exported(ada.traces()[0])
