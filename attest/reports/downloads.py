"""Sends a file to a browser or an API client."""

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from attest.reports.exports import ExportFile


def download_response(file: ExportFile) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(as_attachment=True, filename=file.name),
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(file.chunks, content_type=file.content_type, headers=headers)
