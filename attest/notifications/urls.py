from django.urls import path

from attest.notifications import admin_views, owner_views

urlpatterns = [
    path("review", owner_views.review_link, name="review-link"),
    path("account/reminders", owner_views.preferences, name="reminder-preferences"),
    path("outbox", admin_views.message_list, name="outbox"),
    path("outbox/retry", admin_views.retry, name="retry-messages"),
    path("outbox/channels", admin_views.chat_channels, name="channels"),
    path("outbox/channels/change", admin_views.change_channel, name="change-channel"),
    path("outbox/webhooks", admin_views.webhooks, name="webhooks"),
]
