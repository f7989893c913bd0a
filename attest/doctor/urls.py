from django.urls import path

from attest.doctor import views

urlpatterns = [
    path("doctor", views.page, name="doctor"),
    path("doctor/echo", views.echo, name="doctor-echo"),
]
