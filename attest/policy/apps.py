from django.apps import AppConfig


class PolicyConfig(AppConfig):
    name = "attest.policy"
    label = "tuning"  # databases and backups name its tables and migrations so

    def ready(self) -> None:
        from attest.policy import trials
        from attest.retrieval import counts

        counts.observers.append(trials.observe)
