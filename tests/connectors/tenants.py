"""Local stand-ins for Confluence and Microsoft Graph, written from the makers' API documentation."""

import base64
import json
import re
import threading
import uuid
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, quote_plus, urlencode, urlsplit

from django.utils import timezone

SECRET = "correct-horse-battery"
PAGE_SIZE = 2


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.route, self.query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        status, body, headers = self.server.tenant.serve(self)
        if status is None:
            return
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class Tenant:
    """`trouble` sees each request first, and may answer it with a status (None hangs up), a body and headers."""

    def __init__(self, tls=None):
        self.requests, self.trouble, self.page_size = [], lambda request: None, PAGE_SIZE
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.tenant = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, request):
        self.requests.append(request)
        if answer := self.trouble(request):
            return answer
        if not self.admits(request):
            return 401, {"message": f"Not accepted: {request.headers['Authorization']}"}, {}
        answer = self.answer(request)
        return answer if isinstance(answer, tuple) else (200, answer, {}) if answer else (404, {}, {})

    def fail_later_pages(self, status, times=1000, **headers):
        """Trouble halfway through a listing of pages or files."""
        answers = iter([(status, {}, headers)] * times)
        self.trouble = lambda request: next(answers, None) if self.is_later_page(request) else None

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()


class Confluence(Tenant):
    """Pages 101 to 105 in the space ENG; 102 to 105 are children of 101."""

    def __init__(self):
        super().__init__()
        self.names = {"eve": "Eve Adams", "bo": "Bo Chen"}
        self.spaces, self.pages = {"ENG": "current", "HR": "current", "~ada": "current"}, {}
        for number, title in enumerate(["Home", "Restart the queue", "On call", "Weekly sync", "Backups"], 101):
            long_ago = timezone.now() - timedelta(days=number)
            self.put(number, title=title, parent=None if number == 101 else 101, at=long_ago)

    def put(self, number, **fields):
        old = self.pages.get(number, {"space": "ENG", "parent": None, "status": "current", "version": 0, "owner": None})
        new = {"id": str(number), "version": old["version"] + 1, "at": timezone.now(), "by": "eve", "message": ""}
        page = self.pages[number] = {"body": "<p>Page the engineer on call.</p>", "history": []} | old | new | fields
        page["history"].append({name: page[name] for name in ("version", "at", "by", "message", "body")})

    def delete_version(self, number, version, renumber=True):
        """A person's deletion renumbers the later versions. A retention rule's does not."""
        page = self.pages[number]
        page["history"] = [entry for entry in page["history"] if entry["version"] != version]
        if renumber:
            for position, entry in enumerate(page["history"], 1):
                entry["version"] = page["version"] = position

    def at_version(self, number, version):
        page = self.pages.get(int(number), {"history": []})
        return next((page | entry for entry in page["history"] if entry["version"] == int(version)), None)

    def is_about_history(self, request):
        asks_for_body = "body-format" in request.query or "body" in request.query.get("expand", "")
        return asks_for_body or "/version" in request.route

    def history_requests(self):
        return [request.path for request in self.requests if self.is_about_history(request)]

    def rename(self, number, title):
        self.put(number, title=title)

    def delete(self, number):
        del self.pages[number]

    def clear(self):
        self.pages.clear()

    def serve(self, request):
        if request.route.endswith("/rest/api/user/current") and not self.trouble(request):
            return 200, {"type": "known" if self.admits(request) else "anonymous"}, {}
        return super().serve(request)

    def listed(self, newest_first, spaces):
        pages = [page for page in self.pages.values() if not spaces or page["space"] in spaces]
        return sorted(pages, key=lambda page: page["at" if newest_first else "id"], reverse=newest_first)

    def paged(self, request, results, cursor, context=""):
        start, size = int(request.query.get(cursor, 0)), min(self.page_size, int(request.query.get("limit", 25)))
        links = {"base": self.web}
        if start + size < len(results):
            links["next"] = f"{request.route.removeprefix(context)}?{urlencode(request.query | {cursor: start + size})}"
        return {"results": results[start : start + size], "_links": links}

    def is_later_page(self, request):
        return "space" not in request.route and bool(request.query.keys() & {"cursor", "start"})


