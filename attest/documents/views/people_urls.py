from django.urls import path

from attest.documents.views import people as people_views

urlpatterns = [
    path("people", people_views.everyone, name="people"),
    path("people/person", people_views.one_person, name="person"),
    path("people/teams", people_views.all_teams, name="teams"),
    path("people/team", people_views.one_team, name="team"),
]
