from django.urls import path

from attest.notifications.views import channels, outbox, preferences, review_link

urlpatterns = [
    path("review", review_link.review_page, name="review-link"),
    path("account/reminders", preferences.edit_preferences, name="reminder-preferences"),
    path("outbox", outbox.message_list, name="outbox"),
    path("outbox/retry", outbox.retry_or_dismiss, name="retry-messages"),
    path("outbox/channels", channels.chat_list, name="channels"),
    path("outbox/channels/change", channels.change_channel, name="change-channel"),
    path("outbox/webhooks", channels.webhook_list, name="webhooks"),
]
