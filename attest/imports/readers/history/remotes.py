"""Links to the web sites of the Git hosts whose addresses are known."""

import re
import subprocess
from hashlib import sha1, sha256
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from attest.imports.readers.addresses.site import quote_path
from attest.imports.readers.git import run_git

# Takes https://user:token@host/path.git, ssh://git@host:22/path.git and git@host:path.git.
REMOTE = re.compile(
    r"(?:(?P<scheme>https?|ssh|git)://)?(?:[^/]*@)?(?P<host>[\w-]+(?:\.[\w-]+)+)(?P<port>:\d+(?=/))?[:/]+"
    r"(?P<path>[\w./~%+-]+?)(?:\.git)?/?"
)
# A host's other name for SSH, or a name from someone's SSH settings: `github.com-work`.
SSH_HOST = re.compile(r"(?:ssh\.|altssh\.)?(github\.com|gitlab\.com|bitbucket\.org|dev\.azure\.com)(?:[-_][\w-]+)?")
AZURE_SSH_PATH = re.compile(r"v3/(?P<organization>[^/]+)/(?P<project>[^/]+)/(?P<repository>[^/]+)")
# Others run these on hosts of their own, such as gitlab.example.org.
KINDS_BY_NAME = {"github": "github", "gitlab": "gitlab", "codeberg": "gitea", "forgejo": "gitea", "gitea": "gitea"}
FILE_LINKS = {
    "github": "{project}/blob/{branch}/{path}",
    "gitlab": "{project}/-/blob/{branch}/{path}",
    "gitea": "{project}/src/branch/{branch}/{path}",
    "bitbucket": "{project}/src/{branch}/{path}",
    "azure": "{project}?path=/{path}&version=GB{branch}",
}

REMOTE_BRANCHES = "refs/remotes/origin/"
LOCAL_BRANCHES = "refs/heads/"
DEFAULT_BRANCH = f"{REMOTE_BRANCHES}HEAD"
USUAL_BRANCHES = [place + name for place in (REMOTE_BRANCHES, LOCAL_BRANCHES) for name in ("main", "master")]
ANY_BRANCH = "\0"  # which no path holds


class Remote(Struct, frozen=True):
    host_kind: str
    project_url: str  # with no user name or password

    def build_file_link(self, branch: str, path: str) -> str:
        return FILE_LINKS[self.host_kind].format(
            project=self.project_url, branch=quote_path(branch), path=quote_path(path)
        )

    def build_comparison_link(self, old_commit: str, new_commit: str, path: str) -> str:
        """Return the host's own comparison of two commits, scrolled to one file, if it has such a page."""
        project = self.project_url
        path_bytes = path.encode(errors="replace")
        if self.host_kind == "github":
            return f"{project}/compare/{old_commit}..{new_commit}#diff-{sha256(path_bytes).hexdigest()}"
        if self.host_kind == "gitlab":
            return f"{project}/-/compare/{old_commit}...{new_commit}#{sha1(path_bytes).hexdigest()}"
        if self.host_kind == "gitea":
            return f"{project}/compare/{old_commit}...{new_commit}#diff-{sha1(path_bytes).hexdigest()}"
        return ""


class WebLinks:
    """Links name the remote's default branch, whichever is checked out: that is what people read, and it stays."""

    def __init__(self, root: Path, remote: Remote) -> None:
        self.remote = remote
        lines = run_git(root, "for-each-ref", "--format=%(refname) %(symref)", DEFAULT_BRANCH, *USUAL_BRANCHES)
        targets = dict(line.split(" ") for line in lines.split("\n") if line)

        default_branch = targets.get(DEFAULT_BRANCH, "").removeprefix(REMOTE_BRANCHES)
        usual_branch = next((ref.rpartition("/")[2] for ref in USUAL_BRANCHES if ref in targets), "")
        self.is_guess = not default_branch  # The checkouts that CI makes do not name it.
        self.branch = default_branch or usual_branch or run_git(root, "branch", "--show-current").strip() or "HEAD"

    def build_link(self, path: str, earlier_link: str) -> str:
        """`earlier_link` is what the last import gave for this page. A guess does not replace its branch."""
        if self.is_guess and earlier_link:
            start, end = self.remote.build_file_link(ANY_BRANCH, path).rsplit(quote(ANY_BRANCH), 1)
            if earlier_link.startswith(start) and earlier_link.endswith(end):
                return earlier_link
        return self.remote.build_file_link(self.branch, path)


def read_remote(root: Path) -> Remote | None:
    """The checkout's `origin`, if it is on a known host."""
    try:
        return parse_remote(run_git(root, "config", "--get", "remote.origin.url").strip())
    except (OSError, subprocess.CalledProcessError):
        return None


def parse_remote(url: str) -> Remote | None:
    match = REMOTE.fullmatch(url)
    if not match:
        return None

    host = match["host"].lower()
    path = match["path"]
    if match["scheme"] in ("http", "https"):
        origin = f"{match['scheme']}://{host}{match['port'] or ''}"
    else:
        host, path = _translate_ssh_address(host, path)
        origin = f"https://{host}"

    host_kind = _find_host_kind(host, path)
    return Remote(host_kind, f"{origin}/{path}") if host_kind else None


def _translate_ssh_address(host: str, path: str) -> tuple[str, str]:
    """The host and the path of the repository's web site."""
    known_host = SSH_HOST.fullmatch(host)
    if known_host:
        host = known_host[1]

    azure = AZURE_SSH_PATH.fullmatch(path)
    if azure and host == "dev.azure.com":
        return host, f"{azure['organization']}/{azure['project']}/_git/{azure['repository']}"
    if azure and host == "vs-ssh.visualstudio.com":
        return f"{azure['organization'].lower()}.visualstudio.com", f"{azure['project']}/_git/{azure['repository']}"
    return host, path


def _find_host_kind(host: str, path: str) -> str:
    if "/_git/" in f"/{path}":
        return "azure"
    if host == "bitbucket.org":
        return "bitbucket"
    return next((KINDS_BY_NAME[name] for name in host.split(".") if name in KINDS_BY_NAME), "")
