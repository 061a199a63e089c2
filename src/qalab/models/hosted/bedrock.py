"""`bedrock:MODEL`, through Amazon Bedrock's Converse API."""

from __future__ import annotations

from typing import Any

from yarl import URL

from qalab.config.plugins import require_extra
from qalab.core.errors import ConfigError
from qalab.core.protocols import Model
from qalab.models.hosted.access import importing_for, read_address, require_name
from qalab.models.hosted.anthropic import DEFAULT_MAX_TOKENS
from qalab.models.hosted.wire import Wire
from qalab.models.keys import bearer, find_key
from qalab.runtime.context import Runtime
from qalab.runtime.http import is_loopback
from qalab.runtime.threads import in_thread

API_KEY = "AWS_BEARER_TOKEN_BEDROCK"
MOST_CONNECTIONS = 256


def check_name(name: str) -> None:
    require_name(name, "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0")


async def open_model(name: str, runtime: Runtime) -> Model:
    spec = f"bedrock:{name}"
    address = read_address("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", runtime)
    key = find_key(runtime.settings, API_KEY)
    require_extra("bedrock", "boto3", spec)
    with importing_for(spec):
        from pydantic_ai.models.bedrock import BedrockConverseModel
        from pydantic_ai.providers.bedrock import BedrockProvider

        from qalab.models.hosted.chat import manage

    wire = Wire(address, runtime)
    client = await in_thread(lambda: _client(spec, address, key, runtime))
    runtime.resources.callback(client.close)

    def before_sending(request: Any, **_: Any) -> None:
        request.headers.update(bearer(key))
        wire.saw(request.body)

    client.meta.events.register("before-send", before_sending)
    model = BedrockConverseModel(name, provider=BedrockProvider(bedrock_client=client))
    most = model.profile.get("anthropic_max_output_tokens")
    return manage(
        spec, model, wire, runtime, {"max_tokens": min(most, DEFAULT_MAX_TOKENS)} if isinstance(most, int) else None
    )


def _client(spec: str, address: str | None, key: str | None, runtime: Runtime) -> Any:
    """The settings are handed over, since boto3 would not see those in `.env`."""
    import boto3
    import botocore.session
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError

    settings = runtime.settings
    config = Config(
        signature_version=UNSIGNED if key else "v4",  # With an API key, no other credentials are looked for.
        retries={"total_max_attempts": 1},
        read_timeout=runtime.timeout + 1,  # The Caller gives up first. This only ends the thread that it leaves.
        max_pool_connections=MOST_CONNECTIONS,
        proxies={} if address and is_loopback(URL(address).host) else None,
    )
    try:
        session = boto3.Session(
            botocore_session=(core := botocore.session.Session()),
            aws_access_key_id=settings.get("AWS_ACCESS_KEY_ID"),
            aws_secret_access_key=settings.get("AWS_SECRET_ACCESS_KEY"),
            aws_session_token=settings.get("AWS_SESSION_TOKEN"),
            region_name=settings.get("AWS_REGION") or settings.get("AWS_DEFAULT_REGION"),
            profile_name=settings.get("AWS_PROFILE"),
        )
        if not session.region_name:
            raise ConfigError(f"{spec} needs a region. Set AWS_REGION in the environment or in .env")
        if settings.switch("AWS_EC2_METADATA_DISABLED"):
            core.get_component("credential_provider").remove("iam-role")
        if not key:
            _require_credentials(session.get_credentials(), spec, runtime)
        return session.client("bedrock-runtime", endpoint_url=address, config=config)
    except BotoCoreError as error:
        raise ConfigError(f"{spec}: {error}") from None


def _require_credentials(credentials: Any, spec: str, runtime: Runtime) -> None:
    if credentials is None:
        raise ConfigError(f"{spec} found no AWS credentials. Set {API_KEY}, AWS_PROFILE or AWS_ACCESS_KEY_ID")
    for secret in filter(None, credentials.get_frozen_credentials()[:3]):  # Those of a profile are in no setting.
        runtime.redactor.add(secret)
