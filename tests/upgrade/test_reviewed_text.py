"""Reviews that the released version signed onto the wrong text."""

import pytest

from attest.imports.readers.pages.page import parse_page
from tests.repositories import Checkout, text, words
from tests.services import ROOT
from tests.upgrade.versions import POSTGRESQL, SQLITE, VersionedSite, find_server

JUNE = text("VPN", words(99), "2024-06-01")
DECEMBER = text("VPN", words(59), "2024-06-01")


@pytest.mark.parametrize(
    "database", [pytest.param(SQLITE, marks=pytest.mark.slow), pytest.param(POSTGRESQL, marks=pytest.mark.services)]
)
def test_the_next_import_corrects_each_with_one_event_and_no_review(released_code, tmp_path, database):
    docs = Checkout(tmp_path / "docs")
    docs.commit("2024-06-01", {"wrong.md": JUNE, "right.md": JUNE, "wrapped.md": JUNE, "table.md": text("T", "Old.")})
    docs.commit("2024-09-01", {"late.md": JUNE, "table.md": text("T", "New.")})
    docs.commit("2024-12-01", {"wrong.md": DECEMBER})
    table = tmp_path / "register.csv"
    table.write_text("id,reviewed_at\ndocs/table.md,2024-06-01\n")

    with VersionedSite(tmp_path / "site", find_server(database), released_code) as site:
        site.run("import", docs.folder)
        site.run("import", table)
        docs.commit("2024-12-02", {"wrapped.md": JUNE.replace(" ", "\n").replace(":\n", ": ").replace("#\n", "# ")})
        site.run("import", docs.folder)
        signed = site.export("history")

        site.install(ROOT)
        site.run("migrate")
        assert "0 reviews; 3 corrections" in site.run("import", docs.folder).stdout
        assert "5 unchanged; 0 reviews; 0 problems" in site.run("import", docs.folder).stdout

        history = site.export("history")
        shares = {row["path"]: (row["changed_since_review"], row["reviewed_share"]) for row in site.export("register")}
        versions = {row["document"]: row["version"] for row in site.export("reviews")}

    june = parse_page("", JUNE).version
    corrected = {"docs/wrong.md": june, "docs/late.md": None, "docs/table.md": None}
    assert history[: len(signed)] == signed
    assert {event["document"]: event["version"] for event in history if event["kind"] == "correction"} == corrected
    assert versions == corrected | {"docs/right.md": june, "docs/wrapped.md": june}
    assert shares.pop("wrong.md") == (True, 0.6)
    assert set(shares.values()) == {(False, 1)}
