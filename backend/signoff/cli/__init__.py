"""The `signoff` program. Each command is in `commands/`, and the modules beside it are shared."""
