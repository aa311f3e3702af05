"""The channels that come with Signoff. Each is imported only if it is configured."""
