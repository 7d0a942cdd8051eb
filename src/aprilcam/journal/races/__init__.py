"""Races: gates in order, laps, penalties and the results."""
