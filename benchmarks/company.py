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
    from attest.documents import policies, register, reviews
    from attest.documents.models import Entry, Usage
    from attest.history.events import OPERATOR
    from attest.history.log import head, writing
    from tests.make import signed_in
    from tests.routes import ADMIN, PAGES, set_scene

    large = Entry.objects.exists()
    scene = set_scene()
    if large:
        chance, policy, tracked = random.Random(1), policies.current(), Entry.objects.tracked().documents()
        actors = [people.add(f"owner{number}@example.org", actor=OPERATOR).acting() for number in range(PEOPLE)]
        while head().length < EVENTS:
            with writing(chance.choice(actors)) as write:
                again = [
                    reviews.record_review(write, one, one, "still_current", policy)
                    for one in tracked
                    if one.reviewed_at
                ]
                register.save(write, again, {one.id: one for one in tracked})
        ids = Entry.objects.filter(id__startswith="wiki/").values_list("id", flat=True)
        asked = enumerate(chance.sample(list(ids), 20_000), 1)
        Usage.objects.bulk_create(Usage(document=key, count=100_000 // rank) for rank, key in asked)
    pages = {one.address: one.address.format(**scene) for one in PAGES} | {"/review": f"/review?key={scene['key']}"}
    json.dump({"session": signed_in(people.get(ADMIN)).session.session_key, "pages": pages}, sys.stdout)


main()
