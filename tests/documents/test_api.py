import pytest

from attest.history.models import LogEntry
from tests import make

pytestmark = pytest.mark.django_db


def post_review(client, **body):
    return client.post(
        "/api/v1/reviews", {"document": "handbook", "outcome": "still_current"} | body, "application/json"
    )


@pytest.mark.parametrize("version", ["3", 3])
def test_a_review_by_the_api_is_like_one_on_the_page(version):
    ada = make.person()
    make.lapsed(version="3")
    answer = post_review(make.api("reviews:write", user=ada), version=version)
    assert (answer.status_code, answer.json()["document"]["status"], answer.json()["revision"]) == (201, "current", 2)
    assert [(event.via, event.actor) for event in LogEntry.objects.filter(kind="review").events()] == [
        ("api", ada.email)
    ]
    assert not make.signed_in(ada).get("/").context["rows"]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({"version": "2"}, 409, "version"),
        ({"version": 2}, 409, "version"),
        ({"document": "theirs"}, 403, None),
        ({"document": "nothing"}, 404, "document"),
        ({"outcome": "fine"}, 400, "outcome"),
        ({"comment": "a\0b"}, 400, "comment"),
        ({"reviewed_at": "2020-01-01"}, 400, "reviewed_at"),
        ({"superseded_by": ["theirs"]}, 400, "superseded_by"),
    ],
)
def test_a_refused_review_is_a_problem_document(body, status, field):
    make.lapsed(version="3")
    make.lapsed("theirs", "bo@example.org")
    answer = post_review(make.api("reviews:write", user=make.person()), **body)
    assert (answer.status_code, answer["Content-Type"]) == (status, "application/problem+json")
    assert (answer.json()["status"], answer.json()["field"]) == (status, field)


def test_documents_come_in_pages_by_key():
    for number in range(5):
        make.document(f"a/{number}")
    client, seen, after = make.api("documents:read"), [], ""
    while after is not None:
        page = client.get("/api/v1/documents", {"limit": 2, "after": after}).json()
        seen, after = seen + [document["id"] for document in page["documents"]], page["next"]
    assert seen == [f"a/{number}" for number in range(5)]


@pytest.mark.parametrize(
    "query",
    [
        {"status": "lapsed"},
        {"status": "tracked"},
        {"q": "50% OFF"},
        {"q": "über"},
        {"q": "HTTPS://Wiki.example.org/h/"},
        {"id": "handbook#c2"},
        {"owner": "Ada@example.org"},
        {"doc_class": "Security standard"},
    ],
)
def test_a_filter_finds_its_document(query):
    make.lapsed(title="Über 50% off", url="https://wiki.example.org/h", given_class="security_standard")
    make.document("other", title="50 days off")
    found = make.api("documents:read").get("/api/v1/documents", query).json()["documents"]
    assert [document["id"] for document in found] == ["handbook"]


def test_a_members_token_sees_tracked_documents_and_their_own():
    ada = make.person()
    make.lapsed("tracked", "bo@example.org")
    make.document("own", owner=ada.email)
    make.document("private", title="Redundancies")
    client = make.api("documents:read", user=ada)
    assert [one["id"] for one in client.get("/api/v1/documents").json()["documents"]] == ["own", "tracked"]
    assert client.get("/api/v1/documents?id=private").json()["documents"] == []
