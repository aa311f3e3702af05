"""ReactPy components. They know the protocol, and are handed a way to call it."""
