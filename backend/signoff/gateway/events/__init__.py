"""Telling open connections what has changed, and knowing who is connected."""
