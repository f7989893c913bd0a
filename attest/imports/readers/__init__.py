"""Turns tables and folders of pages into records. The modules on this level serve both, or the connectors too."""
