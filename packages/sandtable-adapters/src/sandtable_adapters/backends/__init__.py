"""The user's own back end: their tools, in a process for each trial, on a database for each trial.

`worker/` runs in those processes. This file imports nothing, so that they stay small and quick to fork.
"""
