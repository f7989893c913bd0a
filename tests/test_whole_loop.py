"""The product from outside: by its commands, its port and a browser."""

import csv
import re
import shlex
import subprocess
import sys

import httpx
import pytest
from click.testing import CliRunner

from attest.core.errors import Refused
from attest.demo import folder as demo_folder
from attest.serve import serve
from tests.services import ROOT, unpack_tar


def test_an_owner_attests_a_real_page_and_everyone_downstream_sees_it(corpora, site, browser, tmp_path):
    unpack_tar(corpora / "govuk-developer-docs-2020/front-matter.tar.gz", tmp_path / "govuk")
    site.run("import", tmp_path / "govuk")
    site.run("team", "add", "#govuk-dev-tools", "ada@example.org")
    api = httpx.Client(base_url=site.serve(), headers={"Authorization": f"Bearer {site.token('factors:read')}"})
    page = browser.new_page()
    page.goto(site.run("user", "link", "ada@example.org").stdout.strip())
    page.get_by_role("button", name="Sign in").click()
    row = page.locator(".queue > li").first
    key, title = row.locator("[name=document]").input_value(), row.locator("h2").inner_text()

    def factor():
        return api.post("/api/v1/factors", json={"ids": [key]}).json()["factors"][key]

    def digest():
        return page.request.get(f"{site.url}/account/reminders").text()

    assert "Lapsed" in row.inner_text()
    assert (factor() < 1.001, title in digest()) == (True, True)
    row.get_by_role("button", name="Still current").click()
    page.get_by_text("Recorded for").wait_for()
    assert (factor(), title in digest()) == (1.1, False)
    event = list(csv.DictReader(site.run("export", "history", "--document", key).stdout.splitlines()))[-1]
    assert (event["actor"], event["outcome"], event["via"]) == ("ada@example.org", "still_current", "web")
    assert event["reviewed_at"] == event["at"]


def test_the_demo_keeps_to_itself_and_what_a_visitor_did_until_it_is_reset(site, monkeypatch):
    site.env |= {"ATTEST_DATABASE_URL": "nonsense", "ATTEST_EMAIL_URL": "nonsense", "ATTEST_OIDC_ISSUER": "nonsense"}
    site.env["XDG_DATA_HOME"] = str(site.folder / "home")
    site.serve("--demo")
    curl = shlex.split(re.search("curl .*", site.log)[0])
    headers = dict(header.split(": ") for header in curl[3:6:2])
    factors = httpx.post(curl[1], headers=headers, content=curl[-1], timeout=60).json()["factors"]
    assert factors["security/passwords"] > 1 > factors["security/passkeys-idea"]
    web = httpx.Client(follow_redirects=True, timeout=60)
    web.get(link := re.search(r"http\S+/sign-in/link/\S+", site.log)[0])
    story = web.post(link, headers={"X-CSRFToken": web.cookies["csrftoken"]}).text
    plain, attested = story.split("With Attest's factors")
    assert plain.index("drop passwords") < plain.index("MFA standard")
    assert attested.index("MFA standard") < attested.index("drop passwords")

    rename = {"do": "name", "name": "A visitor"}
    web.post(f"{site.url}/account", data=rename, headers={"X-CSRFToken": web.cookies["csrftoken"]})
    monkeypatch.setenv("XDG_DATA_HOME", site.env["XDG_DATA_HOME"])
    with pytest.raises(Refused, match="Stop it before"):
        demo_folder.erase()
    site.server.kill()
    page = web.get(site.serve("--demo")).text
    assert "A visitor" in page and "This is a demo" in page

    web.close()
    site.server.kill()
    assert sorted(path.name for path in site.folder.iterdir()) == ["home", "log"]
    assert [path.name for path in (site.folder / "home").iterdir()] == ["attest-demo"]
    assert "only for the demo" in CliRunner().invoke(serve, ["--reset"]).output
    demo_folder.erase()
    assert not any((site.folder / "home").iterdir())


def test_behind_https_the_deployment_check_is_clean_and_cookies_are_secure(site):
    site.env["ATTEST_BASE_URL"] = "https://attest.example.org"
    check = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    subprocess.run(check, env=site.env, check=True)
    subprocess.run([*check[:2], "makemigrations", "--check", "--dry-run"], env=site.env, check=True)
    with httpx.Client(base_url=site.serve(), timeout=60) as web:
        assert web.get("/sign-in").headers["Location"] == "https://attest.example.org/sign-in"
        assert "Secure" in web.get("/sign-in", headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
        assert web.get("/readyz").status_code == 200
