"""The state folder, and the settings and secrets in it."""
