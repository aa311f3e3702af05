"""The pages, as ReactPy components. They reach the gateway only through the `PageCaller` that they are given."""
