"""The server: its method table, and the sockets and pages that call it."""
