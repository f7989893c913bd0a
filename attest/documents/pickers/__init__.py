"""Choosing a person, a team or a successor by name. REST, imports and commands take addresses and ids instead."""
