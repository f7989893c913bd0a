"""The secret key, the base URL and the time zone, which every process of an installation must share."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import psycopg
import pytest
from django.core.management import call_command

from attest import adoption
from attest.core.errors import Refused
from attest.documents.models import Document
from attest.history.models import LogEntry
from attest.installation import shared_settings
from attest.installation.models import SharedSetting
from attest.installation.shared_settings import BASE_URL, SECRET_KEY, TIME_ZONE, SettingsDiffer
from tests import make
from tests.evidence import attest, exported, log
from tests.services import wait_until

URL = "https://attest.example.org"
OTHER_VALUES = [
    (SECRET_KEY, "another key"),
    (BASE_URL, ""),
    (BASE_URL, "https://other.example.org"),
    (TIME_ZONE, "America/New_York"),
]


@pytest.fixture
def use(db, settings):
    """Gives this process a setting, as its variable would."""

    def use(name, value):
        if name == SECRET_KEY:
            settings.SECRET_KEY = value
        elif name == BASE_URL:
            settings.BASE_URL = value or "http://127.0.0.1:8000"
            settings.BASE_URL_IS_SET = bool(value)
        else:
            settings.TIME_ZONE = value
            settings.ZONE = ZoneInfo(value)

    return use


@pytest.fixture
def served(use):
    """In New York, its one document was reviewed on 1 March."""
    use(BASE_URL, URL)
    adoption.admit_server()
    make.document(reviewed_at=datetime(2024, 3, 2, 1, tzinfo=UTC), review_interval="10 days")


def is_lapsed_on_12_march():
    return Document.objects.with_status("lapsed", date(2024, 3, 12)).exists()


def list_changes():
    events = LogEntry.objects.filter(kind="setting_changed").order_by("position").events()
    return [(event.subject, event.before, event.after) for event in events]


def admit_worker():
    adoption.admit_background_process(sends_messages=True)


@pytest.mark.parametrize(("name", "value"), OTHER_VALUES)
def test_another_setting_is_refused_until_it_is_adopted(served, use, name, value):
    use(name, value)

    assert f"`attest adopt {name}`" in attest("token", "list", status=1).stderr
    for start in (adoption.admit_server, admit_worker):
        with pytest.raises(SettingsDiffer, match=name):
            start()
    assert len(shared_settings.describe_differences()) == 1
    assert not list_changes()

    assert shared_settings.CONSEQUENCES[name] in attest("adopt", name).stdout
    assert "Nothing had to change" in attest("adopt", name).stdout

    attest("token", "list")
    adoption.admit_server()
    assert [subject for subject, _, _ in list_changes()] == [name]


def test_a_new_zone_moves_the_due_dates_and_going_back_restores_them(served, use):
    assert not is_lapsed_on_12_march()

    use(TIME_ZONE, "America/New_York")
    attest("adopt", TIME_ZONE)
    assert is_lapsed_on_12_march()
    assert list_changes() == [(TIME_ZONE, {"value": "UTC"}, {"value": "America/New_York"})]

    use(TIME_ZONE, "UTC")
    attest("adopt", TIME_ZONE)
    assert not is_lapsed_on_12_march()


def test_adopting_one_setting_does_not_slip_another_in(served, use):
    use(TIME_ZONE, "America/New_York")
    use(SECRET_KEY, "another key")

    assert SECRET_KEY in attest("adopt", TIME_ZONE, status=1).stderr
    assert SharedSetting.objects.get(name=TIME_ZONE).value == "UTC"
    assert not is_lapsed_on_12_march()

    attest("adopt", TIME_ZONE, SECRET_KEY)
    assert not shared_settings.describe_differences()


def test_the_key_is_stored_nowhere_and_its_fingerprint_is_not_in_the_history(served, use):
    use(SECRET_KEY, "another key")
    output = attest("adopt", SECRET_KEY).output

    assert "another key" not in f"{output} {list(SharedSetting.objects.values())}"
    assert b"setting_changed" in exported()
    assert shared_settings.secret_key_id().encode() not in exported()


@pytest.mark.parametrize(
    ("name", "value"), [(TIME_ZONE, "Etc/UTC"), (BASE_URL, "https://Attest.Example.org"), (BASE_URL, f"{URL}:443")]
)
def test_another_spelling_is_the_same_setting(served, use, name, value):
    use(name, value)
    adoption.admit_server()
    attest("token", "list")
    assert not list_changes()


def test_a_zone_that_agrees_only_in_winter_is_another(served, use):
    use(TIME_ZONE, "Europe/London")
    assert shared_settings.describe_differences()


def test_a_server_that_outlives_a_change_records_nothing(served):
    SharedSetting.objects.filter(name=TIME_ZONE).update(value="Asia/Tokyo")
    with pytest.raises(SettingsDiffer):
        log(1)


def test_a_trial_gets_its_first_base_url_without_a_step(use):
    use(BASE_URL, "https://once.example.org")
    attest("token", "list")

    for url in ("", "http://127.0.0.1:8000", "http://localhost:9000", URL):
        use(BASE_URL, url)
        adoption.admit_server()

    assert SharedSetting.objects.get(name=BASE_URL).value == URL


def test_no_base_url_is_needed_where_the_default_is_the_installations(use):
    use(BASE_URL, "http://127.0.0.1:8000")
    adoption.admit_server()
    use(BASE_URL, "")
    attest("token", "list")


def test_a_zone_may_be_chosen_before_the_first_import_but_not_by_a_worker(use):
    attest("user", "add", "ada@example.org")
    use(TIME_ZONE, "Europe/Berlin")
    with pytest.raises(SettingsDiffer):
        admit_worker()

    attest("token", "list")

    use(TIME_ZONE, "UTC")
    assert "uses Europe/Berlin" in attest("token", "list", status=1).stderr


def test_the_first_command_on_a_new_database_binds_the_server(use):
    attest("user", "add", "ada@example.org")
    use(SECRET_KEY, "another key")
    with pytest.raises(SettingsDiffer):
        adoption.admit_server()


def test_after_an_upgrade_the_first_server_overrules_a_command_that_came_before_it(served, use):
    SharedSetting.objects.all().delete()
    attest("token", "list")

    use(TIME_ZONE, "America/New_York")
    use(SECRET_KEY, "the server's key")
    assert "no server has started since" in attest("token", "list", status=1).stderr
    adoption.admit_server()
    assert is_lapsed_on_12_march()

    use(TIME_ZONE, "UTC")
    with pytest.raises(SettingsDiffer):
        adoption.admit_server()


def test_the_demo_takes_any_settings(served, use, settings):
    settings.DEMO = True
    use(TIME_ZONE, "America/New_York")
    use(BASE_URL, "")
    adoption.admit_server()
    assert is_lapsed_on_12_march()


def test_a_worker_does_not_guess_where_its_links_lead(use, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    admit_worker()

    settings.EMAIL_URL = "smtp://127.0.0.1:25"
    with pytest.raises(Refused, match="ATTEST_BASE_URL is not set"):
        admit_worker()

    (tmp_path / "address").write_text("http://wiki-box:8000")
    admit_worker()


@pytest.mark.django_db(transaction=True)
def test_after_a_restore_under_other_settings_the_next_server_decides(served, use, settings, tmp_path):
    old_key = settings.SECRET_KEY
    use(SECRET_KEY, "another key")
    use(BASE_URL, "")
    use(TIME_ZONE, "America/New_York")
    attest("backup", tmp_path / "backup")
    call_command("flush", interactive=False, verbosity=0)

    warnings = attest("restore", tmp_path / "backup").stderr

    assert "ATTEST_SECRET_KEY is not the one" in warnings
    assert f"ATTEST_BASE_URL={URL}" in warnings
    assert "ATTEST_TIME_ZONE=UTC" in warnings
    assert is_lapsed_on_12_march()
    attest("token", "list")

    use(SECRET_KEY, old_key)
    use(TIME_ZONE, "UTC")
    adoption.admit_server()
    assert not is_lapsed_on_12_march()


@pytest.mark.services
def test_a_worker_with_other_settings_does_not_start_and_one_that_outlives_a_change_stops_working(site, redis):
    site.env |= {"ATTEST_REDIS_URL": redis.url, BASE_URL: f"{URL}/"}
    site.serve()
    site.server.kill()
    shared = site.env

    site.env = shared | {SECRET_KEY: "another key", BASE_URL: "", TIME_ZONE: "Asia/Tokyo"}
    refusal = site.run("worker", status=1).stderr
    assert all(f"`attest adopt {name}`" in refusal for name in shared_settings.NAMES)

    site.env = shared | {BASE_URL: URL}
    site.start("worker", "--concurrency=1")
    site.start("beat")
    with psycopg.connect(site.env["ATTEST_DATABASE_URL"], autocommit=True) as database:
        wait_until(lambda: database.execute("SELECT FROM background_heartbeat").rowcount)

    site.env = shared | {SECRET_KEY: "another key"}
    site.run("adopt", SECRET_KEY)
    wait_until(lambda: "is not the key that this installation uses" in site.log)
