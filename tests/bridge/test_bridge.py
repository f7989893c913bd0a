"""What passes between a client and Django, on a real web worker with small limits."""

import hashlib
import sys
import time

import httpx
import pytest

from tests.bridge.clients import read_status, read_to_end, send
from tests.services import Process, Site, free_port, wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.bearer = {"Authorization": f"Bearer {site.token('factors:read')}"}
        site.port = free_port()
        site.url = f"http://127.0.0.1:{site.port}"
        site.env["ATTEST_BASE_URL"] = site.url
        command = [sys.executable, "-m", "granian", "--host=127.0.0.1", f"--port={site.port}"]
        options = {"port": site.port, "env": site.env, "stdout": site.output, "stderr": site.output}
        site.processes.append(Process(*command, "tests.bridge.small_limits:application", **options))
        httpx.get(f"{site.url}/api/v1/factors", headers=site.bearer, timeout=60).raise_for_status()
        yield site


@pytest.fixture
def web(site):
    with httpx.Client(base_url=site.url, timeout=30) as client:
        yield client


def test_a_path_and_a_query_keep_their_characters(web):
    seen = web.get("/echo/Grüße/日本%2520", params={"q": "é & ü"}).json()
    assert (seen["path"], seen["query"]) == ("/echo/Grüße/日本%20", {"q": "é & ü"})


@pytest.mark.parametrize("target", ["/echo/%FF?q=%FF", "/echo/ü?q=ü"])
def test_an_oddly_encoded_address_is_no_server_error(site, target):
    with send(site.port, f"GET {target}") as client:
        assert read_status(client) in (200, 400)


def test_a_header_of_more_than_ascii_is_no_server_error(site):
    with send(site.port, "GET /echo/a", {"User-Agent": "Büro"}) as client:
        assert read_status(client) == 200


@pytest.mark.parametrize("path", ["/api/v1/factors", "/api/v1/documents/bulk"])
def test_a_token_of_more_than_ascii_is_refused(site, path):
    with send(site.port, f"POST {path}", {"Authorization": "Bearer ü", "Content-Length": 2}, b"{}") as client:
        assert read_status(client) == 401


def test_the_clients_address_and_a_proxys_headers_arrive(web):
    headers = [("X-Forwarded-For", "192.0.2.1"), ("X-Forwarded-For", "192.0.2.2"), ("X_Forwarded_For", "192.0.2.3")]
    seen = web.get("/echo/a", headers=headers).json()
    assert (seen["client"], seen["headers"]["X-Forwarded-For"]) == ("127.0.0.1", "192.0.2.1,192.0.2.2")


def test_cookies_may_come_and_go_in_several_headers(web):
    response = web.get("/echo/a", headers=[("Cookie", "a=1"), ("Cookie", "b=2")])
    assert response.json()["cookies"] == {"a": "1", "b": "2"}
    assert response.headers.get_list("Set-Cookie") == ["first=1; Path=/", "second=2; Path=/"]


@pytest.mark.parametrize("size", [0, 10, 500_000])
def test_a_body_arrives_whole_with_a_length_or_in_chunks(web, size):
    body = b"ab" * (size // 2)
    for content in (body, iter([body[:5], body[5:]])):
        assert web.post("/echo/a", content=content).json()["body"] == hashlib.sha256(body).hexdigest()


@pytest.mark.parametrize("path", ["/healthz", "/static/attest.css", "/endless"])
def test_head_has_the_length_of_get_and_no_body(web, path):
    response = web.head(path)
    assert (response.status_code, response.content) == (200, b"")
    if path != "/endless":
        assert int(response.headers["Content-Length"]) == len(web.get(path).content)


def test_a_large_static_file_arrives_whole_or_in_part(web):
    path = "/static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
    whole = web.get(path).content
    assert len(whole) > 1_000_000
    assert web.get(path, headers={"Range": "bytes=10-200009"}).content == whole[10:200_010]


def test_a_length_past_the_limit_is_refused_before_the_body_is_sent(site):
    with send(site.port, "POST /sign-in", {"Content-Length": 2**24 + 1}) as client:
        assert read_status(client) == 413


def test_a_chunked_body_is_refused_at_the_limit(site, web):
    response = web.post("/api/v1/factors", content=iter([b" " * 2**20] * 17), headers=site.bearer)
    assert (response.status_code, response.json()["detail"]) == (413, "A request body may be at most 16 MiB.")


def test_only_an_admin_may_upload_past_the_usual_limit(site):
    large = {"Content-Length": 2**25}
    with send(site.port, "POST /sources/upload", large) as stranger:
        assert read_status(stranger) == 302

    with site.signed_in("ada@example.org", "member") as member:
        cookie = {"Cookie": f"sessionid={member.cookies['sessionid']}"}
    with send(site.port, "POST /sources/upload", large | cookie) as client:
        assert read_status(client) == 403

    with site.signed_in() as admin:
        table = b"id,title\n" + b"handbook,Handbook\n" * 2**20
        assert (
            "/sources/upload/" in admin.post("/sources/upload", files={"table": ("a.csv", table)}).headers["Location"]
        )
        cookie = {"Cookie": f"sessionid={admin.cookies['sessionid']}"}
    with send(site.port, "POST /sources/upload", {"Content-Length": 2**30} | cookie) as client:
        assert read_status(client) == 413


def test_anonymous_bodies_share_a_bounded_room_that_tokens_and_small_forms_do_not_need(site, web):
    def post(size, headers=None):
        return web.post("/echo/a", content=bytes(size), headers=headers).status_code

    with send(site.port, "POST /echo/a", {"Content-Length": 2_000_000}, bytes(900_000)):
        time.sleep(0.3)
        assert [post(200_000), post(200_000, site.bearer), post(1_000)] == [503, 200, 200]
    wait_until(lambda: post(990_000) == 200)


@pytest.mark.parametrize("path", ["/sign-in", "/api/v1/usage"])
def test_a_body_that_stalls_times_out(site, path):
    response = read_to_end(send(site.port, f"POST {path}", {"Content-Length": 100} | site.bearer, b"{"))
    assert response.startswith(b"HTTP/1.1 408")
    assert "RSGI" not in site.log


def test_a_body_that_is_slow_but_moves_does_not_time_out(web):
    def slowly():
        for _ in range(3):
            time.sleep(0.9)
            yield b"a"

    assert web.post("/echo/a", content=slowly()).status_code == 200


def test_a_download_that_stalls_is_not_made_ahead_and_is_closed(site, web):
    with send(site.port, "GET /endless") as client:
        assert read_status(client) == 200
        wait_until(lambda: web.get("/progress").json()["closed"], seconds=20)
        assert web.get("/progress").json()["chunks"] < 200
        assert not read_to_end(client).endswith(b"\r\n0\r\n\r\n")


def test_a_download_is_closed_when_its_reader_leaves(site, web):
    with web.stream("GET", "/endless") as response:
        next(response.iter_raw())
    wait_until(lambda: web.get("/progress").json()["closed"], seconds=1.5)


def test_a_download_that_fails_delivers_its_last_words_and_does_not_end_as_if_whole(site):
    for _ in range(20):
        response = read_to_end(send(site.port, "GET /broken", {"Connection": "close"}))
        assert b"last words" in response
        assert not response.endswith(b"\r\n0\r\n\r\n")
