"""Asking and reviewing from another process."""
