"""Sheets of tags and drawings of playfields, at exact size."""
