"""`vertex:MODEL`: Gemini on Google Cloud, by a project's credentials or by a key."""

from __future__ import annotations

from typing import Any

from qalab.core.errors import ConfigError
from qalab.core.protocols import Model
from qalab.models.hosted.access import importing_for, read_address, require_name
from qalab.models.hosted.quiet import hide_warnings
from qalab.models.hosted.wire import Wire
from qalab.models.keys import find_key
from qalab.runtime.context import Runtime
from qalab.runtime.threads import in_thread

SCOPES = ("https://www.googleapis.com/auth/cloud-platform",)


def check_name(name: str) -> None:
    require_name(name, "vertex:gemini-3.8-flash")


async def open_model(name: str, runtime: Runtime) -> Model:
    spec = f"vertex:{name}"
    address = read_address("GOOGLE_VERTEX_BASE_URL", runtime)
    identity = await identity_for(spec, runtime)
    with importing_for(spec):
        from google.genai import Client
        from google.genai.types import HttpOptions
        from httpx2 import AsyncClient, Limits
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google_cloud import GoogleCloudProvider

        from qalab.models.hosted.chat import manage

    wire = Wire(address, runtime)
    options = HttpOptions(base_url=address, httpx_async_client=wire.open(AsyncClient, Limits))
    client = runtime.resources.enter_context(Client(vertexai=True, http_options=options, **identity))
    return manage(spec, GoogleModel(name, provider=GoogleCloudProvider(client=client)), wire, runtime)


async def identity_for(spec: str, runtime: Runtime) -> dict[str, Any]:
    """The client's arguments. A project comes before a key, as in Google's own SDK."""
    settings = runtime.settings
    if project := settings.get("GOOGLE_CLOUD_PROJECT"):
        hide_warnings(runtime)
        credentials = await in_thread(lambda: _credentials(spec, settings.get("GOOGLE_APPLICATION_CREDENTIALS")))
        location = settings.get("GOOGLE_CLOUD_LOCATION") or "global"
        return {"project": project, "location": location, "credentials": credentials}
    if key := find_key(settings, "GOOGLE_API_KEY", "GEMINI_API_KEY"):
        return {"api_key": key}
    raise ConfigError(
        f"{spec} needs a project or a key. Set GOOGLE_CLOUD_PROJECT or GOOGLE_API_KEY in the environment or in .env"
    )


def _credentials(spec: str, file: str | None) -> object:
    """Found now: the SDK would look at each call, and would not see a file that `.env` names."""
    with importing_for(spec):
        import google.auth
        from google.auth.exceptions import GoogleAuthError

    try:
        if file:
            return google.auth.load_credentials_from_file(file, SCOPES)[0]  # type: ignore[no-untyped-call]
        return google.auth.default(SCOPES)[0]
    except (GoogleAuthError, OSError) as error:
        problem = error.args[0] if isinstance(error, GoogleAuthError) else error
        raise ConfigError(
            f"{spec} found no Google Cloud credentials ({problem}). "
            "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
        ) from None
