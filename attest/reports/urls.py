from django.urls import path

from attest.reports import api
from attest.reports.kinds.catalogue import REGISTER, REPORTS
from attest.reports.views import dashboard, exports

urlpatterns = [
    path("dashboard", dashboard.page, name="dashboard"),
    path("exports/proof", exports.proof, name="proof"),
    path("exports/checkpoint", exports.download_checkpoint, name="checkpoint"),
    path("api/v1/history", api.HistoryView.as_view(), name="api-history"),
    path("api/v1/checkpoint", api.CheckpointView.as_view(), name="api-checkpoint"),
    path("api/v1/exports/<str:report>", api.ExportView.as_view(), name="api-export"),
    path("metrics", api.MetricsView.as_view(), name="metrics"),
]

for report in REPORTS.values():
    # The register is the tab that the Exports page opens on.
    route = "exports" if report is REGISTER else f"exports/{report.name}"
    urlpatterns.append(path(route, exports.export, {"report": report}, name=f"export-{report.name}"))
