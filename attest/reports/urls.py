from django.urls import path

from attest.reports import api
from attest.reports.kinds.catalogue import REPORTS
from attest.reports.views import clock, dashboard, exports, key_trial

urlpatterns = [
    path("dashboard", dashboard.page, name="dashboard"),
    path("dashboard/key", key_trial.page, name="key-trial"),
    path("clock", clock.page, name="clock"),
    path("exports", exports.pack, name="export-pack"),
    path("exports/key", exports.download_key, name="key"),
    path("exports/proof", exports.proof, name="proof"),
    path("exports/checkpoint", exports.download_checkpoint, name="checkpoint"),
    path("api/v1/history", api.HistoryView.as_view(), name="api-history"),
    path("api/v1/checkpoint", api.CheckpointView.as_view(), name="api-checkpoint"),
    path("api/v1/exports/pack", api.PackView.as_view(), name="api-export-pack"),
    path("api/v1/exports/<str:report>", api.ExportView.as_view(), name="api-export"),
    path("metrics", api.MetricsView.as_view(), name="metrics"),
]

for report in REPORTS.values():
    route = f"exports/{report.name}"
    urlpatterns.append(path(route, exports.export, {"report": report}, name=f"export-{report.name}"))
