"""What travels between the gateway, its pages and its clients."""
