"""The sets of tools that a server can offer."""

PROFILES = ("core", "full", "graph")