class Cloud(Confluence):
    def __init__(self):
        super().__init__()
        self.web, self.users = f"{self.origin}/wiki", {}
        self.containers, self.aliases = {}, {}
        self.scopes = None  # a token that has any works only at the gateway
        self.settings = {"kind": "confluence_cloud", "url": self.web, "user": "bot@example.org"}

    def contain(self, number, kind, title, parent=101):
        self.containers[number] = {"id": str(number), "type": kind, "title": title, "parent": parent}

    def shown_parent(self, child):
        kind = self.containers.get(child["parent"], {"type": "page"})["type"]
        return {"parentId": child["parent"] and str(child["parent"]), "parentType": child["parent"] and kind}

    def admits(self, request):
        if self.scopes is not None and not getattr(request, "came_by_gateway", False):
            return False
        return (
            request.headers["Authorization"]
            == f"Basic {base64.b64encode(f'bot@example.org:{SECRET}'.encode()).decode()}"
        )

    def answer(self, request):
        keys, query = list(self.spaces), request.query
        match request.command, request.route.removeprefix("/wiki/api/v2/").split("/"):
            case _ if int(query.get("limit", 25)) > 250:
                return 400, {}, {}
            case "GET", ["spaces"]:
                spaces = [{"id": str(keys.index(key)), "key": key, "status": self.spaces[key]} for key in keys]
                for space in spaces:
                    space["currentActiveAlias"] = self.aliases.get(space["key"], space["key"])
                return self.paged(request, spaces, "cursor")
            case "GET", ["pages"]:
                spaces = [keys[int(one)] for one in query.get("space-id", "").split(",") if one]
                pages = self.listed(query.get("sort") == "-modified-date", spaces)
                return self.paged(request, [self.shown(page) for page in pages], "cursor")
            case "GET", ["pages", number, "versions"] if int(number) in self.pages:
                versions = [self.shown_version(entry) for entry in reversed(self.pages[int(number)]["history"])]
                return self.paged(request, versions, "cursor")
            case "GET", ["pages", number] if query.get("body-format") == "storage":
                page = self.at_version(number, query["version"])
                return page and self.shown(page) | {"body": {"storage": {"value": page["body"]}}}
            case "GET", ["pages", number]:
                return int(number) in self.pages and self.shown(self.pages[int(number)])
            case "GET", [kinds, number] if self.containers.get(int(number), {}).get("type") == kinds[:-1]:
                container = self.containers[int(number)]
                return {"id": number, "title": container["title"]} | self.shown_parent(container)
            case "POST", ["users-bulk"]:
                asked = [one for one in json.loads(request.body)["accountIds"] if one in self.users | self.names]
                return {"results": [self.shown_user(account_id) for account_id in asked]}

    def shown_user(self, account_id):
        return {"accountId": account_id, "email": self.users.get(account_id), "displayName": self.names.get(account_id)}

    def shown_version(self, entry):
        made = {"number": entry["version"], "createdAt": entry["at"].isoformat(), "authorId": entry["by"]}
        return made | {"message": entry["message"], "minorEdit": False}

    def shown(self, page):
        key = self.aliases.get(page["space"], page["space"])
        return {
            "id": page["id"],
            "status": page["status"],
            "title": page["title"],
            "spaceId": str(list(self.spaces).index(page["space"])),
            **self.shown_parent(page),
            "ownerId": page["owner"],
            "version": None if page.get("hides_version") else self.shown_version(page),
            "_links": {
                "webui": f"/spaces/{key}/pages/{page['id']}/{quote_plus(page['title'])}",
                "tinyui": f"/x/t{page['id']}",
            },
        }


