"""A web worker: Django, with the fast lane in front and the threads that feed it behind."""

import sys

from django.core.wsgi import get_wsgi_application
from granian.wsgi import impl

application = get_wsgi_application()


def start() -> None:
    from attest.retrieval import counts
    from attest.retrieval.cache import mirror
    from attest.retrieval.dispatch import Dispatcher

    # Granian builds its adapter once it has imported this module.
    impl.ThreadingWSGIApp = Dispatcher  # type: ignore[misc]
    # While a page or an export keeps the interpreter busy, a retriever's request waits this long for each turn.
    sys.setswitchinterval(0.001)
    mirror.follow()
    counts.keep_saving()


start()
