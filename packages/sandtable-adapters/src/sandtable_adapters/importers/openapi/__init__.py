"""An OpenAPI or Swagger document into a domain, with no model: the same document always gives the same draft."""

from sandtable_adapters.importers.openapi.draft import domain_from_openapi, draft_from_openapi

__all__ = ["domain_from_openapi", "draft_from_openapi"]
