"""Sends requests to chats and devices, takes the answers, and updates each message to its outcome."""
