"""Drafting a domain from an API description, a policy document and call transcripts, and reviewing the draft."""
