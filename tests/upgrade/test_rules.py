"""What each command does with a database that is empty, from an earlier version or from a later one."""

import json
import resource
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from attest.cli import SUBCOMMANDS
from tests.services import ROOT, free_port, wait_until
from tests.upgrade.versions import POSTGRESQL, SQLITE, VersionedSite, find_server

# Enough for a migration to be still at work when its first line of progress has been read.
MANY_DOCUMENTS = 20_000


def import_register(site, size):
    rows = "".join(f"page-{number},owner-{number % 50}@example.org,2024-01-01\n" for number in range(size))
    table = site.folder / "register.csv"
    table.write_text(f"id,owner,reviewed_at\n{rows}")
    site.run("import", table)


def list_copies(site):
    return sorted(site.data_folder.glob("attest.sqlite3.before-upgrade-*"))


def read_backup(path):
    """Its migrations, and each table's rows by column name, as the order of columns is free."""
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        contents = {"migrations": manifest["migrations"]}
        for member, table in manifest["tables"].items():
            rows = map(json.loads, archive.read(member).splitlines())
            contents[member] = [dict(zip(table["columns"], row, strict=True)) for row in rows]
    return contents


def dump(site):
    """Everything in the database, as the installed version reads it."""
    site.run("backup", site.folder / "dump.zip")
    return read_backup(site.folder / "dump.zip")


def start_upgrade(site, **options):
    command = [sys.executable, "-m", "attest", "migrate"]
    return subprocess.Popen(command, env=site.env, cwd=ROOT, stderr=subprocess.PIPE, text=True, **options)


def kill_upgrade_at(site, start_of_line):
    with start_upgrade(site) as upgrade:
        for line in upgrade.stderr:
            if line.startswith(start_of_line):
                upgrade.kill()
                break
    assert upgrade.returncode == -signal.SIGKILL


@pytest.fixture(
    scope="module",
    params=[pytest.param(SQLITE, marks=pytest.mark.slow), pytest.param(POSTGRESQL, marks=pytest.mark.services)],
)
def postgres(request):
    return find_server(request.param)


@pytest.fixture(scope="module")
def released(postgres, released_code, tmp_path_factory):
    with VersionedSite(tmp_path_factory.mktemp("released"), postgres, released_code) as site:
        import_register(site, 3)
        yield site


@pytest.fixture
def empty(postgres, tmp_path):
    with VersionedSite(tmp_path / "empty", postgres) as site:
        yield site


@pytest.fixture
def older(released, tmp_path):
    """Today's code, on the released version's data."""
    with VersionedSite(tmp_path / "older", released.postgres) as site:
        site.copy_data_of(released)
        yield site


def test_any_command_sets_up_an_empty_database_in_silence(empty):
    with ThreadPoolExecutor() as pool:
        commands = [pool.submit(empty.run, "token", "list") for _ in range(3)]

    assert [command.result().stderr for command in commands] == ["", "", ""]
    assert empty.run("migrate").stdout == "The database is up to date.\n"
    assert not list_copies(empty)


def test_help_and_mistyped_options_touch_no_database(tmp_path):
    show_all_help = """
from click.testing import CliRunner
from attest.cli import SUBCOMMANDS, main
for words in [*SUBCOMMANDS, "user add", "export register"]:
    assert CliRunner().invoke(main, f"{words} --help").exit_code == 0, words
    assert CliRunner().invoke(main, f"{words} --mistyped").exit_code == 2, words
"""
    with VersionedSite(tmp_path) as site:
        site.run_python(show_all_help)
        assert not list(site.data_folder.glob("attest.sqlite3*"))
        assert all(name in site.run("--help").stdout for name in SUBCOMMANDS)


def test_migrate_upgrades_and_shows_its_progress_as_plain_lines(older, empty):
    lines = older.run("migrate").stderr.splitlines()

    assert "Documents: 3 of 3" in lines
    assert lines[-1] == "The upgrade is complete."
    assert not any(line.startswith("{") for line in lines)
    empty.run("migrate")
    assert older.list_migrations() == empty.list_migrations()
    assert older.run("migrate").stderr == ""


def test_a_restore_shows_its_progress_once(older, empty):
    older.run("backup", older.folder / "backup.zip")
    lines = empty.run("restore", older.folder / "backup.zip").stderr.splitlines()
    assert [line for line in lines if line.startswith("Documents")] == ["Documents: 3 of 3"]


def test_the_server_upgrades(older):
    assert httpx.get(f"{older.serve()}/readyz", timeout=60).status_code == 200
    assert "The upgrade is complete." in older.log


@pytest.mark.services
@pytest.mark.parametrize("command", ["worker", "beat"])
def test_background_processes_upgrade(older, redis, command):
    older.env["ATTEST_REDIS_URL"] = redis.url
    older.start(command)
    wait_until(lambda: "The upgrade is complete." in older.log)


def test_of_several_upgrades_at_once_one_does_the_work(older):
    with ThreadPoolExecutor() as pool:
        upgrades = [pool.submit(older.run, "migrate") for _ in range(3)]

    assert sum("Upgrading" in upgrade.result().stderr for upgrade in upgrades) == 1
    assert len(older.export("register")) == 3


