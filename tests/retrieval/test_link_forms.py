"""The many links to one page, from a table's import to a retriever's answer."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from msgspec.structs import replace

from attest.documents import storage
from attest.documents.lookup import find_documents
from attest.documents.models import Document, DocumentKey, FormerKey
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import head, writing
from attest.imports import pasted_links
from tests import make
from tests.importing import attest, write

PAGE = "fedcba9876543210fedcba9876543210"
LIBRARY = "https://acme.sharepoint.com/sites/it/Shared%20Documents"
# The link in the register, and others to the same page.
FORMS = {
    f"https://www.notion.so/acme/Laptops-{PAGE}": [
        f"https://acme.notion.site/{PAGE}",
        f"https://app.notion.com/p/Laptops-{PAGE}",
        f"https://www.notion.com/acme/Laptops-{PAGE}",
        "fedcba98-7654-3210-fedc-ba9876543210",
        f"https://www.notion.so/acme/{'a' * 32}?v={'b' * 32}&p={PAGE}",
    ],
    f"{LIBRARY}/Rules/Phones.pdf": [
        "https://acme.sharepoint.com/sites/it/Shared Documents/Rules/Phones.pdf",
        f"{LIBRARY}/Rules/Phones.pdf?web=1",
        "https://acme.sharepoint.com/:b:/r/sites/it/Shared%20Documents/Rules/Phones.pdf?csf=1&web=1&e=Q1",
        f"{LIBRARY}/Forms/AllItems.aspx?id=%2Fsites%2Fit%2FShared%20Documents%2FRules%2FPhones%2Epdf&parent=%2Fsites",
        "https://acme.sharepoint.com/sites/IT/Shared%20Documents/Rules/Phones.pdf",
    ],
    "https://acme.sharepoint.com/:w:/r/sites/it/Shared%20Documents/Keys.docx?d=w12&web=1": [f"{LIBRARY}/Keys.docx"],
    "https://acme.atlassian.net/wiki/spaces/IT/pages/93/Night+shift": [
        "https://acme.atlassian.net/wiki/spaces/IT/pages/93/Other",
        "https://acme.atlassian.net/spaces/IT/pages/93/Night+shift",
        "https://acme.atlassian.net/wiki/spaces/IT/pages/93",
        "https://acme.atlassian.net/wiki/pages/viewpage.action?pageId=93",
    ],
    "https://wiki.example.org/display/IT/Day+shift": [
        "https://wiki.example.org/display/IT/Day%20shift",
        "https://wiki.example.org/display/IT/Day+shift?src=contextnavpagetreemode",
    ],
}
SITE = "https://docs.example.org/#"

pytestmark = pytest.mark.django_db


def find_ids(keys, **options):
    body = json.dumps({"ids": keys, "explain": True, **options})
    answer = make.api("factors:read").post("/api/v1/factors", body, "application/json").json()
    assert answer["unknown"] == [key for key in keys if not answer["explanations"][key].get("id")]
    return [answer["explanations"][key].get("id") for key in keys]


def import_table(path, *rows):
    attest("import", write(path, "\n".join(["ID,Title,Link,Status", *rows])))


def test_every_form_of_a_link_finds_its_row_now_and_in_a_replay(tmp_path):
    import_table(tmp_path / "register.csv", *(f"R-{n},Rule {n},{link},Retired" for n, link in enumerate(FORMS)))
    expected = {key: f"R-{n}" for n, keys in enumerate(FORMS.values()) for key in keys}
    revision = head().revision

    assert find_ids(list(expected)) == list(expected.values())
    assert {key: document.public_id for key, document in find_documents(expected).items()} == expected

    with writing(OPERATOR) as change:
        storage.delete(change, make.everything())
    assert find_ids(list(expected), revision=revision) == list(expected.values())


def test_rows_join_by_their_routes_and_not_by_their_site(tmp_path):
    import_table(tmp_path / "one.csv", f"A-1,Printers,{SITE}/printers,Retired")
    import_table(tmp_path / "two.csv", f"B-1,Parking,{SITE}/parking,Approved")
    import_table(tmp_path / "three.csv", f"C-1,Car park,{SITE}!/parking/,Approved")

    assert Document.objects.count() == 2
    keys = [f"{SITE}/printers#2", f"{SITE}/parking", "C-1", f"{SITE}/lunch", SITE]
    assert find_ids(keys) == ["A-1", "B-1", "B-1", None, None]


def test_pasted_links_keep_their_routes():
    pasted_links.track(f"{SITE}/printers#toner\n{SITE}/parking", "ada@example.org", actor=OPERATOR)
    assert sorted(document.url for document in make.everything()) == [f"{SITE}/parking", f"{SITE}/printers"]


def test_keys_stored_in_their_earlier_spelling_are_migrated():
    shared = "https://acme.sharepoint.com/:b:/r/sites/it/Shared%20Documents/A.pdf?web=1"
    make.documents(
        DocumentState(id="moved", url=f"{SITE}/old"),
        DocumentState(id="deleted", url=f"{LIBRARY}/Deleted.pdf"),
        DocumentState(id="once", url=f"{LIBRARY}/A.pdf", aliases=(f"{SITE}/alias",)),
        DocumentState(id="twice", url=shared),
    )
    revision = head().revision
    with writing(OPERATOR) as change:
        stored = storage.load(["moved", "deleted"])
        storage.save(change, [replace(stored["moved"], url=f"{SITE}/new")], stored)
        storage.delete(change, [stored["deleted"]])

    # As version 0.1.0 spelled them.
    for document in Document.objects.all():
        earlier_key = document.url.partition("/#")[0].replace("%20", " ")
        Document.objects.filter(pk=document.pk).update(url_key=earlier_key)
    DocumentKey.objects.update(key="https://docs.example.org")
    FormerKey.objects.filter(document="moved").delete()
    FormerKey.objects.update(key=f"{LIBRARY}/Deleted.pdf".replace("%20", " "))

    editor = SimpleNamespace(connection=connection, quote_name=connection.ops.quote_name)
    import_module("attest.documents.migrations.0014_respell_keys").respell(apps, editor)

    present = {f"{SITE}/new": "moved", f"{SITE}/alias": "once", f"{LIBRARY}/A.pdf": "once", shared: "twice"}
    assert {key: document.public_id for key, document in find_documents(present).items()} == present
    past = [f"{SITE}/old", f"{LIBRARY}/Deleted.pdf", f"{LIBRARY}/A.pdf", shared]
    assert find_ids(past, revision=revision) == ["moved", "deleted", "once", "twice"]
