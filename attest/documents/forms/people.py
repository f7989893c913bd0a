"""The forms of the people pages in which someone is named."""

from attest.accounts.forms import FocusOnErrorForm
from attest.documents.pickers.owner_fields import DelegateField, MembersField, NewOwnerField, TeamField
from attest.documents.pickers.questions import PickerForm


class DelegateForm(FocusOnErrorForm, PickerForm):
    email = DelegateField(label="Delegate", required=True)


class MembersForm(FocusOnErrorForm, PickerForm):
    emails = MembersField(label="People", required=True, help_text="You can paste a list of addresses.")


class TeamForm(MembersForm):
    name = TeamField(label="Team", help_text="As documents name it, such as #platform.")
    field_order = ["name", "emails"]


class HandOverForm(FocusOnErrorForm, PickerForm):
    new_owner = NewOwnerField(label="New owner", required=True)


class DeactivateForm(FocusOnErrorForm, PickerForm):
    new_owner = NewOwnerField(label="Hand their documents to", help_text="Left empty, the fallback owner stands in.")
