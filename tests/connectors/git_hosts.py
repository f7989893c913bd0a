"""A repository served by Git's own programs, over HTTPS and over SSH."""

import asyncio
import base64
import datetime
import email
import ipaddress
import os
import ssl
import subprocess
import threading

import asyncssh
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from tests.connectors.tenants import SECRET, Tenant


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *arguments, at="2025-03-04T12:00:00Z"):
        command = "git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", *arguments
        env = {"PATH": os.environ["PATH"], "GIT_COMMITTER_DATE": at, "GIT_AUTHOR_DATE": at}
        subprocess.run(command, cwd=self.folder, env=env, check=True, capture_output=True)

    def commit(self, files, **when):
        """A file whose text is None is deleted."""
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message=Edit", **when)


class Https(Tenant):
    def __init__(self, repository):
        self.repository, self.certificate = repository, repository.folder.parent / "host.pem"
        self.certificate.write_bytes(_self_signed())
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate)
        super().__init__(tls)
        self.settings = {"kind": "git", "url": f"{self.origin}/{repository.folder.name}"}

    def admits(self, request):
        return request.headers["Authorization"] == f"Basic {base64.b64encode(f'git:{SECRET}'.encode()).decode()}"

    def answer(self, request):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.repository.folder.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": request.route,
            "QUERY_STRING": request.path.partition("?")[2],
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        done = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True)
        top, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(email.message_from_bytes(top))
        return int(headers.pop("Status", "200")[:3]), body, headers

    def is_later_page(self, request):
        return request.command == "POST"


class Ssh:
    def __init__(self, repository):
        self.repository, self.requests, self.port = repository, [], 0
        self.key, self.loop = asyncssh.generate_private_key("ssh-ed25519"), asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        self.server = None
        self.start_with_a_new_host_key()
        self.settings = {"kind": "git", "url": f"ssh://git@127.0.0.1:{self.port}/docs"}
        self.secret = self.key.export_private_key().decode()

    def start_with_a_new_host_key(self):
        async def listen():
            if self.server:
                self.server.close()
            return await asyncssh.listen(
                "127.0.0.1",
                self.port,
                server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
                authorized_client_keys=asyncssh.import_authorized_keys(self.key.export_public_key().decode()),
                process_factory=self.serve,
                encoding=None,
                gss_host=None,
            )

        self.server = asyncio.run_coroutine_threadsafe(listen(), self.loop).result()
        self.port = self.server.get_port()

    async def serve(self, process):
        pipe = subprocess.PIPE
        git = await asyncio.create_subprocess_exec(
            "git", "upload-pack", self.repository.folder, stdin=pipe, stdout=pipe
        )

        async def pump(source, target):
            while data := await source.read(65536):
                target.write(data)
            target.write_eof()

        await asyncio.gather(pump(process.stdin, git.stdin), pump(git.stdout, process.stdout))
        process.exit(await git.wait())

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.loop.call_soon_threadsafe(self.server.close)
        self.loop.call_soon_threadsafe(self.loop.stop)


def _self_signed():
    key, now = ed25519.Ed25519PrivateKey.generate(), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=127.0.0.1"), datetime.timedelta(1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day).add_extension(names, False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return draft.sign(key, None).public_bytes(pem) + private
