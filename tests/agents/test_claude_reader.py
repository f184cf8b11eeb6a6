"""Claude Code's rows from older versions, editors and gateways."""

import random

import pytest

from tests.support import reading
from tests.support.older_rows import CLAUDE_USAGE, Claude, of, spent, text, use
from wind.agents import registry
from wind.agents.totals import add_up
from wind.model import events, numbering
from wind.web.transcript import paging
from wind.web.transcript.source import Source

OPENED = text("<ide_opened_file>The editor has a.py open.</ide_opened_file>")
SELECTED = text("<ide_selection>Selected:\nx = '</ide_selection>'\n</ide_selection>")
IMAGE = {"type": "image", "source": {}}
NOTIFICATION = "<task-notification>It ended</task-notification>"


def prompts(conversation):
    return [(prompt.text, prompt.typed) for prompt in of(events.Prompt, conversation)]


@pytest.mark.parametrize("version", ["1.0.100", "2.1.100"])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<div> is not closed", [("<div> is not closed", True)]),
        ("/etc/hosts is wrong", [("/etc/hosts is wrong", True)]),
        ("/compacted is a folder", [("/compacted is a folder", True)]),
        ("<ide_selection> is what?", [("<ide_selection> is what?", True)]),
        ([OPENED, SELECTED, text("<b> why?")], [("<b> why?", True)]),
        (f"{OPENED['text']}\n<system-reminder>x</system-reminder> Why?", [("Why?", True)]),
        ([IMAGE], [("[image]", True)]),
        ([text("Like [Image #1]"), IMAGE], [("Like [Image #1]", True)]),
        (NOTIFICATION, [(NOTIFICATION, False)]),
        ([OPENED], []),
        ("/compact briefly", []),
        ("<command-name>/model</command-name>", []),
        ("<local-command-stderr>No</local-command-stderr>", []),
        ("<user-memory-input>Use tabs</user-memory-input>", []),
        ("[Request interrupted by user]", []),
        ("[Request interrupted by user] Why?", [("[Request interrupted by user] Why?", True)]),
    ],
)
def test_only_known_tags_make_an_unmarked_row_no_prompt(version, content, expected):
    assert prompts(Claude(version).prompt(content).read()) == expected


def test_a_version_that_marks_prompts_is_taken_at_its_word():
    talk = Claude("2.1.358").prompt([OPENED, text("<b> why?")], promptSource="sdk")
    talk.prompt("<new-tag>Of its own</new-tag>").prompt([OPENED], promptSource="sdk")

    assert prompts(talk.read()) == [("<b> why?", True), (OPENED["text"], False)]
    assert of(events.Notice, talk.read()) == [
        events.Notice("output", "<new-tag>Of its own</new-tag>")
    ]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"prompt": "Stop", "commandMode": "prompt"}, events.Interjection("Stop")),
        ({"prompt": "Stop"}, events.Interjection("Stop")),
        ({"prompt": [OPENED, text("So"), IMAGE]}, events.Interjection("So\n[image]")),
        ({"prompt": "Hi", "origin": {"kind": "human"}}, events.Interjection("Hi")),
        ({"prompt": "Hi", "origin": {"kind": "peer"}}, events.Notice("output", "Hi")),
        ({"prompt": "Hi", "isMeta": True}, events.Notice("output", "Hi")),
        ({"prompt": "Hi", "commandMode": "task-notification"}, events.Notice("output", "Hi")),
        ({"prompt": NOTIFICATION}, events.Notice("output", NOTIFICATION)),
    ],
)
def test_what_is_queued_is_the_persons_unless_it_says_otherwise(fields, expected):
    talk = Claude().add("queue-operation", operation="enqueue", content="Stop")
    talk.add("attachment", attachment={"type": "queued_command", **fields})

    assert talk.read()[1:-1] == [expected]


