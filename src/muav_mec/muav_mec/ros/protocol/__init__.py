"""The topics of a slot: their names, their messages and how those are checked."""