class Gateway(Tenant):
    """Atlassian's other way to a site, which checks a token's scopes."""

    PREFIX = "/ex/confluence/11111111-2222-3333-4444-555555555555"

    def __init__(self, site):
        super().__init__()
        self.site = site
        self.settings = site.settings | {"url": self.origin + self.PREFIX}

    def serve(self, request):
        if not request.route.startswith(f"{self.PREFIX}/wiki/"):
            return 404, {}, {}
        request.route, request.came_by_gateway = request.route.removeprefix(self.PREFIX), True
        if not self.site.admits(request):
            return 401, {"code": 401, "message": "Unauthorized"}, {}

        resource = re.match(r"/wiki/api/v2/([a-z]+)s\b", request.route)
        if f"read:{resource[1] if resource else 'content-details'}:confluence" not in self.site.scopes:
            return 401, {"code": 401, "message": "Unauthorized; scope does not match"}, {}
        return self.site.serve(request)


class DataCenter(Confluence):
    def __init__(self):
        super().__init__()
        self.web = f"{self.origin}/confluence"
        self.settings = {"kind": "confluence_data_center", "url": self.web}
        self.versions_api = "experimental"
        self.has_scan = True  # from 7.18

    def admits(self, request):
        return request.headers["Authorization"] == f"Bearer {SECRET}"

    def answer(self, request):
        query = request.query
        expand = query.get("expand", "").split(",")
        api, *path = request.route.removeprefix("/confluence/rest/").split("/")
        match path:
            case ["content", number, "version"] if api == self.versions_api and int(number) in self.pages:
                results = [self.shown_version(entry) for entry in reversed(self.pages[int(number)]["history"])]
            case _ if api != "api":
                return None
            case ["user"] if query["key"] in self.names:
                return self.shown_user(query["key"])
            case ["content", number] if query.get("status") == "historical":
                page = self.at_version(number, query["version"])
                return page and self.shown(page | {"status": "historical"}, expand)
            case ["space"]:
                results = [{"key": key} for key, status in self.spaces.items() if status == query.get("status", status)]
            case ["content"]:
                results = [self.shown(page, expand) for page in self.listed(False, query.get("spaceKey", "").split())]
            case ["content", "scan"]:
                return self.has_scan and self.scan(request, expand)
            case ["content", "search"] if query["cql"].endswith("order by lastmodified desc"):
                results = [self.shown(page, expand) for page in self.listed(True, re.findall('"(.+?)"', query["cql"]))]
            case ["content", number] if int(number) in self.pages:
                return self.shown(self.pages[int(number)], expand)
            case _:
                return None
        return self.paged(request, results, "start", "/confluence")

    def scan(self, request, expand):
        after = request.query.get("cursor", "").rpartition(":")[2]
        pages = [page for page in self.listed(False, request.query.get("spaceKey", "").split()) if page["id"] > after]
        answer = {
            "results": [self.shown(page, expand) for page in pages[: self.page_size]],
            "_links": {"base": self.web},
        }
        if len(pages) > self.page_size:
            answer["nextCursor"] = cursor = f"content:false:{answer['results'][-1]['id']}"
            answer["_links"]["next"] = f"/rest/api/content/scan?cursor={cursor}&limit={self.page_size}"
        return answer

    def shown_user(self, key):
        if key is None:
            return {"type": "anonymous", "displayName": "Anonymous"}
        return {"type": "known", "userKey": key, "displayName": self.names[key]}

    def shown_version(self, entry):
        made = {"number": entry["version"], "when": entry["at"].isoformat(timespec="milliseconds")}
        return made | {"by": self.shown_user(entry["by"]), "message": entry["message"]}

    def shown(self, page, expand):
        expandable = {
            "space": {"key": page["space"]},
            "version": self.shown_version(page),
            "ancestors": [{"id": str(page["parent"])}] if page["parent"] else [],
        }
        links = {"webui": f"/display/{page['space']}/{quote_plus(page['title'])}", "tinyui": f"/x/t{page['id']}"}
        plain = {"id": page["id"], "type": "page", "status": page["status"], "title": page["title"], "_links": links}
        if "body.storage" in expand:
            plain["body"] = {"storage": {"value": page["body"], "representation": "storage"}}
        return plain | {name: value for name, value in expandable.items() if name in expand}


