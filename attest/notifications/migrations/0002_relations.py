"""Replaces the documents' ids, held as text and as JSON, by foreign keys."""

from typing import Any

from django.db import migrations, models

from attest.core import bulk

BATCH = 1_000


def fill(apps: Any, editor: Any) -> None:
    fill_review_requests(apps)
    fill_digest_items(apps)
    # PostgreSQL alters no table while checks of its foreign keys are still deferred.
    editor.connection.check_constraints()


def fill_review_requests(apps: Any) -> None:
    """A question whose mark no longer fits its document has been answered, and the next sweep would delete it."""
    Document = apps.get_model("documents", "Document")
    Question = apps.get_model("reminders", "Question")
    ReviewRequest = apps.get_model("reminders", "ReviewRequest")

    for batch in bulk.batches(Question.objects.iterator(BATCH), BATCH):
        questions = {question.document: question for question in batch}
        requests = []
        for document in Document.objects.filter(public_id__in=bulk.among(questions)).select_related("owner"):
            question = questions[document.public_id]
            owner_name = document.owner.name if document.owner else ""
            if question.mark != f"{document.last_review_id} {document.snoozed_until} {owner_name}":
                continue
            request = ReviewRequest(
                document_id=document.pk,
                asked_on=question.asked_on,
                last_review_id=document.last_review_id,
                snoozed_until=document.snoozed_until,
                owner_id=document.owner_id,
            )
            requests.append(request)
        ReviewRequest.objects.bulk_create(requests)


def fill_digest_items(apps: Any) -> None:
    """A document that has been deleted since the digest is left out. The link did not reach it any more."""
    Document = apps.get_model("documents", "Document")
    DigestItem = apps.get_model("reminders", "DigestItem")
    digests = apps.get_model("reminders", "Message").objects.filter(kind="digest").only("documents")

    for batch in bulk.batches(digests.iterator(BATCH), BATCH):
        public_ids = {public_id for digest in batch for public_id in digest.documents}
        pks = dict(Document.objects.filter(public_id__in=bulk.among(public_ids)).values_list("public_id", "pk"))
        items = []
        for digest in batch:
            for position, public_id in enumerate(digest.documents):
                if public_id in pks:
                    items.append(DigestItem(message_id=digest.pk, document_id=pks[public_id], position=position))
        DigestItem.objects.bulk_create(items)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_owner"), ("documents", "0006_drop_json_tables"), ("reminders", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="ReviewRequest",
            fields=[
                (
                    "document",
                    models.OneToOneField(
                        "documents.document",
                        models.CASCADE,
                        primary_key=True,
                        related_name="review_request",
                        serialize=False,
                    ),
                ),
                ("asked_on", models.DateField()),
                (
                    "last_review",
                    models.ForeignKey("documents.review", models.CASCADE, null=True, db_index=False, related_name="+"),
                ),
                ("snoozed_until", models.DateField(null=True)),
                (
                    "owner",
                    models.ForeignKey("accounts.owner", models.CASCADE, null=True, db_index=False, related_name="+"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DigestItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "message",
                    models.ForeignKey("reminders.message", models.CASCADE, db_index=False, related_name="items"),
                ),
                ("document", models.ForeignKey("documents.document", models.CASCADE, related_name="digest_items")),
                ("position", models.SmallIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("message", "position"), name="one_digest_item_a_position")
                ],
            },
        ),
        migrations.RunPython(fill),
        migrations.DeleteModel(name="Question"),
        migrations.RemoveField(model_name="message", name="documents"),
    ]
