"""Telling people of requests wherever they are, and keeping those messages true."""
