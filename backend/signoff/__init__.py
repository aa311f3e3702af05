"""Signoff: agents and scripts ask before they act, and a person answers."""

__version__ = "0.2.0"
