"""The vendors that are reached by OpenAI's chat completions, under the names that pydantic-ai gives them."""

from __future__ import annotations

from typing import NamedTuple


class Vendor(NamedTuple):
    """One with no `address` is the user's own server, which may need no key. `keys` are variables, in order."""

    address: str | None
    keys: tuple[str, ...]


VENDORS = {
    "alibaba": Vendor(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", ("ALIBABA_API_KEY", "DASHSCOPE_API_KEY")
    ),
    "cerebras": Vendor("https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",)),
    "cohere": Vendor("https://api.cohere.ai/compatibility/v1", ("CO_API_KEY",)),
    "crusoe": Vendor("https://api.inference.crusoecloud.com/v1", ("CRUSOE_API_KEY",)),
    "deepseek": Vendor("https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "fireworks": Vendor("https://api.fireworks.ai/inference/v1", ("FIREWORKS_API_KEY",)),
    "huggingface": Vendor("https://router.huggingface.co/v1", ("HF_TOKEN",)),
    "litellm": Vendor(None, ("LITELLM_API_KEY",)),
    "meta": Vendor("https://api.meta.ai/v1", ("META_API_KEY",)),
    "mistral": Vendor("https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
    "moonshotai": Vendor("https://api.moonshot.ai/v1", ("MOONSHOTAI_API_KEY",)),
    "nebius": Vendor("https://api.studio.nebius.com/v1", ("NEBIUS_API_KEY",)),
    "openrouter": Vendor("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
    "otari": Vendor("https://api.otari.ai/api/v1", ("OTARI_API_KEY",)),
    "ovhcloud": Vendor("https://oai.endpoints.kepler.ai.cloud.ovh.net/v1", ("OVHCLOUD_API_KEY",)),
    "sambanova": Vendor("https://api.sambanova.ai/v1", ("SAMBANOVA_API_KEY",)),
    "stav": Vendor("https://api.stav.ai/v1", ("STAV_API_KEY",)),
    "together": Vendor("https://api.together.xyz/v1", ("TOGETHER_API_KEY",)),
    "vercel": Vendor("https://ai-gateway.vercel.sh/v1", ("VERCEL_AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN")),
    "vllm": Vendor(None, ("VLLM_API_KEY",)),
    "xai": Vendor("https://api.x.ai/v1", ("XAI_API_KEY",)),
    "zai": Vendor("https://api.z.ai/api/paas/v4", ("ZAI_API_KEY",)),
}
