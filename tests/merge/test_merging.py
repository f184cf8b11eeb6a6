"""Two captures of a conversation, in any order, give the trace that one capture of it all would."""

import io
import json
import random
from functools import reduce
from pathlib import Path

import pytest

from tests.support import bundles, captures
from tests.support.captures import Turn, capture, contents, files_of, numbered, opened, secret
from wind.agents import registry, totals
from wind.merge import redactions
from wind.merge.bundles import merge
from wind.model.records import MadeCommit
from wind.scrub.scrubber import Scrubber

SESSION = bundles.session()
RECORDINGS = Path(__file__).parents[1] / "recordings"
every_agent = pytest.mark.parametrize("agent", captures.WRITERS)


def take(agent, turns, **options):
    files = turns if isinstance(turns, dict) else files_of(agent, turns)
    return opened(capture(SESSION, agent, files, **options))


def merged(*sent):
    return reduce(lambda held, new: merge(held, new, io.BytesIO()), sent)


def either_order(one, other):
    return merged(one, other), merged(other, one)


def lines_of(bundle):
    """Without the bookkeeping line that every turn repeats."""
    split = {name: data.splitlines() for name, data in contents(bundle).items()}
    return {name: [x for x in lines if b'"mode"' not in x] for name, lines in split.items()}


@every_agent
@pytest.mark.parametrize("seed", range(8))
def test_any_captures_in_any_order_and_twice_hold_each_turn_once(agent, seed):
    rng = random.Random(seed)
    secrets = [secret(rng) for _ in range(3)]
    turns = [
        Turn(n, f"Prompt {n} {rng.choice(['', *secrets])}", " and ".join(rng.sample(secrets, 2)))
        for n in range(1, 8)
    ]
    sent = []
    for _ in range(4):
        some = [turns[n] for n in sorted(rng.sample(range(7), rng.randint(1, 5)))]
        known = rng.sample(secrets, rng.randint(0, 2))
        sent.append((some, known, take(agent, some, revision=rng.randint(1, 3), known=known)))

    held = sent[0][2]
    for _, _, new in sent[1:]:
        before, held = held, merged(held, new)
        assert held is before or held.trace.revision > before.trace.revision

    assert all(merged(held, again) is held for _, _, again in sent)
    covered = [turn for turn in turns if any(turn in some for some, _, _ in sent)]
    whole = take(agent, covered, known=secrets)
    assert lines_of(take(agent, contents(held), known=secrets)) == lines_of(whole)
    for metadata in (held.trace.metadata, whole.trace.metadata):
        metadata.provenance.redactions = None
    assert held.trace.metadata == whole.trace.metadata
    assert whole.trace.metadata.provenance.session.turns == len(covered)
    kept = {line for lines in lines_of(held).values() for line in lines}
    for some, known, _ in sent:
        raw = (line for data in files_of(agent, some).values() for line in data.splitlines())
        bare = {line for line in raw if any(one.encode() in line for one in known)}
        assert not {x for x in bare & kept if x.startswith(b"{") and b"tool_use" not in x}


@every_agent
def test_a_capture_that_extends_or_scrubs_better_is_kept_as_it_is(agent):
    key = secret(random.Random(1))
    turns = [Turn(1, f"Use {key}", key), Turn(2, "Go on")]
    held = take(agent, turns[:1])

    for known in ([], [key]):
        new = take(agent, turns, revision=2, known=known)
        assert (merged(held, new), merged(new, held)) == (new, new)


@every_agent
def test_a_secret_that_a_shared_line_reveals_leaves_the_other_lines_too(agent):
    key = secret(random.Random(2))
    turns = [Turn(n, f"Use {key} for {n}", key) for n in (1, 2, 3)]
    unaware = take(agent, turns[:2], branch=key)

    for result in either_order(unaware, take(agent, turns[::2], known=[key])):
        assert key not in f"{contents(result)} {result.document}"
        assert result.trace.metadata.provenance.redactions == {"known-value": 1}
        assert result.trace.metadata.provenance.session.turns == 3


