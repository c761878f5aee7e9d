from tests.support.desk import fenced
from tests.support.site import Site


def test_the_foundry_variables_and_az_are_all_that_a_first_start_needs(tmp_path, server, az):
    env = {"FOUNDRY_PROJECT_ENDPOINT": server.endpoint("foundry"), "FOUNDRY_MODEL": "deployment"}
    with Site(tmp_path, **env) as site:
        site.serve()
        operator = site.person("operator")
        run = operator.ask("example", fenced('print(len(await fetch_data(table="users")))'))
        assert operator.decide(operator.next_approval(run)).status_code == 200
        assert operator.ended(run)["answer"].strip() == "Done. 4"
        assert az.token not in site.logs
    assert [request.body["model"] for request in server.requests] == ["deployment"] * 2
    assert len(az.calls) == 1
