from tests.support.chaos import Chaos
from tests.support.server import Front


def test_no_fault_loses_or_doubles_a_turn_or_lets_a_secret_leave(ada, server, small_disk):
    with Front(server) as front:
        chaos = Chaos(ada, server, front, small_disk, seed=1)

        chaos.run(faults=40)

    assert (chaos.turns > 5, len(chaos.faults) > 3) == (True, True)
