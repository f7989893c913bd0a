"""What a message tells its reader to do, which depends on where they are: a terminal, a page or a REST client."""

from msgspec import Struct

from attest.imports.readers.config import FILE_NAME, format_line
from attest.imports.readers.tables.columns import LABELS


class Remedies(Struct, frozen=True, kw_only=True):
    """Whole sentences, which readers put after the cause. The defaults are for the command line."""

    date_order: str = "Say which with --date-order."
    encoding: str = "Name its --encoding."
    sheet: str = "To read another, name its --sheet."
    header_row: str = "If the header is on another line, give its --header-row."
    id_prefix: str = "If they are other documents, import this table with an --id-prefix, such as IT-."
    # May use the {heading}, the {field}, its {label}, and the {line} for `attest.toml`.
    column: str = f"To read it as “{{label}}”, add {{line}} under [keys] in {FILE_NAME}."
    # For two columns that could hold one field. May also use what `column` says of the {first}.
    rival_columns: str = "Say which counts, such as the first. {first}"

    def describe_mapping(self, heading: str, field: str) -> str:
        line = format_line(heading, field)
        return self.column.format(heading=heading, field=field, label=LABELS.get(field, field), line=line)

    def describe_rivalry(self, first_heading: str, field: str) -> str:
        first = self.describe_mapping(first_heading, field)
        return self.rival_columns.format(first=first, label=LABELS[field], line=format_line(first_heading, field))


COMMAND_LINE = Remedies()
