from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "attest.notifications"
    label = "reminders"  # databases and backups name its tables and migrations so
