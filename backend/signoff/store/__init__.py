"""The database, which alone decides the outcome of an approval."""
