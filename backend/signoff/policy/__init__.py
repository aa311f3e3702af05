"""When nobody need be asked: what is offered, granted and covered. Nothing here does I/O."""
