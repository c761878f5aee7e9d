from tests.dashboard.browser import journey
from tests.support import services
from tests.support.site import Site


def test_the_main_job_with_each_person_on_a_server_of_their_own(tmp_path, browse):
    with (
        services.postgres() as database,
        services.redis() as layer,
        Site(
            tmp_path, DATABASE_URL=database, REDIS_URL=layer, CODEACT_TOOL_MODULES=journey.TOOL_MODULES
        ) as site,
    ):
        servers = [site.serve(), site.serve()]
        site.worker()
        journey.do_the_main_job(site, browse, *(server.url for server in servers))
        assert "Traceback" not in site.logs