def test_a_compactions_summary_is_kept_and_is_no_turn():
    talk = (
        Claude().add("system", subtype="compact_boundary").prompt("So far", isCompactSummary=True)
    )

    assert talk.read()[1:-1] == [events.Notice("compacted"), events.Notice("summary", "So far")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"type": "advisor_result", "text": "Lock it."}, (True, "Lock it.")),
        ({"type": "advisor_redacted_result", "data": "x"}, (True, "[advisor_redacted_result]")),
        ({"type": "advisor_tool_result_error", "error_code": "busy"}, (False, "busy")),
        ([{"type": "web_search_result", "url": "https://a.test"}], (True, "https://a.test")),
    ],
)
def test_a_tool_that_the_api_ran_is_a_call_with_its_result(content, expected):
    asked = {"type": "server_tool_use", "id": "s", "name": "advisor", "input": {}}
    advice = {"type": "advisor_tool_result", "tool_use_id": "s", "content": content}

    read = Claude().answer(asked, advice, {"type": "redacted_thinking"}, {"type": "scent"}).read()

    assert [(call.id, call.name) for call in of(events.ToolCall, read)] == [("s", "advisor")]
    assert [(x.call, x.ok, x.text()) for x in of(events.ToolResult, read)] == [("s", *expected)]
    assert add_up(read).unread_rows == {"scent": 1}


def test_iterations_that_are_billed_apart_count_once_under_their_own_model():
    def step(kind, *used, **model):
        return {"type": kind, **model, **dict(zip(CLAUDE_USAGE, used, strict=True))}

    steps = [
        step("compaction", 500, 40, 0, 0),
        step("message", 2, 30, 100, 4000),
        step("advisor_message", 9000, 600, 0, 0, model="opus"),
        step("advisor_message", 1000, 60, 1, 2, model="opus"),
    ]
    talk = Claude().answer("One", "Two", used=(2, 30, 100, 4000), usage={"iterations": steps})
    talk.answer("Odd", used=(1, 1, 0, 0), usage={"iterations": "several"})

    assert spent(add_up(talk.read()).main) == {
        "sonnet": (503, 71, 100, 4000, 3),
        "opus": (10000, 660, 1, 2, 2),
    }


@pytest.mark.parametrize("marks", ["nothing", "apiBlockIndex", "requestId"])
@pytest.mark.parametrize("seed", range(10))
def test_responses_under_one_id_are_each_counted_once(marks, seed):
    chance, numbers = random.Random(seed), iter(range(999))

    def converse(chain):
        total = [0, 0, 0, 0, 0]
        for _ in range(chance.randint(1, 3)):
            chain.prompt("Go")
            for step in range(chance.randint(1, 3)):  # Other turns have the same input counts.
                inputs, request = 100 + (step if marks == "nothing" else 0), f"r{next(numbers)}"
                for block in range(chance.randint(1, 3)):
                    row = {"apiBlockIndex": block, "requestId": request}
                    row = {key: value for key, value in row.items() if key == marks}
                    chain.answer("Text", used=(inputs, block, 3, 4), id="relay", row=row)
                    if chance.random() < 0.5:
                        chain.result("t")
                total = [a + b for a, b in zip(total, (inputs, block, 3, 4, 1), strict=True)]
        return {"sonnet": tuple(total)}

    main, subagent = Claude(), Claude(isSidechain=True)
    expected = converse(main), converse(subagent)

    counted = add_up(main.read(a=subagent))

    assert (spent(counted.main), spent(counted.subagents)) == expected


def test_a_provisional_or_repeated_row_is_no_new_response():
    talk = Claude().prompt("Go").answer("One", used=(0, 1, 0, 0), id="m", stop_reason=None)
    talk.answer("Two", used=(70, 9, 0, 0), id="m").prompt("Again")
    talk.rows += talk.rows[1:3]
    fork = Claude(isSidechain=True)
    fork.rows = [talk.rows[2] | {"uuid": "new", "isSidechain": True}]

    counted = add_up(talk.read(a=fork))

    assert (spent(counted.main), spent(counted.subagents)) == ({"sonnet": (70, 9, 0, 0, 1)}, {})


