"""Rehearse AI agents before they take real calls: the sandtable command."""
