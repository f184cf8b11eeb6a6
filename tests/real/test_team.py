"""Two members' real conversations, on a server with PostgreSQL and S3."""

from fractions import Fraction

import pytest

from tests.support.mock_anthropic import MockAPI, bash, reply
from tests.support.real import equip_with_claude, served
from tests.web.browser import Reader

LONG_ANSWER = "One more tusk. " * 1200 + "There are 6000."
KINDS = ("input", "output", "cache_write", "cache_read")


@pytest.mark.engines("postgres")
def test_search_paging_usage_forgetting_retention_and_revoking(ada, people, server):
    bob = server.sign_in(people("bob"))
    server.sign_in(ada, "--admin")
    with MockAPI() as api:
        api.add({"Count the qwalrusq": [reply(bash("seq 6000")), reply(LONG_ANSWER)]})
        api.add({"Feed the qnarwhalq": [reply("The qnarwhalq is fed.")]})
        for person, prompt in ((ada, "Count the qwalrusq"), (bob, "Feed the qnarwhalq")):
            equip_with_claude(person, api)
            person.wind("up", "work", "--stream", server.url, "--wait", "--", "-p", prompt)
    client, pages = server.client(ada.token), Reader(server.url, ada.token)

    def used(*traces):
        models = [x for one in traces for x in served(api, one["conversation"])[0].values()]
        return {kind: sum(model[kind] for model in models) for kind in KINDS}

    listed = [client.get(f"/v1/traces?limit=1&offset={n}").json() for n in range(3)]
    [bobs], [adas], [] = ([one["document"] for one in page] for page in listed)
    assert [hit["trace"] for hit in bob.json("search", "qwalrusq")["hits"]] == [adas["id"]]
    turn = [client.get(f"/v1/traces/{adas['id']}/turns/1?page={n}").json() for n in (1, 2)]
    assert [page["more"] for page in turn] == [True, False]
    assert turn[1]["items"][-1][1].endswith("There are 6000.")
    assert "One more tusk." in pages.read(f"/traces/{adas['id']}")

    prices = "".join(f"{kind} = 0.3\n" for kind in KINDS)
    models = "".join(f'[models."{x}"]\n{prices}' for x in {row["model"] for row in api.ledger})
    assert pages.submit("/rates", rates=f'currency = "USD"\n{models}').status_code == 303
    usage = bob.json("usage", "--by", "day", "--by", "person")
    assert usage["total"] == used(adas, bobs)
    assert Fraction(usage["cost"]) == Fraction(3, 10**7) * sum(usage["total"].values())

    ada.wind("forget", adas["id"], "--yes")
    assert (server.place.holders_of("walrus"), bob.json("usage")["total"]) == ([], used(bobs))

    assert server.place.holders_of("narwhal")
    project = listed[0][0]["session"]["project"]
    server.host.wind("admin", "project", "set", project, "--retain", "none", "--yes")
    assert (server.place.holders_of("narwhal"), server.place.bundles()) == ([], {})
    assert bob.json("usage")["total"] == used(bobs)

    [his] = [one["id"] for one in client.get("/v1/tokens").json() if one["owner"] == bob.email]
    client.delete(f"/v1/tokens/{his}").raise_for_status()
    assert "auth login" in bob.wind("usage", check=False).stderr
