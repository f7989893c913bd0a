"""A second verifier that follows docs/reference/proof-formats.md and uses none of Attest's code."""

import json
from base64 import b64decode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from tests import make
from tests.evidence import exported, log, members


def verify(files, earlier):
    name, key_id, encoded = files["key"].decode().strip().split("+", 2)
    key = b64decode(encoded)
    assert key[0] == 1 and sha256(name.encode() + b"\n" + key).hexdigest()[:8] == key_id

    def check_signature(text, line):
        dash, signer, signature = line.decode().split()
        assert (dash, signer, b64decode(signature)[:4].hex()) == ("\u2014", name, key_id)
        Ed25519PublicKey.from_public_bytes(key[1:]).verify(b64decode(signature)[4:], text)

    manifest = json.loads(files["manifest.json"])
    check_signature(files["manifest.json"], files["manifest.sig"])
    assert (manifest["format"], manifest["version"]) == ("attest-bundle", 1)
    assert manifest["checkpoint"].encode() == files["checkpoint"]
    assert manifest["events_sha256"] == sha256(files["events.jsonl"]).hexdigest()
    subtrees = [json.loads(line) for line in files["proofs.jsonl"].split(b"\n")[:-1]]
    hashes = {(node["start"], node["size"]): b64decode(node["hash"]) for node in subtrees}
    ends = [node["start"] + node["size"] for node in subtrees]
    assert [node["start"] for node in subtrees] == [0, *ends[:-1]]

    def root(start, size):
        if (start, size) in hashes:
            return hashes[start, size]
        k = 1 << (size - 1).bit_length() - 1
        return sha256(b"\1" + root(start, k) + root(start + k, size - k)).digest()

    for checkpoint in (earlier, files["checkpoint"]):
        origin, size, stated, _, signature, _ = checkpoint.split(b"\n")
        check_signature(b"\n".join([origin, size, stated, b""]), signature)
        assert origin.decode() == name and root(0, int(size)) == b64decode(stated)
    assert int(size) == ends[-1]
    shown = [node["start"] for node in subtrees if node["shown"]]
    for line, start in zip(files["events.jsonl"].split(b"\n")[:-1], shown, strict=True):
        assert sha256(b"\0" + line).digest() == hashes[start, 1] and json.loads(line)["position"] == start
    return len(shown), len(shown) == len(subtrees)


@pytest.mark.parametrize(("document", "expected"), [("", (1008, True)), ("rare", (2, False))])
def test_the_docs_are_enough_to_verify_a_bundle(db, document, expected):
    make.document("rare")
    log(1, document="rare", comment="Zeile\neins\u2028😀")
    log(700)
    earlier = members(exported(format="bundle"))["checkpoint"]
    log(1, document="rare")
    log(305)
    assert verify(members(exported(format="bundle", document=document)), earlier) == expected
