import io
import json
import os
import struct
import subprocess
import sys
import zipfile
from base64 import b64encode
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attest.core.errors import Refused
from attest.history import signing
from attest.history.events import leaf_hash
from attest.history.models import Counter, Issued, SigningKey
from attest.history.proofs import archives, verification
from attest.history.proofs.checkpoints import Checkpoint
from tests import make
from tests.evidence import attest, behind_the_guards, damaged, exported, log, members, typed, zipped

pytestmark = pytest.mark.django_db


@pytest.fixture
def verify(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, status=1):
        (tmp_path / "history.zip").write_bytes(content)
        return attest("verify", "history.zip", *options, status=status).output

    return run


@pytest.fixture
def earlier(tmp_path):
    """Twelve events, and the options that hold a bundle to the checkpoint of the first seven."""
    log(7)
    (tmp_path / "checkpoint.txt").write_text(str(signing.Tree(7).checkpoint()))
    log(5)
    return "--checkpoint", "checkpoint.txt"


def bundle(**filters):
    return exported(format="bundle", **filters)


def roll_back_to(length):
    behind_the_guards(f"DELETE FROM history_event WHERE position >= {length}")
    Counter.objects.update(length=length)
    Issued.objects.all().delete()


def test_the_commands_in_the_docs_prove_a_whole_log(verify, earlier, tmp_path):
    (tmp_path / "key.txt").write_text(f"{signing.get_signer().key}\n")
    typed("attest export history --format bundle --output history.zip")
    output = typed("attest verify history.zip --checkpoint checkpoint.txt --key key.txt").output
    proved, not_proved = output.split("Not proved:")
    assert "It is complete" in proved and "the key that you gave" in proved and "first 7 events" in proved
    assert "the 5 events after that checkpoint" in not_proved
    assert Checkpoint.read(output).size == 12


def test_a_key_that_came_with_the_bundle_proves_nothing_about_whose_log_it_is(verify, earlier):
    not_proved = verify(bundle(), status=0).split("Not proved:")[1]
    assert "The key came from the bundle itself" in not_proved and "never rewritten" in not_proved


def test_an_extract_is_held_to_an_earlier_checkpoint_but_never_called_complete(verify, earlier):
    content = bundle(document=make.document("third").id)
    proved, not_proved = verify(content, *earlier, "--key", signing.get_signer().key, status=0).split("Not proved:")
    assert "holds its 4 events" in proved and "first 7 events" in proved
    assert "That it is complete" in not_proved
    assert b"other" not in b"".join(members(content).values())


def test_an_empty_log_verifies(verify):
    assert "holds its 0 events" in verify(bundle(), status=0)


TAMPERING = {
    "Event 3 was edited": lambda lines, at: [*lines[:at], lines[at].replace(b"edited", b"review"), *lines[at + 1 :]],
    "Event 3 was removed": lambda lines, at: lines[:at] + lines[at + 1 :],
    "inserted before event 3": lambda lines, at: [*lines[:at], lines[at].replace(b"cli", b"web"), *lines[at:]],
    "inserted at the end": lambda lines, at: [*lines, lines[-1]],
    "reordered": lambda lines, at: [*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]],
    "tail was cut: event 3": lambda lines, at: lines[:at],
}


@pytest.mark.parametrize("document", ["", "third"])
def test_each_kind_of_tampering_is_named(verify, earlier, document):
    make.document("third")
    contents = members(bundle(document=document))
    verify(zipped(contents), status=0)
    for name, tamper in TAMPERING.items():
        lines = tamper(contents["events.jsonl"].splitlines(keepends=True), 1 if document else 3)
        assert name in verify(zipped(contents | {"events.jsonl": b"".join(lines)}))


def test_proofs_that_are_doctored_to_match_do_not_help(verify, earlier):
    contents = members(bundle())
    events, nodes = (contents[name].splitlines(keepends=True) for name in ("events.jsonl", "proofs.jsonl"))

    def doctored(events, nodes):
        return verify(zipped(contents | {"events.jsonl": b"".join(events), "proofs.jsonl": b"".join(nodes)}))

    assert "tail was cut" in doctored(events[:-1], nodes[:-1])
    assert "removed" in doctored(events[1:], nodes[1:])
    assert "removed" in doctored(events[1:], [nodes[0].replace(b"true", b"false"), *nodes[1:]])
    forged = events[0].replace(b"cli", b"web")
    node = json.loads(nodes[0]) | {"hash": b64encode(leaf_hash(forged[:-1])).decode()}
    assert "edited" in doctored([forged, *events[1:]], [json.dumps(node).encode() + b"\n", *nodes[1:]])


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("UPDATE history_event SET body = replace(body, 'cli', 'web') WHERE position = 3", "Event 3 was edited"),
        ("DELETE FROM history_event WHERE position = 3", "Event 3 was removed"),
        ("DELETE FROM history_event WHERE position > 9", "tail was cut"),
    ],
)
def test_tampering_with_the_database_shows_in_a_later_bundle(verify, earlier, statement, named):
    behind_the_guards(statement)
    assert named in verify(bundle())


