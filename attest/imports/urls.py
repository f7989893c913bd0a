from django.urls import path

from attest.imports import api
from attest.imports.uploads import views

urlpatterns = [
    path("sources/upload", views.upload_table, name="upload"),
    path("sources/upload/<int:upload_id>", views.show_upload, name="upload-preview"),
    path("api/v1/documents/bulk", api.Bulk.as_view()),
]
