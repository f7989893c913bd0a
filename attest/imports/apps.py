from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "attest.imports"
    label = "sources"  # databases and backups name its tables and migrations so
