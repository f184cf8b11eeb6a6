import pytest

from tests.support.team import Team


@pytest.fixture
def teams(places, tmp_path):
    made = []

    def make(engine):
        made.append(Team(places(engine, tmp_path / f"home-{len(made)}" / "store")))
        return made[-1]

    yield make
    for team in made:
        if team.place.shared:
            team.store.engine.database.close_all()


@pytest.fixture
def team(teams, engine):
    return teams(engine)


@pytest.fixture
def admin(team):
    return team.member("ada", admin=True)
