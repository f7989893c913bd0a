from attest.connectors import tasks
from attest.history.models import LogEntry
from attest.imports.models import Source
from tests.connectors.steps import documents, sync, synced
from tests.evidence import attest

OWNERS = '[owners]\r\n"Docs team" = "ada@example.org"\r\n'


def save(admin, text):
    return admin.post("/sources/config?name=wiki", {"config": text}, follow=True).text


def test_owners_apply_to_every_connector_with_the_sync_that_saving_starts(admin, tenant):
    synced(tenant, default_owner="Docs team")
    assert "A full sync now applies it" in save(admin, OWNERS)
    tasks.sync_due_sources()
    assert {document.owner for document in documents().values()} == {"ada@example.org"}

    save(admin, "")
    tasks.sync_due_sources()
    assert {document.owner for document in documents().values()} == {"docs team"}


def test_a_change_is_one_event(admin, cloud):
    synced(cloud)
    save(admin, OWNERS)
    assert "Nothing was changed" in save(admin, OWNERS)
    (event,) = LogEntry.objects.filter(kind="source_changed").events()
    assert (event.actor, event.before) == ("root@example.org", {"config": ""})
    assert event.after == {"config": OWNERS.replace("\r", "")}


def test_a_mistake_names_its_line_and_loses_nothing_that_was_typed(admin, cloud):
    synced(cloud)
    page = save(admin, '\n[states]\nratified = "aproved"')
    assert "Line 3" in page and "Did you mean approved?" in page and "ratified = &quot;aproved" in page
    assert Source.objects.get().config == ""


def test_what_a_wiki_cannot_use_is_named(admin, cloud):
    synced(cloud)
    save(admin, 'exclude = ["Home"]')
    assert sync().notes == ["Not used: exclude in attest.toml. Only [owners] applies to this kind of source."]
    assert "wiki: Not used: exclude in attest.toml." in attest("sync").stderr
