"""All that reaches into uvicorn and websockets."""
