"""The values that every server layer shares, and who may do what to them. Nothing here does I/O."""
