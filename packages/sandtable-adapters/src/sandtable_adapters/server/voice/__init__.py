"""The hosted voice platforms, a module each: what their webhooks send, and how they sign it."""
