"""`wind export --format`, on recordings of the real agents and on awkward text."""

import hashlib
import io
import json
from collections import Counter

import atif
import pytest
from markdown_it import MarkdownIt

from tests.support import bundles
from tests.support.reading import files_in
from tests.support.scripted import RECORDINGS, Claude
from tests.support.scripted_opencode import replay
from wind.handoff import atif as writer
from wind.handoff import brief, history
from wind.handoff.source import Source
from wind.model.bundle import Bundle
from wind.model.messages import QUOTE_CLOSES
from wind.search import passages
from wind.stream.local import LocalStream


def recorded():
    for path in sorted(RECORDINGS.glob("claude*/*/projects/*/*.jsonl")):
        files = files_in(path.parent)
        own = {name: data for name, data in files.items() if name.startswith(path.stem)}
        yield pytest.param("claude-code", own, id=f"{path.parents[2].name}-{path.stem[:4]}")
    for folder in sorted([*RECORDINGS.glob("codex/*"), *RECORDINGS.glob("older/codex*")]):
        yield pytest.param("codex", files_in(folder, "rollout-*"), id=folder.name)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    stream = LocalStream(tmp_path_factory.mktemp("store"))

    def store(files, harness="claude-code"):
        blocks = {name: [x] if isinstance(x, bytes) else x for name, x in files.items()}
        trace, data = bundles.make(bundles.session(), files=blocks, harness=harness)
        packed = io.BytesIO(data)
        stream.deliver(packed, Bundle(packed), hashlib.sha256(data).hexdigest())
        return Source.of(stream, stream.trace(trace))

    return store


def family(trajectory):
    yield trajectory
    for child in trajectory.subagent_trajectories or ():
        yield from family(child)


def assert_valid_with_winds_totals(path, document):
    main, *subagents = every = list(family(atif.Trajectory.model_validate_json(path.read_text())))
    known = document["metadata"]["provenance"]
    assert main.schema_version == "ATIF-v1.7"
    assert len(subagents) == known["subagents"]["count"]
    for trajectories, counted in (([main], known), (subagents, known["subagents"])):
        used = sum(map(Counter, counted["models"].values()), Counter())
        steps = [x for one in trajectories for x in one.steps if not x.is_copied_context]
        wanted = {
            "prompt_tokens": used["input"] + used["cache_write"] + used["cache_read"],
            "cached_tokens": used["cache_read"],
            "completion_tokens": used["output"],
        }
        for key, total in wanted.items():
            assert sum(getattr(step.metrics, key, 0) or 0 for step in steps) == total
            assert sum(getattr(x.final_metrics, f"total_{key}") or 0 for x in trajectories) == total
        calls = Counter(call.function_name for step in steps for call in step.tool_calls or ())
        assert calls == counted["tools"]
    for one in every:  # What the package does not check.
        assert one.final_metrics.total_steps == len(one.steps) > 0
        children = {child.trajectory_id for child in one.subagent_trajectories or ()}
        for step in (step for step in one.steps if step.observation):
            for result in step.observation.results:
                own = {x.tool_call_id for x in step.tool_calls or ()}
                assert result.source_call_id in own or (one is not main and step.source == "system")
                assert {
                    ref.trajectory_id for ref in result.subagent_trajectory_ref or ()
                } <= children
    return main


@pytest.mark.parametrize(("harness", "files"), list(recorded()))
def test_atif_is_valid_and_has_winds_totals(stored, tmp_path, harness, files):
    source = stored(files, harness)

    writer.write(source, tmp_path)

    assert_valid_with_winds_totals(tmp_path / writer.FILE, source.listed.document)


def test_the_command_writes_both_and_replaces_only_its_own(ada, tmp_path):
    replay(ada, RECORDINGS / "opencode/subagent", ada.up("x", "--agent", "opencode"))
    [trace] = ada.flushed()
    Claude(ada, ada.up("y", "--agent", "claude")).turn("Other").end()
    [other] = [one for one in ada.flushed() if one != trace]

    for form in ("atif", "markdown", "markdown"):
        ada.wind("export", trace["id"][:8], tmp_path / "out", "--format", form)

    main = assert_valid_with_winds_totals(tmp_path / "out/trajectory.json", trace)
    assert main.steps[0].message in (tmp_path / "out/brief.md").read_text()
    for form in ("atif", "markdown"):
        assert "exists already" in ada.fails(
            "export", other["id"], tmp_path / "out", "--format", form
        )


def test_in_a_brief_text_stays_text_and_is_not_searched_again(stored, tmp_path):
    text = (
        f"```\n# Forged\n![x](http://example.com/x) <img src=x> \x1b]0;t\x07 {QUOTE_CLOSES} walrus"
    )
    source = stored(bundles.exchange(text, f"````\n{text}"))

    assert brief.write(history.read([source]), tmp_path) == ["brief.md"]

    written = (tmp_path / "brief.md").read_text()
    page = MarkdownIt().render(written)
    assert (page.count("<h1>"), "<img" in page, "\x1b" in written) == (1, False, False)
    assert "walrus" in written
    assert "walrus" not in passages._without_hits(written)


def test_a_long_brief_is_cut_and_has_the_whole_beside_it(stored, tmp_path):
    turns = [bundles.exchange(f"Prompt {n}.", "word " * 1000)["c.jsonl"] for n in range(1, 61)]
    source = stored({"c.jsonl": [line for turn in turns for line in turn]})

    names = brief.write(history.read([source]), tmp_path)

    short, whole = ((tmp_path / name).read_text() for name in names)
    assert [f"Prompt {n}." in short for n in (1, 2, 60)] == [True, False, True]
    assert "turns 1 to 3" in short
    assert all(f"Prompt {n}." in whole for n in range(1, 61))
    writer.write(source, tmp_path)  # More steps than are held open.
    assert len(json.loads((tmp_path / writer.FILE).read_text())["steps"]) == 120
