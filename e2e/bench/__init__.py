"""Benchmarks. They measure, and assert nothing about time."""
