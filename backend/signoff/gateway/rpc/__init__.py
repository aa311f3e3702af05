"""The method table, and the two ways to call it: over a socket, and from inside the gateway."""
