"""The command and the page, on a running installation."""

import re

import pytest

from tests.services import Site, free_port, wait_until


def examine(site, *arguments, status=None):
    """Returns each line's verdict and text, by its subject."""
    printed = site.run("doctor", *arguments, status=status).stdout
    return {subject: (verdict, text) for verdict, subject, text in re.findall(r"^(\w+) +(.+?): (.*)$", printed, re.M)}


def failures(lines):
    return {subject for subject, (verdict, _) in lines.items() if verdict == "failed"}


def test_it_follows_an_installation_from_empty_to_well_and_changes_nothing(site, mailbox):
    port = free_port()
    site.env |= {"ATTEST_BASE_URL": f"http://127.0.0.1:{port}", "ATTEST_EMAIL_URL": mailbox.url}
    assert "is empty" in examine(site, status=1)["Database"][1]

    site.run("migrate")
    assert failures(examine(site, status=1)) == {"Background work", "Sign-in", "Base URL"}

    site.start("serve", "--port", port, port=port)
    site.url = site.env["ATTEST_BASE_URL"]
    with site.signed_in() as admin:
        history = site.run("backup", site.folder / "before").stderr.partition(" to ")[0]
        wait_until(lambda: "No check failed" in admin.post("/doctor").text)
        assert not mailbox.messages
        assert "took a test message for root@example.org" in admin.post("/doctor", data={"send_mail": "on"}).text

    lines = examine(site, "--mail-to", "Ada@example.org", status=0)
    assert "works only on this machine" in lines["Base URL"][1]
    assert [message["To"] for message in mailbox.messages] == ["root@example.org", "ada@example.org"]
    assert site.run("backup", site.folder / "after").stderr.partition(" to ")[0] == history

    site.env["ATTEST_SECRET_KEY"] = "another key"
    assert failures(examine(site, status=1)) == {"Settings", "Base URL"}


def test_a_database_that_is_away_is_named_without_its_password(tmp_path):
    variables = {
        "ATTEST_DATABASE_URL": f"postgresql://attest:hunter2@127.0.0.1:{free_port()}/attest",
        "ATTEST_BASE_URL": f"http://127.0.0.1:{free_port()}",
        "ATTEST_SECRET_KEY": "a key",
    }
    with Site(tmp_path, **variables) as site:
        lines = examine(site, status=1)
    assert "cannot be read" in lines["Database"][1]
    assert "hunter2" not in str(lines)


@pytest.mark.services
def test_it_finds_whether_a_worker_listens(site, redis):
    site.env |= {"ATTEST_REDIS_URL": redis.url, "ATTEST_BASE_URL": f"http://127.0.0.1:{free_port()}"}
    site.run("migrate")
    assert "no worker listens" in examine(site)["Redis"][1]

    site.start("worker")
    wait_until(lambda: examine(site)["Redis"][0] == "ok")
