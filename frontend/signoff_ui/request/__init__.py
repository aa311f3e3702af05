"""Drawing one request and its outcome, for the approve page and the modal."""
