import pytest

from attest.history.events import OPERATOR
from attest.history.log import head, writing
from attest.history.models import LogEntry


@pytest.mark.django_db
def test_a_nested_write_is_refused_and_later_writes_go_on():
    with pytest.raises(RuntimeError, match="do not nest"), writing(OPERATOR) as outer:
        outer.record("export")
        with writing(OPERATOR) as inner:
            inner.record("export")
    assert head().length == 0

    with writing(OPERATOR) as write:
        write.record("export")
    assert head().length == LogEntry.objects.count() == 1
