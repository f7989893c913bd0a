from django.apps import AppConfig


class PolicyConfig(AppConfig):
    name = "attest.policy"
    label = "tuning"  # databases and backups name its tables and migrations so
