"""The order in which a server works off its backlog."""

import anyio

from wind.server import indexing


def test_stuck_and_failing_traces_leave_room_for_the_others(monkeypatch):
    # By its row, each trace's organization and member. Those below 10 never finish, and 10 fails.
    owners = {1: (1, 1), 2: (1, 1), 3: (1, 1), 4: (1, 2), 10: (2, 3), 11: (2, 3), 12: (2, 3)}
    begun = []

    def with_owners(store):
        return [{"id": x, "organization_id": o, "owner_id": m} for x, (o, m) in owners.items()]

    async def run_apart(job, row):
        begun.append(row)
        if row < 10:
            await anyio.sleep_forever()
        return row != 10 and bool(owners.pop(row))

    monkeypatch.setattr(indexing.backlog, "with_owners", with_owners)
    monkeypatch.setattr(indexing.workers, "run_apart", run_apart)

    async def serve():
        async with anyio.create_task_group() as tasks:
            indexer = indexing.Indexer(None, tasks)
            for _ in range(3):
                await indexer.round()
                await anyio.wait_all_tasks_blocked()
            tasks.cancel_scope.cancel()

    anyio.run(serve)

    assert sorted(begun) == [1, 2, 4, 10, 11, 12]
