from pkgutil import resolve_name

from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from attest.accounts.access import View
from attest.connectors import views


def _upload_view(name: str) -> View:
    """Loaded at its first use, because the table readers are slow to import."""
    return lambda request, **keys: resolve_name(f"attest.imports.upload_views:{name}")(request, **keys)


urlpatterns = [
    path("sources", views.overview, name="sources"),
    path("sources/source", views.source, name="source"),
    path("sources/connect", views.connect, name="connect-source"),
    path("sources/sync", views.sync_now, name="sync-source"),
    path("sources/remove", views.remove, name="remove-source"),
    path("sources/links", views.paste_links, name="paste-links"),
    path("sources/upload", csrf_exempt(_upload_view("upload")), name="upload"),
    path("sources/upload/<int:number>", _upload_view("preview"), name="upload-preview"),
]
