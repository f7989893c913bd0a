"""Real processes on this test's database, and servers that take a request and never answer it."""

import os
import signal
import socket
import sys
from contextlib import closing
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.utils import timezone
from redis import Redis

from attest.background.models import Heartbeat
from attest.connectors import actions
from attest.history.events import OPERATOR
from attest.imports.models import Source, SourceRun, Upload
from attest.notifications import notices
from attest.notifications.actions import channels
from attest.notifications.models import Channel
from tests import make
from tests.conftest import POSTGRES
from tests.connectors import tenants
from tests.imports.uploading import Preview
from tests.services import Process, Site, free_port, wait_until

pytestmark = pytest.mark.django_db(transaction=True)

# A second signal comes at the worst moment: while the first one's handler holds the lock of Granian's event.
SERVE_WITH_SECOND_SIGNAL = """
import os, signal, time
from granian import Granian
from attest.cli import main

handle = Granian.signal_handler_interrupt

def handle_and_signal_again(server, *arguments):
    Granian.signal_handler_interrupt = handle
    with server.main_loop_interrupt._cond:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.1)
    handle(server)

Granian.signal_handler_interrupt = handle_and_signal_again
main()
"""


class SilentServer:
    def __init__(self):
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.socket.settimeout(60)
        self.address = f"127.0.0.1:{self.socket.getsockname()[1]}"
        self.callers = []

    def wait_for_callers(self, count):
        self.callers += [self.socket.accept()[0] for _ in range(count)]

    def wait_for_hang_ups(self):
        for caller in self.callers:
            caller.settimeout(20)
            while caller.recv(4096):
                pass

    def close(self):
        for open_socket in [*self.callers, self.socket]:
            open_socket.close()


@pytest.fixture
def silent():
    with closing(SilentServer()) as server:
        yield server


@pytest.fixture
def site(tmp_path, settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    name = connection.settings_dict["NAME"]
    variables = {
        "ATTEST_DATABASE_URL": urlsplit(POSTGRES)._replace(path=name).geturl() if POSTGRES else f"sqlite:///{name}",
        "ATTEST_SECRET_KEY": settings.SECRET_KEY,
        "ATTEST_BASE_URL": settings.BASE_URL,
        "ATTEST_PRIVATE_HOSTS": "127.0.0.1",
        "TMPDIR": str(tmp_path),
    }
    with Site(tmp_path / "site", **variables) as site:
        yield site


def connect(name, kind, **settings):
    details = actions.ConnectionDetails(name=name, kind=kind, settings=settings, schedule=60, secret=tenants.SECRET)
    actions.connect(details, actor=OPERATOR)


def list_statuses():
    return {source.sync_status(timezone.now()) for source in Source.objects.filter(name__startswith="slow")}


def start_server(site):
    port = free_port()
    command = sys.executable, "-c", SERVE_WITH_SECOND_SIGNAL, "serve", "--port", port
    site.processes.append(Process(*command, port=port, env=site.env, stdout=site.output, stderr=site.output))
    return site.processes[-1]


@pytest.mark.parametrize("mode", ["one process", pytest.param("celery", marks=pytest.mark.services)])
def test_slow_servers_hold_up_no_other_work_nor_the_end_of_the_process(mode, site, silent, mailbox, tmp_path, request):
    for number in range(10):
        connect(f"slow {number}", "confluence_cloud", url=f"http://{silent.address}/wiki", user="bot@example.org")
    connect("slow git", "git", url=f"https://{silent.address}/docs.git")
    channels.add_webhook(Channel.Topic.EVERYTHING, f"http://{silent.address}/hook", actor=OPERATOR)
    channels.send_test(Channel.objects.get())
    notices.send_mail("greeting", ["ada@example.org"], "Hello", "Hello.")
    upload = Preview(make.signed_in(make.admin()), "id\nA\n")
    site.env["ATTEST_EMAIL_URL"] = mailbox.url

    with tenants.Cloud() as cloud:
        connect("quick", **cloud.settings)
        if mode == "celery":
            site.env["ATTEST_REDIS_URL"] = request.getfixturevalue("redis").url
            process = site.start("worker")
            # A message that waits for the worker to start would expire on a busy machine.
            wait_until(lambda: "brpop" in str(Redis.from_url(site.env["ATTEST_REDIS_URL"]).client_list()))
            site.start("beat")
        else:
            process = start_server(site)
        silent.wait_for_callers(12)
        wait_until(lambda: SourceRun.objects.filter(result__startswith="5 added").exists())

    upload.press_import()
    wait_until(lambda: Upload.objects.get().state == "imported")
    wait_until(lambda: mailbox.messages)
    wait_until(lambda: Heartbeat.objects.filter(task="send_digests", finished_at__isnull=False).exists())
    assert list_statuses() == {"running"}

    process.popen.terminate()
    process.popen.terminate()
    assert process.popen.wait(30) in (0, -signal.SIGTERM)
    assert list_statuses() == {"waiting"}
    silent.wait_for_hang_ups()
    assert not list(tmp_path.glob("attest-git-*"))
    assert "Traceback" not in site.log


@pytest.mark.parametrize(("kind", "number"), [("git", signal.SIGTERM), ("confluence_cloud", signal.SIGINT)])
def test_an_interrupted_sync_command_fails_and_leaves_its_source_due(site, silent, kind, number):
    connect("slow", kind, url=f"https://{silent.address}/wiki", user="bot@example.org")
    Source.objects.update(due_at=timezone.now() + timedelta(hours=1))
    process = site.start("sync")
    silent.wait_for_callers(1)

    os.killpg(process.popen.pid, number)
    os.killpg(process.popen.pid, number)
    assert process.popen.wait(30) != 0
    assert list_statuses() == {"waiting"}
    silent.wait_for_hang_ups()