@pytest.mark.parametrize("seed", range(20))
def test_two_scrubbings_of_a_line_combine_into_the_one_that_knew_both(seed):
    rng = random.Random(seed)
    secrets = [secret(rng) for _ in range(4)]
    words = [*secrets, " ", ", ", "q", "-", '"', "\n", "[", "é"]
    texts = [" ".join(rng.choices(words, k=8)) for _ in range(3)]
    line = json.dumps(texts) + "\n"
    known = [rng.sample(secrets, 2), rng.sample(secrets, 2)]
    one, other, both = (
        Scrubber(known=x).text(line).encode() for x in (*known, known[0] + known[1])
    )

    assert list(redactions.combine([one], [other], ({}, {}), is_json=True)) == [both]


@pytest.mark.parametrize(
    ("one", "other", "both"),
    [
        ('{"a":1234,"b":"@"}\n', '{"a":"@","b":"x"}\n', '{"a":"@","b":"@"}\n'),
        ('{"a":"user:@ at host"}\n', '{"a":"@ at host"}\n', '{"a":"@ at host"}\n'),
        ('{"a":"@:pass at host"}\n', '{"a":"@ at host"}\n', '{"a":"@ at host"}\n'),
        ('{"a":"@","b":2}\n', '{"a":"hal', '{"a":"@","b":2}\n'),
        ('{"a":"@ b"}\n', '{"a":"' + "k\\n" * 900 + ' b"}\n', '{"a":"@ b"}\n'),
        ('{"a":"[1234]"}\n', '{"a":"[\\"@\\"]"}\n', '{"a":"[\\"@\\"]"}\n'),
        ('{"a":"@"}\n', '{"a":"x","b":"y"}\n', None),
        ('{"a":"@ one"}\n', '{"a":"x two"}\n', None),
    ],
    ids=lambda text: str(text)[:30],
)
def test_a_marker_stands_for_any_text_within_one_value(one, other, both):
    def spelled(text):
        return [text.replace("@", "[REDACTED:key]").encode()]

    for copies in ((one, other), (other, one)):
        combined = redactions.combine(*map(spelled, copies), ({}, {}), is_json=True)
        if both:
            assert list(combined) == spelled(both)
        else:
            with pytest.raises(redactions.Mismatch):
                list(combined)


@pytest.mark.parametrize(
    ("agent", "pattern", "opening"),
    [
        ("claude", "claude/interrupt/projects/*/*.jsonl", b'"promptSource"'),
        ("claude", "claude/bang-and-slash/projects/*/*.jsonl", b'"promptSource"'),
        ("codex", "codex/resume-two-models/rollout-*", b'"task_started"'),
    ],
)
def test_the_halves_of_a_real_transcript_make_its_conversation(agent, pattern, opening):
    [path] = RECORDINGS.glob(pattern)
    lines = path.read_bytes().splitlines(keepends=True)
    middle = [n for n, line in enumerate(lines) if opening in line][1]
    header = lines[: agent == "codex"]
    first, second, whole = (
        take(agent, {path.name: b"".join(x)})
        for x in (lines[:middle], header + lines[middle:], lines)
    )

    for result in either_order(first, second):
        assert result.trace.metadata == whole.trace.metadata
        timed = [[x for x in y.lines(path.name) if b'"timestamp"' in x] for y in (result, whole)]
        assert timed[0] == timed[1]
        assert contents(merged(result, whole)) == contents(whole)


@every_agent
def test_a_file_cut_in_the_middle_of_a_line_loses_and_doubles_nothing(agent):
    files = files_of(agent, numbered(2, 3))
    name = next(iter(files))
    torn = take(agent, files | {name: files[name][:-30]})

    for result in either_order(torn, take(agent, numbered(1, 3, 4))):
        assert lines_of(result) == lines_of(take(agent, numbered(1, 2, 3, 4)))


