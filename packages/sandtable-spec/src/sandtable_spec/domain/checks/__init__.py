"""The load-time checks that look across a domain. Those of each kind of rule are with its model, in `rules/`."""
