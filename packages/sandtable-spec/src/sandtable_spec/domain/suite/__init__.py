"""From what is written under `tasks` and `defaults` to a plain list of whole tasks."""
