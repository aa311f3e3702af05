"""The addresses at which the gateway can be reached."""