def test_a_log_that_is_rewritten_and_signed_again_fails_only_against_the_earlier_checkpoint(verify, earlier):
    key = signing.get_signer().key
    roll_back_to(2)
    log(10)
    verify(bundle(), "--key", key, status=0)
    assert "rewritten and signed again" in verify(bundle(), *earlier)
    assert "no record of the earlier checkpoint" in verify(bundle(doc_class="unknown"), *earlier)
    SigningKey.objects.all().delete()
    assert "signed again with a new key" in verify(bundle(), *earlier)
    assert "another key" in verify(bundle(), "--key", key)


def test_a_log_that_is_shorter_than_the_earlier_checkpoint_fails(verify, earlier):
    roll_back_to(5)
    assert "If you got the checkpoint first, the log has lost events" in verify(bundle(), *earlier)


def test_a_checkpoint_is_found_in_a_message_saved_on_windows(verify, earlier, tmp_path):
    file = tmp_path / "checkpoint.txt"
    file.write_text(f"Keep this.\n\n{file.read_text()}\nRegards", "utf-8-sig", newline="\r\n")
    verify(bundle(), *earlier, status=0)
    file.write_text("Keep this.")
    assert "no checkpoint" in verify(bundle(), *earlier)
    assert "no key" in verify(bundle(), "--key", "")


def test_a_checkpoint_is_found_in_whatever_it_came_in(verify, tmp_path):
    client = make.api("history:read")
    log(3)
    answer = client.get("/api/v1/checkpoint")
    kept = {
        "API": answer.content,
        "API, saved again": json.dumps(answer.json(), indent=2).encode(),
        "webhook": json.dumps({"type": "checkpoint", "data": answer.json()}).encode(),
        "cell of a cover sheet": f'"{answer.json()["checkpoint"]}"'.encode(),
        "bundle": bundle(),
        "extract": bundle(doc_class="unknown"),
        "printable page": exported("register", "html"),
    }
    later = bundle()
    roll_back_to(1)
    log(10)
    rewritten = bundle()
    for name, content in kept.items():
        (tmp_path / name).write_bytes(content)
        assert "Nothing in the first" in verify(later, "--checkpoint", name, status=0)
        assert "rewritten and signed again" in verify(rewritten, "--checkpoint", name)
    for name in ("API", "bundle"):
        assert "the key that you gave" in verify(later, "--key", name, status=0)
    for content in (zipped({"notes.txt": b""}), b"{}", b"[" * 100_000, b"Content-Type: message/rfc822\n\n" * 2000):
        (tmp_path / "other").write_bytes(content)
        assert "no checkpoint" in verify(later, "--checkpoint", "other")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_with_anything_more_or_less_is_refused(verify, earlier):
    whole = bundle()
    contents = members(whole)
    later = contents["manifest.json"].replace(b'"version":1', b'"version":2')
    hidden = io.BytesIO()
    with zipfile.ZipFile(hidden, "w") as archive:
        for name, content in [("events.jsonl", b"{}"), *contents.items()]:
            archive.writestr(name, content)
        del archive.filelist[0]
    for named, content in [
        ("extra member, 'notes.txt'", zipped(contents | {"notes.txt": b""})),
        ("'events.jsonl' twice", zipped([("events.jsonl", b"{}"), *contents.items()])),
        ("lacks 'key'", zipped({name: content for name, content in contents.items() if name != "key"})),
        ("stray bytes", whole + b"junk"),
        ("stray bytes", b"junk" + whole),
        ("stray bytes", whole + whole),
        ("stray bytes", hidden.getvalue()),
        ("other than deflate", zipped(contents, zipfile.ZIP_BZIP2)),
        ("format version 2", zipped(contents | {"manifest.json": later})),
        ("not an attest-bundle", zipped({"notes.txt": b""})),
        ("not a zip", whole[:-30]),
        ("not a zip", b""),
    ]:
        assert named in verify(content)


def test_a_zip_that_unpacks_to_too_much_is_refused(verify, earlier, monkeypatch):
    contents = members(bundle())
    claims = bytearray(zipped(contents))
    struct.pack_into("<I", claims, claims.index(b"PK\1\2") + 24, 600 << 20)
    assert "unpacks to more than the limit" in verify(claims)
    assert "limit of 1 MiB" in verify(zipped(contents | {"checkpoint": bytes(2 << 20)}))
    assert "limit of 64 MiB" in verify(zipped(contents | {"events.jsonl": bytes(archives.MAX_LINE + 2)}))


def test_no_damage_gets_past_or_crashes_the_reader(earlier, tmp_path):
    whole = bundle()
    contents = members(whole)
    path = tmp_path / "fuzzed.zip"
    inside = [
        damaged(content).map(lambda new, name=name: zipped(contents | {name: new}))
        for name, content in contents.items()
    ]

    @settings(max_examples=400)
    @given(st.one_of(damaged(whole), damaged(zipped(contents, zipfile.ZIP_STORED)), *inside))
    def holds(content):
        path.write_bytes(content)
        with suppress(Refused):
            verification.verify_bundle(path)
            assert members(content) | {"proofs.jsonl": b""} == contents | {"proofs.jsonl": b""}

    holds()


def test_verify_starts_without_django_or_a_data_folder(earlier, tmp_path):
    (tmp_path / "history.zip").write_bytes(bundle())
    command = [sys.executable, "-X", "importtime", "-m", "attest", "verify", tmp_path / "history.zip"]
    env = os.environ | {"ATTEST_DATA_DIR": str(tmp_path / "unused")}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert "attest.history.proofs.tree" in done.stderr and "django" not in done.stderr
    assert not (tmp_path / "unused").exists()