def test_subagents_that_a_gateway_answers_alike_at_one_instant_each_count():
    one, other = (Claude(isSidechain=True).answer(words, id="m") for words in ("One", "Other"))
    other.rows[0]["timestamp"] = one.rows[0]["timestamp"]

    counted = add_up(Claude().prompt("Go").read(a=one, b=other))

    assert spent(counted.subagents) == {"sonnet": (20, 10, 0, 0, 2)}


def task(call, brief):
    return use(call, "Task", description=call, prompt=brief, subagent_type="Explore")


def test_a_subagent_with_no_meta_file_goes_with_the_call_whose_result_names_it():
    talk = Claude("2.0.50").prompt("One").answer(task("t", "Look"))
    talk.result("t", toolUseResult={"agentId": "a1"}).prompt("Two")
    subagent, warm_up = (Claude("2.0.50", isSidechain=True).answer("Found") for _ in range(2))

    read = talk.read(a1=subagent, b2=warm_up)

    assert [(n, x) for n, _, x in numbering.numbered(read) if isinstance(x, events.Thread)][1:] == [
        (1, events.Thread("a1", "Explore: t", launched_by="t")),
        (2, events.Thread("b2")),
    ]
    assert spent(add_up(read).subagents) == {"sonnet": (20, 10, 0, 0, 2)}


@pytest.mark.parametrize("only_counted", [False, True])
def test_a_subagents_result_corrects_a_provisional_count_of_its_last_response(only_counted):
    usage = dict(zip(CLAUDE_USAGE, (20, 38, 0, 0), strict=True))
    talk = Claude().prompt("One").answer(task("t", "Look"))
    talk.result("t", toolUseResult={"agentId": "a", "usage": usage}).result("later")
    subagent = Claude(isSidechain=True)
    for fresh in (10, 20):
        subagent.answer("Text", used=(fresh, 1, 0, 0), stop_reason=None).result("s")
    files = {"c.jsonl": talk.rows, "c/subagents/agent-a.jsonl": subagent.rows}

    counted = reading.add_up("claude", files, only_counted=only_counted)

    assert spent(counted.subagents) == {"sonnet": (30, 39, 0, 0, 2)}


def with_sidechains():
    """A conversation whose three subagents ran at once, and began in another order than asked."""
    briefs = {"t1": "Docs", "t2": "Tests", "t3": "Docs"}
    talk = Claude("1.0.100").prompt("Survey").answer(*map(task, briefs, briefs.values()))
    chains = [
        Claude("1.0.100", isSidechain=True)
        .prompt(briefs[call])
        .answer(use(f"s{call}", "Grep"), model="haiku")
        .result(f"s{call}")
        .answer(f"Found by {call}", model="haiku")
        for call in ("t2", "t1", "t3")
    ]
    talk.rows += [row for rows in zip(*(x.rows for x in chains), strict=True) for row in rows]
    return talk.answer("Surveyed").prompt("Thanks")


@pytest.mark.parametrize("only_counted", [False, True])
def test_sidechains_within_the_main_file_are_subagents(only_counted):
    read = reading.read("claude", {"c.jsonl": with_sidechains().rows}, only_counted=only_counted)

    counted = add_up(read)
    assert (counted.main.turns, counted.subagents.threads) == (2, 3)
    assert spent(counted.main) == {"sonnet": (20, 10, 0, 0, 2)}
    assert spent(counted.subagents) == {"haiku": (60, 30, 0, 0, 6)}
    assert [text for text, typed in prompts(read) if typed] == ["Survey", "Thanks"]
    assert [
        (turn, thread.launched_by, event.text)
        for turn, thread, event in numbering.numbered(read)
        if thread.subagent and isinstance(event, events.AssistantText)
    ] == [(1, call, f"Found by {call}") for call in ("t2", "t1", "t3")]


def test_a_sidechain_has_a_page_of_its_own():
    talk = with_sidechains()
    name = of(events.Thread, talk.read())[2].subagent
    source = Source(reading.Files({"c.jsonl": talk.rows}))

    page = paging.find(registry.get("claude"), source, paging.Place(subagent=name))

    assert [page.steps[n].event.text for n in (0, -1)] == ["Docs", "Found by t1"]
