"""The handlers of the method table, by subject."""
