"""Who is calling: tokens, devices and pairing."""
