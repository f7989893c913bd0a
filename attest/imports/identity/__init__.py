"""The rules for which document a record is, when its id, link or path is new or is another's too."""
