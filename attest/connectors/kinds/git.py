"""A Git repository's pages. It is cloned only when its branch has moved, and the clone is not kept."""

import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from msgspec import Struct

from attest.connectors import addresses
from attest.connectors.base import CHECK_TIMEOUT_SECONDS, Connector, SyncResult
from attest.connectors.forms import AddressField, ConnectionForm, SecretField, SecretTextarea
from attest.connectors.http import NETWORK_ADVICE, basic_authorization
from attest.connectors.registry import register
from attest.core import outgoing
from attest.core.errors import Refused
from attest.imports.readers.config import load_config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.folders import read_folder
from attest.imports.records import Listing

TIME_LIMIT_SECONDS = 1800
KEEP_ALIVE_SECONDS = 1  # short enough to end Git before this process stops
INHERITED_VARIABLES = ("PATH", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
# Azure DevOps and Bitbucket put a name into the address that they offer for cloning. Anywhere else it may be a token.
ADDRESSES_WITH_A_NAME = (
    re.compile(r"https://(?P<name>[\w.-]+)@(?P<rest>[^/@]+/(?P=name)/(.+/)?_git/.+)", re.IGNORECASE),
    re.compile(r"https://(?P<name>[\w.-]+)@(?P<rest>(?P=name)\.visualstudio\.com/.+)", re.IGNORECASE),
    re.compile(r"https://(?P<name>[\w.-]+)@(?P<rest>bitbucket\.org/.+)", re.IGNORECASE),
)
REDIRECT_ERROR = re.compile(r"^fatal: .*returned error: (?P<status>30\d)", re.MULTILINE)
GIT_CONFIG = {
    "core.symlinks": "false",  # so that a repository cannot make us read a file outside it
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}
SSH_OPTIONS = (
    "-oIdentitiesOnly=yes",
    "-oBatchMode=yes",
    "-oStrictHostKeyChecking=accept-new",
    "-oLogLevel=ERROR",
    "-oConnectTimeout=30",
    "-oServerAliveInterval=40",
)


class Redirected(Refused):
    """Git follows no redirect, because it would send the token along to wherever that leads."""


class GitForm(ConnectionForm):
    url = AddressField(label="Repository", help_text="Its https or ssh address, as you would give it to git clone.")
    user = forms.CharField(
        label="User name",
        help_text="Only for https, and only where the host wants one beside the token.",
        required=False,
        max_length=254,
    )
    secret = SecretField(
        label="Access token or SSH private key",
        help_text="One that can only read. A public repository on https needs none.",
        widget=SecretTextarea,
    )
    branch = forms.CharField(help_text="Leave it empty for the default branch.", required=False, max_length=254)
    folder = forms.CharField(
        help_text="Where the pages are, such as docs. Leave it empty for the whole repository.",
        required=False,
        max_length=1000,
    )
    base_url = forms.URLField(
        label="Published at",
        help_text="Where people read these pages, so that links to them are recognised.",
        required=False,
        max_length=1000,
        assume_scheme="https",
    )


class RepositoryState(Struct, frozen=True):
    """What is remembered of a repository between runs."""

    commit: str = ""
    known_hosts: str = ""


@register
class GitConnector(Connector):
    kind = "git"
    label = "Git repository"
    position = 0
    has_history = True
    reads_config = True
    form_class = GitForm
    address_pattern = f"{addresses.HTTPS}|{addresses.SSH}|{addresses.SCP_STYLE}"
    address_example = "https://git.example.org/docs.git or git@git.example.org:docs.git"

    @classmethod
    def clean_address(cls, typed: str) -> str:
        for pattern in ADDRESSES_WITH_A_NAME:
            if match := pattern.fullmatch(typed):
                return super().clean_address(f"https://{match['rest']}")
        return super().clean_address(typed)

    @classmethod
    def needs_secret(cls, url: str) -> bool:
        return _is_ssh(url)

    @classmethod
    def check_secret(cls, secret: str, url: str) -> None:
        if not _is_ssh(url):
            super().check_secret(secret, url)
        elif "PRIVATE KEY-----" not in secret:
            raise Refused("An ssh address needs a private key, with its BEGIN and END lines.", "secret")

    def sync(self) -> SyncResult:
        old = self.context.load_state(RepositoryState)
        branch = self.context.get_setting("branch")

        with self._open_client(old, TIME_LIMIT_SECONDS) as git:
            commit = self._find_head(git, branch)
            new = RepositoryState(commit=commit, known_hosts=git.known_hosts.read_text())
            if commit == old.commit and not self.context.full_sync_requested and not self.context.has_questions:
                return SyncResult(listing=None, state=new)

            self.context.reporter.begin("Cloning the repository")
            clone = git.clone(self.url, branch)
            return SyncResult(listing=self._read_pages(clone), state=new)

    def check(self) -> bool:
        """The folder is not checked, as that takes a clone."""
        with self._open_client(self.context.load_state(RepositoryState), CHECK_TIMEOUT_SECONDS) as git:
            self._find_head(git, self.context.get_setting("branch"))
        return True

    @contextmanager
    def _open_client(self, state: RepositoryState, time_limit: float) -> Iterator["GitClient"]:
        outgoing.check_host(addresses.parse_origin(self.url).host)
        with TemporaryDirectory(prefix="attest-git-") as home:
            git = GitClient(Path(home).resolve(), self.context.keep_alive, time_limit)
            git.known_hosts.write_text(state.known_hosts)
            self._set_credentials(git)
            yield git

    def _find_head(self, git: "GitClient", branch: str) -> str:
        """GitLab redirects an address that lacks `.git` to the one with it, which the rest of the run then uses."""
        try:
            return git.find_head(self.url, branch)
        except Redirected:
            has_path = bool(urlsplit(self.url).path)  # without one, the ending would name another host
            if self.url.endswith(".git") or not has_path:
                raise

        self.url += ".git"
        return git.find_head(self.url, branch)

    def _set_credentials(self, git: "GitClient") -> None:
        secret = self.context.secret
        if _is_ssh(self.url):
            git.use_private_key(secret)
        elif secret:
            git.use_token(self.context.get_setting("user") or "git", secret)

    def _read_pages(self, clone: Path) -> Listing:
        folder_name = self.context.get_setting("folder")
        folder = (clone / folder_name).resolve()
        if not folder.is_relative_to(clone) or not folder.is_dir():
            raise Refused(f"The repository has no folder {folder_name!r}.")

        options = ReadOptions(
            zone=settings.ZONE,
            default_owner=self.context.get_setting("default_owner"),
            config=load_config(folder, self.context.config_text),
        )
        return read_folder(
            folder,
            self.context.source_name,
            options,
            self.context.get_setting("base_url"),
            memory=self.context.recall(),
            reporter=self.context.reporter,
        )


class GitClient:
    """Runs Git in a temporary home, with none of the server's own credentials, and no secret in an argument."""

    def __init__(self, home: Path, keep_alive: Callable[[], None], time_limit: float) -> None:
        self.home = home
        self.time_limit = time_limit  # in seconds, for each command
        self.keep_alive = keep_alive
        self.private_key = home / "key"
        self.known_hosts = home / "known_hosts"
        self.config = dict(GIT_CONFIG)

    def use_private_key(self, key: str) -> None:
        self.private_key.touch(0o600)
        self.private_key.write_text(key.replace("\r\n", "\n") + "\n")

    def use_token(self, user: str, token: str) -> None:
        self.config["http.extraHeader"] = f"Authorization: {basic_authorization(user, token)}"

    def find_head(self, url: str, branch: str) -> str:
        """The latest commit of the branch. An empty `branch` stands for the default."""
        ref = f"refs/heads/{branch}" if branch else "HEAD"
        commit = self._run("ls-remote", "--", url, ref).partition("\t")[0]
        if commit:
            return commit
        if branch:
            raise Refused(f"The repository has no branch {branch!r}. Check its name and letter case.")
        raise Refused("The repository is empty.")

    def clone(self, url: str, branch: str) -> Path:
        options = ["--quiet", "--single-branch", "--no-tags"]
        if branch:
            options.append(f"--branch={branch}")
        self._run("clone", *options, "--", url, "clone")
        if branch:
            # The pages' links on the host's web site bear the branch that this names.
            self._run("-C", "clone", "symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{branch}")
        return self.home / "clone"

    def _run(self, *arguments: str) -> str:
        with subprocess.Popen(
            ["git", *arguments],
            cwd=self.home,
            env=self._build_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                return self._wait_for_output(process)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def _wait_for_output(self, process: subprocess.Popen[str]) -> str:
        deadline = time.monotonic() + self.time_limit
        while time.monotonic() < deadline:
            self.keep_alive()
            try:
                stdout, stderr = process.communicate(timeout=min(KEEP_ALIVE_SECONDS, self.time_limit))
            except subprocess.TimeoutExpired:
                continue

            if process.returncode != 0:
                raise _build_refusal(stderr)
            return stdout
        raise Refused(f"Git did not finish within {self.time_limit:,} seconds. {NETWORK_ADVICE}")

    def _build_environment(self) -> dict[str, str]:
        ssh_command = [
            "ssh",
            f"-F{os.devnull}",
            f"-i{self.private_key}",
            f'-oUserKnownHostsFile="{self.known_hosts}"',
            *SSH_OPTIONS,
        ]
        environment = {
            "HOME": str(self.home),
            "GIT_ALLOW_PROTOCOL": "https:ssh",
            "GIT_CONFIG_COUNT": str(len(self.config)),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_SSH_COMMAND": shlex.join(ssh_command),
            "GIT_TERMINAL_PROMPT": "0",
        }
        for number, (key, value) in enumerate(self.config.items()):
            environment[f"GIT_CONFIG_KEY_{number}"] = key
            environment[f"GIT_CONFIG_VALUE_{number}"] = value
        for name in INHERITED_VARIABLES:
            if name in os.environ:
                environment[name] = os.environ[name]
        return environment


def _is_ssh(url: str) -> bool:
    return addresses.parse_origin(url).scheme == "ssh"


def _build_refusal(stderr: str) -> Refused:
    redirect = REDIRECT_ERROR.search(stderr)
    if redirect is None:
        return Refused(_explain_failure(stderr))
    return Redirected(
        f"The Git server answered {redirect['status']}, a redirect. If the repository has moved, enter its new "
        "address. Otherwise the server may want a sign-in: check the credentials, which may have expired."
    )


def _explain_failure(stderr: str) -> str:
    """Leaves out the server's own words, in which it may repeat the credentials that it was sent."""
    if "could not read Username" in stderr or "Permission denied" in stderr:
        return "The Git server did not let Attest in. Check the credentials, which may have expired."
    if "Host key verification failed" in stderr:
        return "The Git server's SSH key has changed. If that is expected, save the connection again."
    if "is this a git repository?" in stderr:
        return "The server sent a web page in place of a repository. It may be a maintenance page or a sign-in page."

    if re.search("^fatal: repository .* not found", stderr, re.MULTILINE):
        return "The Git server shows no such repository. Check the address, and what the account may read."

    for line in stderr.splitlines():
        if line.startswith(("fatal: ", "ssh: ")) and "remote error" not in line:
            reason = line.partition(": ")[2]
            return f"Git failed: {reason[:300]}"
    return "Git failed."
