from django.urls import path

from attest.documents.views import people

urlpatterns = [
    path("people", people.person_list, name="people"),
    path("people/person", people.person_detail, name="person"),
    path("people/teams", people.team_list, name="teams"),
    path("people/team", people.team_detail, name="team"),
]
