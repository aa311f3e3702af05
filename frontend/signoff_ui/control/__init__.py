"""The control app: the queue, history, sessions and access, with the modal beside them."""
