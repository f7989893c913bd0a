"""Every page, search and REST call: on a large company that the release made, and on an upgraded copy of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks.databases import analyze_tables, list_databases, wait_for_log_check
from benchmarks.harness import Action, Row, time_action
from benchmarks.pages import DOCUMENT, Company, add_company, fetch, serve_to_admin
from benchmarks.register import USUAL_SIZE, document_id, owner_address, write_register
from benchmarks.release.versions import Figures, measure_in_turns, open_site, prepare_versions
from tests.services import ROOT
from tests.upgrade.versions import VersionedSite

TURNS = 21
GOAL = "≤ 1"
MEMBER = owner_address(0)
MEMBER_PAGES = ["/", "/documents", f"/documents/view?id={DOCUMENT}", f"/documents/view?id={document_id(0)}"]


def run(postgres: str) -> Iterator[Row]:
    with prepare_versions() as released_code:
        for database, server in list_databases(postgres).items():
            with open_site(ROOT, server) as today, open_site(released_code, server) as released:
                released.run("import", write_register(released.folder / "register.csv", USUAL_SIZE))
                company = add_company(released, released_code)

                today.copy_data_of(released)
                today.run("migrate")
                assert today.list_migrations() > released.list_migrations()

                with _serve(today, company) as to_today, _serve(released, company) as to_released:
                    yield from _compare(database, to_today, to_released)


@contextmanager
def _serve(site: VersionedSite, company: Company) -> Iterator[dict[str, Action]]:
    """Gives the admin's requests and a member's, by name."""
    analyze_tables(site)
    with serve_to_admin(site, company) as admin, site.signed_in(MEMBER, role="member") as member:
        wait_for_log_check(site)

        member_pages = {f"{address} as a member": partial(fetch, member, address) for address in MEMBER_PAGES}
        yield admin.pages | member_pages | admin.rest_calls


def _compare(database: str, to_today: dict[str, Action], to_released: dict[str, Action]) -> Iterator[Row]:
    all_times = []
    for name in to_today:
        times = measure_in_turns(_time_in_ms, to_today[name], to_released[name], TURNS)
        all_times.append(times)
        yield times.to_row(f"`{name}`, {database}", "ms", GOAL)

    total = Figures(today=sum(times.today for times in all_times), released=sum(times.released for times in all_times))
    yield total.to_row(f"The sum of these {len(all_times)}, {database}", "ms", GOAL)


def _time_in_ms(request: Action) -> float:
    return 1000 * time_action(request)