def test_other_commands_upgrade_sqlite_after_a_copy_and_refuse_postgresql(older, released, released_code):
    if older.postgres:
        assert "`attest migrate`" in older.run("user", "add", "ada@example.org", status=1).stderr
        assert dump(older) == dump(released)
        return

    done = older.run("export", "register", "--format", "jsonl")

    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == ["page-0", "page-1", "page-2"]
    (copy,) = list_copies(older)
    assert str(copy) in done.stderr
    assert copy.stat().st_mode & 0o777 == 0o600

    older.install(released_code)
    older.env["ATTEST_DATABASE_URL"] = f"sqlite:///{copy}"
    assert dump(older) == dump(released)


def test_backup_saves_an_older_database_as_it_is_and_its_version_restores_that(older, released, empty, released_code):
    with older.connect() as database:
        database.execute("INSERT INTO django_session VALUES ('left out', '', '2030-01-01 00:00:00')")
    backup = older.folder / "backup.zip"

    assert "3 documents" in older.run("backup", backup).stderr

    assert older.list_migrations() == released.list_migrations()
    assert not list_copies(older)
    assert read_backup(backup) == dump(released)
    empty.install(released_code)
    empty.run("restore", backup)
    assert len(empty.export("register")) == 3


@pytest.mark.parametrize("is_older", [False, True])
def test_a_backup_without_the_servers_settings_replaces_no_file(empty, released_code, is_older):
    if is_older:
        empty.install(released_code)
        empty.run("token", "list")
        empty.install(ROOT)
    backup = empty.folder / "backup.zip"
    backup.write_text("Last night's")

    assert "those of the server?" in empty.run("backup", backup, status=1).stderr
    assert backup.read_text() == "Last night's"


def test_every_command_refuses_a_database_from_a_later_version(older):
    """This one also lacks migrations that today's code has, and none of those may run."""
    backup = older.folder / "backup.zip"
    before = dump(older)
    with older.connect() as database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('later', '0001', '2030-01-01')")

    commands = [
        ["migrate"],
        ["serve", "--port", free_port()],
        ["worker"],
        ["beat"],
        ["backup", backup],
        ["restore", older.folder / "dump.zip"],
        ["user", "add", "ada@example.org", "--name", "--help"],
    ]
    for command in commands:
        assert "a later Attest, with the migration later.0001" in older.run(*command, status=1).stderr

    assert not backup.exists()
    assert not list_copies(older)
    with older.connect() as database:
        database.execute("DELETE FROM django_migrations WHERE app = 'later'")
    assert dump(older) == before


def test_a_server_that_outlives_an_upgrade_by_a_later_version_stops_writing(empty):
    headers = {"Authorization": f"Bearer {empty.token('documents:write')}"}
    with httpx.Client(base_url=empty.serve(), headers=headers, timeout=60) as api:
        assert api.post("/api/v1/documents/bulk", json={"documents": [{"id": "before"}]}).status_code == 200
        with empty.connect() as database:
            database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('later', '1', '2030-01-01')")

        refusal = api.post("/api/v1/documents/bulk", json={"documents": [{"id": "after"}]})

    assert refusal.status_code == 503
    assert "a later Attest" in refusal.json()["detail"]


def test_an_upgrade_waits_for_a_write_that_is_under_way_and_keeps_it(older):
    with older.connect() as database:
        database.execute("BEGIN")
        database.execute("INSERT INTO documents_usage VALUES ('page-0', 7)")
        with start_upgrade(older) as upgrade:
            with pytest.raises(subprocess.TimeoutExpired):
                upgrade.wait(3)
            database.execute("COMMIT")
            assert "The upgrade is complete." in upgrade.stderr.read()

    assert [row["count"] for row in dump(older)["documents_usage.jsonl"]] == [7]


def test_without_room_for_the_copy_there_is_no_upgrade(older, released):
    if older.postgres:
        pytest.skip("only SQLite is copied")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with start_upgrade(older, preexec_fn=limit_file_size) as upgrade:
        assert "could not be copied" in upgrade.stderr.read()

    assert upgrade.returncode == 1
    assert not list_copies(older)
    assert not list(older.data_folder.glob("*.partial"))
    assert dump(older) == dump(released)


def test_an_upgrade_that_is_killed_halfway_loses_nothing(empty, released_code):
    site = empty
    site.install(released_code)
    import_register(site, MANY_DOCUMENTS)
    register = site.export("register")
    before = dump(site)

    site.install(ROOT)
    kill_upgrade_at(site, "Upgrading")
    kill_upgrade_at(site, "Documents")
    kill_upgrade_at(site, "Documents")
    first_copies = {copy: copy.read_bytes() for copy in list_copies(site)}
    assert len(first_copies) == (0 if site.postgres else 1)

    site.install(released_code)
    assert dump(site) == before
    site.run("user", "add", "between@example.org")

    site.install(ROOT)
    site.run("migrate")
    for present, earlier in zip(site.export("register"), register, strict=True):
        assert earlier.items() <= present.items()
    assert [row["email"] for row in dump(site)["accounts_person.jsonl"]] == ["between@example.org"]

    assert len(list_copies(site)) == 2 * len(first_copies)
    assert all(copy.read_bytes() == content for copy, content in first_copies.items())
    assert not list(site.data_folder.glob("*.partial"))
