"""The web worker with limits that a test can reach, and with routes that show what passes the bridge."""

import hashlib

from django.contrib.auth.decorators import login_not_required
from django.http import JsonResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from attest.bridge import limits

limits.STALL_SECONDS = 2
limits.ANONYMOUS_BYTES_ON_DISK = 1_000_000

from attest import rsgi  # noqa: E402, I001
from attest import urls  # noqa: E402

application = rsgi.application
endless_stream = {"chunks": 0, "closed": False}


@csrf_exempt
@login_not_required
def echo(request, rest):
    response = JsonResponse(
        {
            "path": request.path,
            "query": request.GET.dict(),
            "client": request.META["REMOTE_ADDR"],
            "headers": dict(request.headers),
            "cookies": request.COOKIES,
            "body": hashlib.sha256(request.body).hexdigest(),
        }
    )
    response.set_cookie("first", "1")
    response.set_cookie("second", "2")
    return response


@login_not_required
def endless(request):
    def chunks():
        endless_stream.update(chunks=0, closed=False)
        try:
            while True:
                endless_stream["chunks"] += 1
                yield bytes(100_000)
        finally:
            endless_stream["closed"] = True

    return StreamingHttpResponse(chunks())


@login_not_required
def progress(request):
    return JsonResponse(endless_stream)


@login_not_required
def broken(request):
    def chunks():
        yield b"first,"
        yield b"last words"
        raise RuntimeError("The export failed.")

    return StreamingHttpResponse(chunks())


urls.urlpatterns += [
    path("echo/<path:rest>", echo),
    path("endless", endless),
    path("progress", progress),
    path("broken", broken),
]
