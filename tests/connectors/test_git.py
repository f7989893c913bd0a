import base64
import subprocess
import tempfile
import threading

import pytest

from attest.connectors.checking import check_source
from attest.connectors.kinds import git
from attest.core.errors import Refused
from attest.imports.models import Source
from attest.imports.readers.history import remotes
from tests import make
from tests.connectors import git_hosts
from tests.connectors.steps import connect, documents, sync, sync_on_schedule, synced
from tests.connectors.tenants import SECRET, Tenant

VPN = "---\ntitle: VPN\nowner: ada@example.org\nreviewed_at: 2025-02-01\n---\nConnect first.\n"


@pytest.fixture
def repository(db, tmp_path, monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    made = git_hosts.Repository(tmp_path / "docs")
    made.commit({"README.md": "# Read me", "pages/vpn.md": VPN, "pages/leave.md": "# Leave"})
    return made


@pytest.fixture
def host(repository, monkeypatch):
    with git_hosts.Https(repository) as server:
        monkeypatch.setenv("GIT_SSL_CAINFO", str(server.certificate))
        yield server


def test_a_folder_of_a_branch_comes_in_with_its_front_matter_and_commit_times(repository, host):
    repository.git("switch", "--create", "live")
    repository.commit({"pages/pay.md": "# Pay"}, at="2025-06-01T12:00:00Z")
    repository.git("switch", "main")
    synced(host, branch="live", folder="pages", base_url="https://docs.example.org")
    assert {key: one.updated_at.month for key, one in documents().items()} == {"vpn.md": 3, "leave.md": 3, "pay.md": 6}
    assert make.stored("https://docs.example.org/vpn").owner == "ada@example.org"


def test_a_branch_that_has_not_moved_is_not_cloned(host):
    synced(host)
    assert sync_on_schedule().result == ""
    assert [request.command for request in host.requests] == ["GET"]


def test_a_renamed_file_is_the_same_document_and_a_deleted_one_leaves(repository, host):
    synced(host)
    repository.commit({"pages/vpn.md": None, "network/vpn.md": VPN, "pages/leave.md": None})
    sync_on_schedule()
    assert set(documents()) == {"README.md", "pages/vpn.md"}
    moved = make.stored("wiki/network/vpn.md")
    assert (moved.id, moved.gone) == ("wiki/pages/vpn.md", False)


@pytest.mark.parametrize("status", [429, 500])
def test_a_clone_that_fails_halfway_removes_nothing_and_the_next_run_catches_up(repository, host, status):
    synced(host)
    repository.commit({"pages/leave.md": None})
    host.fail_later_pages(status)
    assert sync_on_schedule().error.startswith("Git failed")
    assert len(documents()) == 3
    host.fail_later_pages(status, times=0)
    assert "1 forgotten" in sync_on_schedule().result


def test_a_branch_with_no_pages_removes_nothing(repository, host):
    synced(host)
    repository.commit({"README.md": None, "pages/vpn.md": None, "pages/leave.md": None})
    assert "none was removed" in sync_on_schedule().error
    assert len(documents()) == 3


def test_a_bad_page_is_a_problem_of_the_run_and_holds_up_no_other(repository, host):
    repository.commit({"bad.md": "---\nreviewed_at: 2025-02-30\n---\n"})
    connect(host)
    (problem,) = sync().problems
    assert problem.startswith("bad.md:2: reviewed_at '2025-02-30'")
    assert len(documents()) == 4


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"branch": "gone"}, "no branch 'gone'"),
        ({"folder": "typo"}, "no folder 'typo'"),
        ({"folder": ".."}, "no folder '..'"),
        ({"folder": "elsewhere"}, "no folder 'elsewhere'"),
        ({"secret": "a-wrong-secret"}, "Check the credentials"),
    ],
)
def test_a_wrong_setting_is_named(repository, host, given, words):
    (repository.folder / "elsewhere").symlink_to(repository.folder / "pages")
    repository.commit({})
    connect(host, **given)
    assert words in sync().error


def test_the_token_is_in_no_argument_and_no_clone_is_left(host, monkeypatch, tmp_path):
    commands, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda words, **how: commands.append(words) or start(words, **how))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    synced(host)
    assert "clone" in str(commands)
    assert SECRET not in str(commands) and base64.b64encode(f"git:{SECRET}".encode()).decode() not in str(commands)
    assert not list(scratch.iterdir())


def test_git_follows_no_redirect(host):
    connect(host)
    with Tenant() as other:
        host.trouble = lambda request: (302, {}, {"Location": other.origin + request.path})
        assert "302" in sync().error
        assert not other.requests