def test_lines_whose_ids_were_cut_stay_apart():
    def cut(turns):
        data = files_of("opencode", turns)["c.jsonl"]
        for turn in turns:
            data = data.replace(b'"p%d"' % turn.number, b'"[REDACTED:custom]"')
        return take("opencode", {"c.jsonl": data})

    text = contents(merged(take("opencode", numbered(1)), cut(numbered(1, 2)), cut(numbered(3))))

    assert [text["c.jsonl"].count(b"Prompt %d" % n) for n in (1, 2, 3)] == [1, 1, 1]


def test_opencodes_later_row_wins_even_from_the_capture_that_ended_earlier():
    done = files_of("opencode", numbered(1))["c.jsonl"]
    running = done.replace(b'"completed", "output": "ok"', b'"running"').replace(b', "end": 2', b"")
    later = files_of("opencode", numbered(2))["c.jsonl"].partition(b"\n")[2]
    copies = (take("opencode", {"c.jsonl": x}) for x in (done, running + later))

    for result in either_order(*copies):
        assert contents(result) == {"c.jsonl": done + later}


def test_cursors_turns_that_have_the_same_words_are_each_counted_once():
    turns = [Turn(1, "Go on", "a"), Turn(2, "Other"), Turn(3, "Go on", "b"), Turn(4, "Go on", "a")]
    restarted = files_of("cursor", turns) | {"c.jsonl": files_of("cursor", turns[2:])["c.jsonl"]}

    for second in (take("cursor", turns[2:]), take("cursor", restarted)):
        for result in either_order(take("cursor", turns[:2]), second):
            assert contents(result) == contents(take("cursor", turns))


def test_a_fork_counts_only_its_own_turns_whichever_capture_has_what_it_inherited():
    record = {"c/wind-fork.json": b'{"version":1,"inherited_lines":6}\n'}
    main = {"c.jsonl": files_of("claude", numbered(1, 2))["c.jsonl"]}
    elsewhere = take("claude", {"c.jsonl": files_of("claude", numbered(3))["c.jsonl"]})

    for result in either_order(take("claude", main | record), elsewhere):
        counted = totals.add_up(registry.get("claude").read(result)).main
        assert (counted.turns, set(counted.calls)) == (2, {"t2", "t3"})


def test_an_output_is_kept_whole_and_so_is_another_of_the_same_name():
    name = "c/tool-results/r.txt"
    long, short, other = (take("claude", {name: x}) for x in (b"one\ntwo\n", b"one\nt", b"else"))

    result = merged(long, short, other)

    assert contents(result) == {name: b"one\ntwo\n", f"{name}~": b"else"}
    assert merged(result, other, short, long) is result


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_trace_is_partial_until_what_was_left_out_is_there(agent):
    first, second, third = (take(agent, numbered(n), is_partial=n > 1) for n in (1, 2, 3))

    results = merged(first, third), merged(first, third, second), merged(third, second)

    assert [x.trace.metadata.provenance.session.partial for x in results] == [True, False, True]


@every_agent
def test_commits_are_joined_and_keep_their_turns(agent):
    def made(sha, turn):
        return MadeCommit(sha * 40, "2027-01-01T00:00:00Z", turn, "Mend it")

    desk = take(agent, numbered(1, 3), commits=[made("a", 2)], base_commit="first")
    laptop = take(agent, numbered(2, 4), commits=[made("b", 1)], base_commit="later")

    for result in either_order(desk, laptop):
        result = merged(result, take(agent, numbered(1, 2, 3, 4, 5), revision=9), desk)
        assert result.trace.metadata.commits == [made("b", 2), made("a", 3)]
        assert result.trace.metadata.base_commit == "first"


def test_a_newer_clients_fields_outlast_a_merge():
    new = take("claude", numbered(2))
    new.document["future"] = new.document["metadata"]["provenance"]["future"] = [1]

    document = merged(take("claude", numbered(1)), new).document

    assert (document["future"], document["metadata"]["provenance"]["future"]) == ([1], [1])
