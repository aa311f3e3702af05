"""HTTP: the Litestar app, the API, the pages and their assets."""
