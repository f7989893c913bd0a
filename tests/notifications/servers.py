"""Loopback servers that stand in for the services that messages go to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        status, headers, text = self.server.answers.pop(0) if self.server.answers else self.server.answer(request)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(text.encode())}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Keeps the requests that it gets. It gives the `answers` (status, headers, body) first, then its usual one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.answers = f"http://127.0.0.1:{self.server_port}", [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        return 200, {}, "ok"

    def server_close(self):
        self.shutdown()
        super().server_close()


class Slack(Server):
    """Incoming webhooks under /services/, and the two Web API methods under /api/, with Block Kit's limits."""

    token = "xoxb-test"

    def __init__(self):
        super().__init__()
        self.users, self.posted = {}, []
        self.has_messages_tab = True

    def answer(self, request):
        if request.path.startswith("/services/"):
            return (200, {}, "ok") if self.post(request.json) else (400, {}, "invalid_blocks")
        return 200, {"Content-Type": "application/json"}, json.dumps(self.call(request))

    def call(self, request):
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return {"ok": False, "error": "invalid_auth"}
        if request.path == "/api/auth.test":
            return {"ok": True}
        if request.path == "/api/users.lookupByEmail":
            user = self.users.get(dict(parse_qsl(request.body.decode())).get("email"))
            return {"ok": True, "user": {"id": user}} if user else {"ok": False, "error": "users_not_found"}
        if request.path != "/api/chat.postMessage":
            return {"ok": False, "error": "unknown_method"}
        if request.json["channel"] not in self.users.values():
            return {"ok": False, "error": "channel_not_found"}
        if not self.has_messages_tab:
            return {"ok": False, "error": "messages_tab_disabled"}
        return {"ok": True} if self.post(request.json) else {"ok": False, "error": "invalid_blocks"}

    def post(self, payload):
        blocks = payload["blocks"]
        texts = [text for block in blocks for text in block.get("elements", [block.get("text")]) if text]
        if valid := payload["text"] and len(blocks) <= 50 and all(0 < len(text["text"]) <= 3000 for text in texts):
            self.posted.append(payload)
        return valid


class Teams(Server):
    """A Workflows webhook, which takes a message of up to 28 KB that carries an Adaptive Card."""

    def __init__(self):
        super().__init__()
        self.cards = []

    def answer(self, request):
        if len(request.body) > 28_000:
            return 413, {}, ""
        (attachment,) = request.json["attachments"]
        kinds = request.json["type"], attachment["contentType"], attachment["content"]["type"]
        if kinds != ("message", "application/vnd.microsoft.card.adaptive", "AdaptiveCard"):
            return 400, {}, ""
        self.cards.append(attachment["content"])
        return 202, {}, ""