def test_a_host_that_is_no_longer_allowed_is_not_contacted(host, settings):
    connect(host)
    settings.PRIVATE_HOSTS = []
    assert "ATTEST_PRIVATE_HOSTS" in sync().error
    assert not host.requests


def test_ssh_signs_in_with_the_key_and_notices_another_host_key(repository):
    with git_hosts.Ssh(repository) as server:
        synced(server, secret=server.secret.strip().replace("\n", "\r\n"))
        assert len(documents()) == 3
        server.start_with_a_new_host_key()
        assert "SSH key has changed" in sync().error
        assert "PRIVATE KEY" not in Source.objects.get().encrypted_secret


@pytest.mark.parametrize(("branch", "linked_branch"), [("", "main"), ("release/2", "release/2")])
def test_a_page_has_its_code_owner_and_its_link_on_the_host(repository, host, monkeypatch, branch, linked_branch):
    monkeypatch.setitem(remotes.KINDS_BY_NAME, "127", "gitlab")
    repository.commit({".gitlab/CODEOWNERS": "[Docs] bo@example.org\n/pages/"})
    repository.git("branch", "release/2")
    synced(host, branch=branch, folder="pages")
    project = host.settings["url"]
    leave = documents()["leave.md"]
    assert leave.url == f"{project}/-/blob/{linked_branch}/pages/leave.md"
    assert leave.owner == "bo@example.org"


def redirect_like_gitlab(repository, host):
    repository.folder.with_suffix(".git").symlink_to(repository.folder)

    def redirect(request):
        if request.route.startswith("/docs/"):
            return 301, {}, {"Location": host.origin + request.path.replace("/docs/", "/docs.git/")}
        return None

    host.trouble = redirect


def test_an_address_that_gitlab_redirects_for_lack_of_its_ending_works(repository, host):
    redirect_like_gitlab(repository, host)
    synced(host)
    assert len(documents()) == 3
    assert check_source(Source.objects.get())


def test_the_ending_is_never_added_to_a_hosts_name(host):
    connect(host, url=host.origin)
    host.trouble = lambda request: (301, {}, {"Location": "/users/sign_in"})
    assert "answered 301, a redirect" in sync().error
    assert len(host.requests) == 1


def test_an_azure_devops_address_is_taken_as_it_is_offered(repository, host):
    project = repository.folder.parent / "acme" / "Handbook" / "_git"
    project.mkdir(parents=True)
    (project / "docs").symlink_to(repository.folder)
    url = f"{host.origin}/acme/Handbook/_git/docs"
    synced(host, url=url.replace("//", "//acme@"))
    assert Source.objects.get().settings["url"] == url
    assert documents()["README.md"].url == f"{url}?path=/README.md&version=GBmain"


@pytest.mark.parametrize(
    ("name", "rest", "is_taken"),
    [
        ("Acme", "dev.azure.com/acme/My%20Project/_git/docs", True),
        ("acme", "dev.azure.com/acme/_git/docs", True),
        ("acme", "acme.visualstudio.com/Handbook/_git/docs", True),
        ("ada", "bitbucket.org/acme/docs.git", True),
        ("a-token", "dev.azure.com/acme/Handbook/_git/docs", False),
        ("acme:a-token", "dev.azure.com/acme/Handbook/_git/docs", False),
        ("x-token-auth:a-token", "bitbucket.org/acme/docs.git", False),
        ("a-token", "git.example.org/acme/docs.git", False),
    ],
)
def test_a_name_before_the_host_is_dropped_and_a_token_is_refused(name, rest, is_taken):
    typed = f"https://{name}@{rest}"
    if is_taken:
        assert git.GitConnector.clean_address(typed) == f"https://{rest}"
    else:
        with pytest.raises(Refused, match="no password or token"):
            git.GitConnector.clean_address(typed)


@pytest.mark.parametrize(
    ("given", "words"), [({"branch": "gone"}, "no branch 'gone'"), ({"secret": "an-old-token"}, "may have expired")]
)
def test_a_check_names_a_wrong_setting_without_cloning(host, given, words):
    connect(host, **given)
    with pytest.raises(Refused, match=words):
        check_source(Source.objects.get())
    assert {request.command for request in host.requests} == {"GET"}


def test_a_check_ends_a_git_that_hangs(host, monkeypatch):
    monkeypatch.setattr(git, "CHECK_TIMEOUT_SECONDS", 0.2)
    connect(host)
    released = threading.Event()
    host.trouble = lambda request: released.wait(30) and (None, {}, {})
    with pytest.raises(Refused, match="did not finish"):
        check_source(Source.objects.get())
    released.set()
