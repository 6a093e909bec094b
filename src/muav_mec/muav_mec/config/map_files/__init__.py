"""Reads points from what spreadsheets, map tools, trackers and traffic simulators save."""
