"""Real servers for tests and benchmarks, each on a free loopback port."""

import email
import email.policy
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg
from aiosmtpd.controller import Controller

ROOT = Path(__file__).parent.parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


def unpack_tar(archive, folder):
    """With `tar`, as Python's own safe extraction came only with 3.11.4, which is later than Debian 12's."""
    folder.mkdir(parents=True)
    subprocess.run(["tar", "--extract", "--no-same-owner", "--file", archive, "--directory", folder], check=True)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A program in a process group of its own, which can be killed and started again."""

    def __init__(self, *command, port=None, **options):
        self.command, self.port, self.options = [str(part) for part in command], port, options
        self.start()

    def start(self):
        self.popen = subprocess.Popen(self.command, start_new_session=True, **self.options)
        if self.port:
            wait_until(lambda: listening(self.port) or self.popen.poll() is not None)
            assert self.popen.poll() is None, f"{self.command} stopped"

    def children(self):
        lists = Path(f"/proc/{self.popen.pid}/task").glob("*/children")
        return [int(child) for listed in lists for child in listed.read_text().split()]

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
        if self.port:
            wait_until(lambda: not listening(self.port))


class Redis(Process):
    def __init__(self):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""
        super().__init__(*command, port=port, stdout=subprocess.DEVNULL)


class Postgres(Process):
    """A cluster of its own, for a test that kills it."""

    def __init__(self):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or Path(shutil.which("initdb")).parent
        self.folder, port = tempfile.mkdtemp(), free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "/"}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "postgres")
            options["user"] = "postgres"
        init = programs / "initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", self.folder
        subprocess.run(init, check=True, **options)
        super().__init__(programs / "postgres", "-D", self.folder, "-h", "127.0.0.1", "-p", port, "-k", "", **options)

    def start(self):
        def accepts():
            if self.popen.poll() is not None:  # A killed backend still held the old shared memory.
                Process.start(self)
            with suppress(psycopg.OperationalError), psycopg.connect(self.url):
                return True

        super().start()
        wait_until(accepts)

    @contextmanager
    def frozen(self):
        """The kernel still accepts connections and answers keepalives."""
        try:
            self._signal_all(signal.SIGSTOP)
            yield
        finally:
            self._signal_all(signal.SIGCONT)

    def _signal_all(self, number):
        self.popen.send_signal(number)
        for child in self.children():
            with suppress(ProcessLookupError):
                os.kill(child, number)

    def kill(self):
        """Each backend leads a process group of its own."""
        self.popen.send_signal(signal.SIGSTOP)
        for child in self.children():
            os.kill(child, signal.SIGKILL)
        super().kill()


class Mailbox:
    """An SMTP server that keeps what it is sent, and turns away the addresses in `refused`. Options go to aiosmtpd."""

    def __init__(self, **options):
        self.port, self.messages, self.refused = free_port(), [], set()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.options = options
        self.delivered = []  # the messages as the bytes that arrived
        self.start()

    def start(self):
        self.server = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30, **self.options)
        self.server.start()

    def stop(self):
        if self.server:
            self.server.stop()
        self.server = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.delivered.append(envelope.content)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Site:
    """An installation, used through the `attest` command. With a PostgreSQL server's URL it gets a database there."""

    def __init__(self, folder, postgres=None, **variables):
        self.folder, self.postgres, self.processes = Path(folder), postgres, []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.output = (self.folder / "log").open("a")
        outside = {name: value for name, value in os.environ.items() if not name.startswith(("ATTEST_", "DJANGO_"))}
        self.env = outside | {"ATTEST_DATA_DIR": str(self.folder / "data"), "PYTHONPATH": str(ROOT)} | variables
        if postgres:
            self.database = f"attest_site_{uuid.uuid4().hex}"
            self._administer(f"CREATE DATABASE {self.database}")
            self.env["ATTEST_DATABASE_URL"] = urlsplit(postgres)._replace(path=f"/{self.database}").geturl()
            self.env.setdefault("ATTEST_SECRET_KEY", uuid.uuid4().hex * 2)

    def run(self, *arguments, status=0, **options):
        command = [sys.executable, "-m", "attest", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=600, **options)
        assert status in (None, done.returncode), done.stderr
        return done

    def start(self, *arguments, port=None):
        """Starts a long-running command; its output gathers in `log`."""
        command = sys.executable, "-m", "attest", *arguments
        self.processes.append(Process(*command, port=port, env=self.env, stdout=self.output, stderr=self.output))
        return self.processes[-1]

    def serve(self, *arguments):
        port = free_port()
        self.server, self.url = self.start("serve", "--port", port, *arguments, port=port), f"http://127.0.0.1:{port}"
        return self.url

    def token(self, *scopes, user=None):
        options = [f"--scope={scope}" for scope in scopes] + [f"--user={user}"] * bool(user)
        return self.run("token", "create", "test", *options).stdout.strip()

    @contextmanager
    def signed_in(self, address="root@example.org", role="admin"):
        """An HTTP client with this person's session on the served site. Its posts pass the CSRF check."""
        self.run("user", "add", address, "--role", role)
        link = self.run("user", "link", address).stdout.strip()
        with httpx.Client(base_url=self.url, timeout=60) as client:
            client.get(link)
            client.post(link, headers={"X-CSRFToken": client.cookies["csrftoken"]})
            client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
            yield client

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def close(self):
        for process in self.processes:
            process.kill()
        self.output.close()
        if self.postgres:
            self._administer(f"DROP DATABASE {self.database} WITH (FORCE)")
        shutil.rmtree(self.folder / "data", ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _administer(self, statement):
        with psycopg.connect(self.postgres, autocommit=True) as connection:
            connection.execute(statement)
