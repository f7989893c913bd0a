from django.urls import path

from attest.documents.api.documents import Documents, Reviews
from attest.documents.api.queue import Queue
from attest.documents.views import account, badges, buttons, my_queue, pages, people, register, suggestions

urlpatterns = [
    path("", my_queue.list_page, name="queue"),
    path("queue/review", my_queue.review_page, name="review"),
    path("documents", register.page, name="register"),
    path("documents/view", pages.detail, name="document"),
    path("documents/add", pages.add, name="add-document"),
    path("documents/edit", pages.edit, name="edit-document"),
    path("documents/act", buttons.act, name="act"),
    path("documents/confirm-several", buttons.confirm_several, name="confirm-several"),
    path("documents/undo", buttons.undo_decisions, name="undo"),
    path("account", account.page, name="account"),
    path("people", people.person_list, name="people"),
    path("people/person", people.person_detail, name="person"),
    path("people/teams", people.team_list, name="teams"),
    path("people/team", people.team_detail, name="team"),
    path("suggestions/owners", suggestions.owners, {"teams": True}, name="suggest-owners"),
    path("suggestions/people", suggestions.owners, {"teams": False}, name="suggest-people"),
    path("suggestions/documents", suggestions.documents, name="suggest-documents"),
    path("badge.svg", badges.badge, name="badge"),
    path("api/v1/documents", Documents.as_view()),
    path("api/v1/reviews", Reviews.as_view()),
    path("api/v1/queue", Queue.as_view()),
]
