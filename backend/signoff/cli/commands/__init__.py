"""One module for each command, or group of commands on one subject.

To add a command, write a function here that takes the parsed arguments, and name it in `cli/arguments.py`.
A module is imported only when its command runs. What several commands need belongs in `cli/`.
"""
