"""What the two Confluence connectors in `kinds` share."""
