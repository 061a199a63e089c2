"""Where in which Phoenix things go."""

from __future__ import annotations

from urllib.parse import quote

from msgspec import Struct

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError

ENDPOINT = "PHOENIX_COLLECTOR_ENDPOINT"
PROJECT = "agent-qa-lab"
DATASET = "agent-qa-lab-regression"


class Place(Struct, frozen=True):
    url: str
    project: str
    dataset: str

    def link(self, kind: str, name: str) -> str:
        """Phoenix looks up a trace, span or project by our name for it, so a link is known before it is sent."""
        return f"{self.url}/redirects/{kind}/{quote(name, safe='')}"


def place_of(settings: Settings) -> Place:
    from qalab.runtime.http import web_url  # Every run imports this file, and many need no HTTP client.

    if not (endpoint := settings.get(ENDPOINT)):
        raise ConfigError(f"set {ENDPOINT} to the address of Phoenix, such as http://localhost:6006")
    url = endpoint.rstrip("/").removesuffix("/v1/traces")
    if (parts := web_url(url)) is None or "@" in parts.authority or parts.query_string:
        raise ConfigError(f"{ENDPOINT} must be an address like http://localhost:6006. A key goes in PHOENIX_API_KEY")
    project = settings.get("PHOENIX_PROJECT") or settings.get("PHOENIX_PROJECT_NAME") or PROJECT
    if set(project) & set("/?#"):
        raise ConfigError(f"Phoenix takes no /, ? or # in the name of a project, as in {project!r}")
    return Place(url, project, settings.get("QALAB_PHOENIX_DATASET") or DATASET)
