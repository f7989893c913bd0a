"""A Git repository's Markdown pages. It is cloned only when its branch has moved, and the clone is not kept."""

import os
import shlex
import signal
import subprocess
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from msgspec import Struct

from attest.connectors.actions import origin
from attest.connectors.context import Findings, Visit
from attest.core import outgoing
from attest.core.errors import Refused
from attest.imports.readers.folders import read_folder
from attest.imports.readers.options import ReadOptions

TIME_LIMIT = 1800
INHERITED = ("PATH", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")


class Remembered(Struct, frozen=True):
    commit: str = ""
    known_hosts: str = ""


class Repository:
    def __init__(self, visit: Visit) -> None:
        self.visit, self.connection = visit, visit.connection

    def read(self) -> Findings:
        old, url, branch = self.visit.recall(Remembered), self.connection.url, self.connection.branch
        outgoing.check_host(origin(url).host)
        with TemporaryDirectory(prefix="attest-git-") as folder:
            self.home = Path(folder).resolve()
            (known_hosts := self.home / "known_hosts").write_text(old.known_hosts)
            self.environment = self._environment()
            commit = self._git("ls-remote", "--", url, f"refs/heads/{branch}" if branch else "HEAD").partition("\t")[0]
            if not commit:
                raise Refused(f"The repository has no branch {branch!r}." if branch else "The repository is empty.")
            new = Remembered(commit, known_hosts.read_text())
            if commit == old.commit and not self.connection.thorough:
                return Findings(None, new)
            chosen = [f"--branch={branch}"] if branch else []
            self._git("clone", "--quiet", "--single-branch", "--no-tags", *chosen, "--", url, "clone")
            pages = (self.home / "clone" / self.connection.folder).resolve()
            if not (pages.is_relative_to(self.home / "clone") and pages.is_dir()):
                raise Refused(f"The repository has no folder {self.connection.folder!r}.")
            options = ReadOptions(zone=settings.ZONE, default_owner=self.connection.default_owner)
            return Findings(read_folder(pages, self.connection.name, options, self.connection.base_url), new)

    def _environment(self) -> dict[str, str]:
        """Git gets the connection's secret, never in an argument, and none of the server's own credentials."""
        # Without symbolic links, a repository cannot make us read a file outside it.
        config, secret = {"core.symlinks": "false", "http.followRedirects": "false"}, self.visit.secret
        config |= {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
        if origin(self.connection.url).scheme == "ssh":
            (self.home / "key").touch(0o600)
            (self.home / "key").write_text(secret.replace("\r\n", "\n") + "\n")
        elif secret:
            pair = f"{self.connection.user or 'git'}:{secret}"
            config["http.extraHeader"] = f"Authorization: Basic {b64encode(pair.encode()).decode()}"
        ssh = ["ssh", "-F", os.devnull, "-i", str(self.home / "key"), f'-oUserKnownHostsFile="{self.home}/known_hosts"']
        ssh += ["-oIdentitiesOnly=yes", "-oBatchMode=yes", "-oStrictHostKeyChecking=accept-new", "-oLogLevel=ERROR"]
        ssh += ["-oConnectTimeout=30", "-oServerAliveInterval=40"]
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        for number, (key, value) in enumerate(config.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return environment | {
            "HOME": str(self.home),
            "GIT_ALLOW_PROTOCOL": "https:ssh",
            "GIT_CONFIG_COUNT": str(len(config)),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_SSH_COMMAND": shlex.join(ssh),
            "GIT_TERMINAL_PROMPT": "0",
        }

    def _git(self, *arguments: str) -> str:
        deadline = time.monotonic() + TIME_LIMIT
        with subprocess.Popen(
            ["git", *arguments],
            cwd=self.home,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        ) as git:
            try:
                while time.monotonic() < deadline:
                    self.visit.keep_alive()
                    with suppress(subprocess.TimeoutExpired):
                        output, complaint = git.communicate(timeout=30)
                        if git.returncode:
                            raise Refused(_reason(complaint))
                        return output
                raise Refused(f"Git did not finish within the limit of {TIME_LIMIT // 60} minutes.")
            finally:
                if git.poll() is None:
                    os.killpg(git.pid, signal.SIGKILL)


def _reason(complaint: str) -> str:
    """Leaves out what the server said, in which it may repeat the credentials that it was sent."""
    if "could not read Username" in complaint or "Permission denied" in complaint:
        return "The Git server did not let Attest in. Check the credentials."
    if "Host key verification failed" in complaint:
        return "The Git server's SSH key has changed. If that is expected, save the connection again."
    lines = [
        line for line in complaint.splitlines() if line.startswith(("fatal: ", "ssh: ")) and "remote error" not in line
    ]
    return f"Git failed: {lines[0].partition(': ')[2][:300]}" if lines else "Git failed."
