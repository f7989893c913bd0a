import pytest

from attest.policy.urls import urlpatterns
from tests import make


@pytest.mark.parametrize("path", [f"/{route.pattern}" for route in urlpatterns])
def test_a_member_opens_no_page_as_each_may_name_any_document(db, path):
    make.document("hidden", title="Layoffs in March")
    member = make.signed_in(make.person())

    for response in member.get(path), member.post(path):
        assert response.status_code == 403
        assert "Layoffs" not in response.text