class Graph(Tenant):
    """The library Documents holds the files 101 to 105; 102 to 105 are in the folder 100."""

    def __init__(self):
        super().__init__()
        self.site = "https://example.sharepoint.com/sites/policies"
        self.settings = {"kind": "sharepoint", "url": self.site, "tenant": "example.org", "user": "app-id"}
        self.changes, self.epoch, self.tokens, self.token_lifetime = [], 0, 0, 3599
        self.put(1, name="root", root={}, folder={}, file=None, parent=None)
        self.put(100, name="Runbooks", folder={}, file=None)
        for number, name in enumerate(["Home", "Restart the queue", "On call", "Weekly sync", "Backups"], 101):
            self.put(number, name=f"{name}.docx", parent=1 if number == 101 else 100)

    @property
    def items(self):
        latest = {item["id"]: item for item in self.changes}
        return {number: item for number, item in latest.items() if "deleted" not in item}

    def put(self, number, parent=1, content="first", **fields):
        item = {
            "id": str(number),
            "eTag": f'"{{{uuid.UUID(int=number)}}},{len(self.changes)}"',
            "lastModifiedDateTime": "2025-03-04T05:06:07Z",
            "parentReference": {"driveId": "b!one"} | ({"id": str(parent)} if parent else {}),
            "sharepointIds": {"listItemUniqueId": str(uuid.UUID(int=number))},
            "file": {"hashes": {"quickXorHash": content} if content else {}},
        }
        self.changes.append({name: value for name, value in (item | fields).items() if value is not None})

    def rename(self, number, title):
        old = self.items[str(number)]
        self.changes.append(old | {"name": title + ".docx" * ("file" in old), "eTag": f"{old['eTag']} renamed"})

    def delete(self, number):
        self.changes.append({"id": str(number), "deleted": {"state": "deleted"}})

    def clear(self):
        self.changes, self.epoch = self.changes[:1], self.epoch + 1

    def admits(self, request):
        if request.route == "/example.org/oauth2/v2.0/token":
            expected = {"grant_type": "client_credentials", "client_id": "app-id", "client_secret": SECRET}
            return dict(parse_qsl(request.body.decode())) == expected | {"scope": f"{self.origin}/.default"}
        return request.headers["Authorization"] == f"Bearer token-{self.tokens}"

    def answer(self, request):
        match request.route:
            case "/example.org/oauth2/v2.0/token":
                self.tokens += 1
                return {"access_token": f"token-{self.tokens}", "expires_in": self.token_lifetime}
            case "/v1.0/sites/example.sharepoint.com:/sites/policies":
                return {"id": "example.sharepoint.com,a,b", "webUrl": self.site}
            case "/v1.0/sites/example.sharepoint.com,a,b/drives":
                web = f"{self.site}/{quote('Shared Documents')}"
                return {"value": [{"id": "b!one", "name": "Documents", "webUrl": web}]}
            case "/v1.0/drives/b!one/root/delta":
                return self.delta(request)

    def delta(self, request):
        here = self.origin + request.route
        epoch, since, skip = map(int, request.query.get("token", f"{self.epoch}.0.0").split("."))
        if epoch != self.epoch:
            return 410, {"error": {"code": "resyncChangesApplyDifferences"}}, {"Location": here}
        items, end = self.changes[since:] if since else list(self.items.values()), skip + self.page_size
        if end < len(items):
            return {"value": items[skip:end], "@odata.nextLink": f"{here}?token={epoch}.{since}.{end}"}
        return {"value": items[skip:], "@odata.deltaLink": f"{here}?token={epoch}.{len(self.changes)}.0"}

    def is_later_page(self, request):
        return not request.query.get("token", ".0").endswith(".0")
