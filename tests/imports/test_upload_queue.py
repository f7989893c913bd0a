import threading
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from attest.accounts.models import Person
from attest.background import leases, threads
from attest.history.models import LogEntry
from attest.imports import runner, tasks
from attest.imports.batch import Batch
from attest.imports.models import SourceRun, Upload
from attest.imports.uploads import actions as uploads
from attest.imports.uploads import queue as upload_queue
from tests import make, services
from tests.connectors.steps import documents
from tests.imports.uploading import Preview

TABLE = "id,title,reviewed\n" + "".join(f"{key},Policy {key},2025-01-01\n" for key in "ABCDE")


class Killed(BaseException):
    """Passes every handler, as the end of a process would."""


@pytest.fixture
def admin(db):
    return make.signed_in(make.admin())


@pytest.fixture
def before_second_batch(monkeypatch):
    """Has the next import call a function once two rows are saved."""
    monkeypatch.setattr(runner, "BATCH", 2)
    save = Batch.save

    def arrange(step):
        steps = [step]

        def save_after_step(batch):
            if steps and documents():
                steps.pop()()
            save(batch)

        monkeypatch.setattr(Batch, "save", save_after_step)

    return arrange


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def kill(*arguments, **options):
    raise Killed


def test_a_double_click_imports_once_and_both_clicks_lead_to_the_result(admin):
    preview = Preview(admin, TABLE)
    click = preview.fill_confirmation()
    for _ in range(2):
        assert admin.post(preview.path, click, follow=True)["Refresh"] == "1"
    assert not documents()
    tasks.import_confirmed_uploads()
    assert "is imported: 5 added" in admin.post(preview.path, click, follow=True).text
    tasks.import_confirmed_uploads()
    assert SourceRun.objects.count() == 1


def test_a_second_click_that_overtakes_the_first_also_leads_to_the_progress(admin, monkeypatch):
    preview = Preview(admin, TABLE)
    open_file = uploads.open_file

    def confirm_meanwhile(upload):
        Upload.objects.update(state="confirmed", source_name="register.csv")
        return open_file(upload)

    monkeypatch.setattr(uploads, "open_file", confirm_meanwhile)
    assert "about to start" in preview.press_import()


def test_the_page_counts_and_a_second_worker_leaves_that_source_alone(admin, before_second_batch):
    first = Preview(admin, TABLE)
    second = Preview(admin, "id\nZ\n", "more.csv")
    second.send(source="register.csv")
    first.press_import()
    second.press_import()

    def look():
        tasks.import_confirmed_uploads()
        assert "Records done: 2 of 5." in first.reload() and "Discard" not in first.page.text
        assert "Waiting for the import of register.csv" in second.reload()
        assert "register.csv is on its way in. Records done: 2 of 5." in admin.get("/sources").text
        assert "had already begun" in admin.post(first.path, {"discard": ""}, follow=True).text

    before_second_batch(look)
    tasks.import_confirmed_uploads()
    assert [run.result[:7] for run in SourceRun.objects.order_by("pk")] == ["5 added", "1 added"]


def test_without_a_worker_the_page_says_so_and_the_upload_waits_or_is_discarded(admin):
    preview = Preview(admin, TABLE)
    assert "about to start" in preview.press_import()
    Upload.objects.update(at=timezone.now() - timedelta(days=2))
    tasks.drop_abandoned_uploads()
    assert "No worker has taken it up" in preview.reload()
    admin.post(preview.path, {"discard": ""})
    tasks.import_confirmed_uploads()
    assert not documents()


def test_another_worker_finishes_what_a_killed_one_began(admin, before_second_batch):
    preview = Preview(admin, TABLE)
    preview.press_import()
    before_second_batch(kill)
    with pytest.raises(Killed):
        tasks.import_confirmed_uploads()
    with later(seconds=21):
        assert "Its worker has stopped" in preview.reload()
        tasks.import_confirmed_uploads()
        assert "3 added, 2 unchanged" in preview.reload() and "was interrupted" in preview.page.text
    assert LogEntry.objects.filter(kind="review").count() == 5


def test_a_stopped_worker_hands_the_upload_on_at_once_however_often(admin, before_second_batch, monkeypatch):
    preview = Preview(admin, TABLE)
    preview.press_import()
    monkeypatch.setattr(threads, "stopping", threading.Event())
    before_second_batch(threads.stopping.set)
    for _ in range(upload_queue.MAX_ATTEMPTS + 1):
        with pytest.raises(threads.Stopped):
            tasks.import_confirmed_uploads()
    threads.stopping.clear()
    tasks.import_confirmed_uploads()
    assert "1 added, 4 unchanged" in preview.reload() and "was interrupted" in preview.page.text


def test_an_upload_that_kills_each_worker_is_given_up(admin, monkeypatch):
    preview = Preview(admin, TABLE)
    preview.press_import()
    monkeypatch.setattr(upload_queue, "read_table", kill)
    for minutes in range(3):
        with later(minutes=minutes), pytest.raises(Killed):
            tasks.import_confirmed_uploads()
    with later(minutes=3):
        tasks.import_confirmed_uploads()
    assert "cut short 3 times" in preview.reload() and "Nothing was changed." in preview.page.text


def test_a_failure_halfway_says_so_and_keeps_the_choices_for_another_try(admin, before_second_batch):
    preview = Preview(admin, TABLE.replace("id,", "Nr,", 1))
    preview.send(Nr="id")
    before_second_batch(lambda: 1 / 0)
    page = preview.confirm()
    assert "The import failed. Something went wrong on our side" in page and "came in before this are saved" in page
    assert "3 added, 2 unchanged" in preview.confirm()


def test_an_upload_by_someone_who_is_no_longer_an_admin_is_not_imported(admin):
    Preview(admin, TABLE).press_import()
    Person.objects.update(role="member")
    tasks.import_confirmed_uploads()
    assert SourceRun.objects.get().error.endswith("no longer an admin. Nothing was changed.")


@pytest.mark.django_db(transaction=True)
def test_the_lease_lasts_through_a_step_that_reports_nothing(monkeypatch):
    Preview(make.signed_in(make.admin()), TABLE).press_import()
    monkeypatch.setattr(leases, "RENEW_EVERY_SECONDS", 0.02)
    load_choices = uploads.load_choices

    def load_once_renewed(upload):
        services.wait_until(lambda: Upload.objects.get().leased_until > upload.leased_until, 5)
        return load_choices(upload)

    monkeypatch.setattr(uploads, "load_choices", load_once_renewed)
    tasks.import_confirmed_uploads()
    assert len(documents()) == 5
