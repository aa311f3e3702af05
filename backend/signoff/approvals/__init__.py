"""The life of an approval: the service, and the rules that it applies."""
