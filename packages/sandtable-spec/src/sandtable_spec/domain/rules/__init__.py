"""The model of each kind of rule, with its load-time checks. `invariants.Invariant` is the table of kinds."""
