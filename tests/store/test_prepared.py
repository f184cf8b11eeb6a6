"""Queries whose SQL is written once."""

import pytest

from wind.store.database import Store
from wind.store.prepared import prepared
from wind.store.schema import organizations


@pytest.fixture
def filled(tmp_path):
    store = Store(tmp_path / "store")
    for number, name in enumerate(["acme", "it's ?", "100%s"], 10):
        store.insert(organizations, {"id": number, "name": name})
    return store


def test_each_call_has_its_own_values_and_the_query_is_built_once(filled):
    built = []

    @prepared
    def named(lowest, name):
        built.append(True)
        wanted = organizations.name == name
        return organizations.select(organizations.id).where(wanted, organizations.id >= lowest)

    asked = [(0, "acme"), (0, "it's ?"), (12, "100%s"), (11, "acme")]
    found = [filled.rows(named(*one)) for one in asked]
    assert found == [[{"id": 10}], [{"id": 11}], [{"id": 12}], []]
    assert len(built) == 1


def test_other_arguments_shape_the_query(filled):
    @prepared
    def ordered(descending):
        order = organizations.id.desc() if descending else organizations.id
        return organizations.select(organizations.id).where(organizations.id > 9).order_by(order)

    assert [filled.row(ordered(x))["id"] for x in (False, True, False)] == [10, 12, 10]
    assert len(filled.rows(ordered(True))) == 3


def test_branching_on_a_parameter_is_refused(filled):
    @prepared
    def perhaps_named(name):
        return organizations.select().where(organizations.name == name if name else True)

    with pytest.raises(TypeError, match="cannot branch"):
        filled.rows(perhaps_named(""))
