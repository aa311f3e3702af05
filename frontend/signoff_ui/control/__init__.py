"""The control app: a header, one view at a time, and a modal in which to answer a request."""
