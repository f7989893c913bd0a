"""Fills the installation named by the environment: with the demo, and then with a large register if one is given.

Prints, as JSON, the key of a session for the demo's admin and the address of every page.
"""

import json
import random
import sys

from attest.core.startup import boot

EVENTS, PEOPLE = 100_000, 200


def main() -> None:
    boot()
    from attest.accounts.actions import people
    from attest.documents import policies, storage
    from attest.documents.models import Document, Usage
    from attest.documents.review_log import record_review, save_review_rows
    from attest.history.events import OPERATOR
    from attest.history.log import head, writing
    from tests.make import signed_in
    from tests.routes import ADMIN, PAGES, set_scene

    large = Document.objects.exists()
    scene = set_scene()
    if large:
        chance, policy, tracked = random.Random(1), policies.current(), storage.states_of(Document.objects.tracked())
        actors = [people.add(f"owner{number}@example.org", actor=OPERATOR).acting() for number in range(PEOPLE)]
        while head().length < EVENTS:
            with writing(chance.choice(actors)) as write:
                again = [record_review(write, one, one, "still_current", policy) for one in tracked if one.reviewed_at]
                storage.save(write, again, {one.id: one for one in tracked})
                save_review_rows(write)
        ids = Document.objects.filter(public_id__startswith="wiki/").values_list("pk", flat=True)
        asked = enumerate(chance.sample(list(ids), 20_000), 1)
        Usage.objects.bulk_create(Usage(document_id=key, count=100_000 // rank) for rank, key in asked)
    pages = {one.address: one.address.format(**scene) for one in PAGES} | {"/review": f"/review?key={scene['key']}"}
    json.dump({"session": signed_in(people.get(ADMIN)).session.session_key, "pages": pages}, sys.stdout)


main()
