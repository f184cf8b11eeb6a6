"""What `wind up --from` says and asks."""

from wind.agents import registry
from wind.agents.base import Agent
from wind.agents.writing import Target
from wind.capture.secrets import known_values
from wind.cli import output
from wind.cli.work import connect, wording
from wind.handoff import checkout, history, seeding, source
from wind.model import credentials
from wind.model.records import LOCAL, Descriptor
from wind.stream import choose
from wind.util.errors import WindError
from wind.worktrees import connection, worktree
from wind.worktrees.repository import Repository
from wind.worktrees.up.start import Start
from wind.worktrees.worktree import Handoff, Worktree


class Handover:
    """The steps of `wind up` that a hand-off changes, in order. Only the last makes anything."""

    def __init__(
        self, repository: Repository, name: str, trace: str, turn: int | None, stream: str | None
    ) -> None:
        if worktree.find(repository, name):
            raise WindError(
                f"{name} exists already, and --from makes a new worktree",
                hint=f"choose another name, or reopen it: {wording.command('wind', 'up', name)}",
            )
        self._repository, self._name = repository, name
        self._source = source.find(trace, stream).up_to(turn)
        scrubber = known_values.scrubber(repository.root)  # The history goes to a model again.
        self._history = history.read(source.lineage(self._source), scrub=scrubber.text)
        if not self._history.messages:
            raise WindError(f"trace {self._source.short_id} has no message", hint="choose another")

    @property
    def agent_name(self) -> str | None:
        agent = registry.for_harness(self._source.harness)
        return agent.name if agent else None

    def plan(self, options: connection.Options) -> connection.Plan:
        """Plan a session that is no wider than the source's, unless the person agrees."""
        found, here = self._source, self._repository.checkout
        readers = found.stream, found.listed.session.visibility
        plan = connection.plan_within(here, self._name, options, connect.ask, *readers)
        is_local = found.stream == LOCAL
        is_chosen = options.session or (options.stream if is_local else options.private)
        if found.is_private and not is_chosen and credentials.logins():
            output.say(
                f"The trace is {'local' if is_local else 'private'}, so this session is too."
            )
        is_unknown = plan.warning is not None  # A session to join that could not be looked up.
        if plan.manifest.stream != LOCAL and (is_unknown or not found.is_open_to(plan.manifest)):
            self._ask_to_widen(plan.manifest)
        return plan

    def start(self, base: str | None, *, yes: bool) -> Start:
        self._beginning = checkout.choose(self._repository, self._name, self._history, base)
        if missing := self._beginning.missing:
            lines = "".join(f"\n    {one}" for one in missing)
            output.problem("warning", f"of that conversation's work, this worktree lacks:{lines}")
            refusal = WindError(
                "nothing was made, since some of the work is missing",
                hint="have it committed and pushed; then start from there with --base REF,"
                " or go on without it with --yes",
            )
            question = "Go on without it?"
            if base is None and not (yes or output.confirm(question, without_terminal=refusal)):
                raise refusal
        return self._beginning.start

    def seed(
        self, agent: Agent, tree: Worktree, session: Descriptor, arguments: list[str]
    ) -> Handoff:
        target = Target(tree.root, self._repository.root, arguments)
        folder = tree.git_dir / "wind/handoff"
        made = seeding.seed(agent, self._history, self._beginning, target, session, folder)
        found, turn = self._source, self._history.last_turn
        how = "the history" if made.conversation else "a brief"
        by = "" if found.is_own else f", by {output.one_line(found.listed.person())}"
        output.say(f"{agent.title} gets {how} of trace {found.short_id}{by}, up to turn {turn}.")
        if found.trace.running:
            output.say("That conversation is still running, and its later turns will not follow.")
        for omission in self._history.omissions():
            output.say(omission)
        return made

    def _ask_to_widen(self, session: Descriptor) -> None:
        found = self._source
        kept = "is private" if found.stream == session.stream else "is"
        problem = (
            f"trace {found.short_id} {kept} in {choose.describe(found.stream)}, and what the"
            f" agent repeats of it would go to a wider session on {session.stream}"
        )
        refusal = WindError(problem, hint="add --stream local, or run this in a terminal to agree")
        if not output.confirm(f"The {problem}. Go on?", without_terminal=refusal):
            raise refusal
