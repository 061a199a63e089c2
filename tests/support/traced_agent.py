"""A pydantic-ai agent under the real OpenTelemetry SDK. Its model asks for two tools at once, and then answers."""

import os
import sys

from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider(resource=Resource({"openinference.project.name": os.environ.get("PROJECT", "default")}))
if os.environ["SPANS_TO"].endswith("/v1/traces"):
    exporter = OTLPSpanExporter(os.environ["SPANS_TO"], compression=Compression(os.environ.get("PACKING", "none")))
else:
    from opentelemetry.exporter.otlp.proto.grpc import trace_exporter

    exporter = trace_exporter.OTLPSpanExporter(os.environ["SPANS_TO"])
provider.add_span_processor(BatchSpanProcessor(exporter))


async def reply(text):
    from pydantic_ai import Agent, ModelResponse, RequestUsage, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.models.instrumented import InstrumentationSettings

    def model(messages, info):
        calls = [ToolCallPart("stock", {"item": text}), ToolCallPart("price", {"item": text})]
        parts = calls if len(messages) == 1 else [TextPart("In stock.")]
        return ModelResponse(parts, usage=RequestUsage(input_tokens=100, cache_read_tokens=80, output_tokens=10))

    def stock(item: str) -> int:
        return 3

    def price(item: str) -> float:
        return 9.5

    agent = Agent(FunctionModel(model, model_name="gpt-4o-mini"), name="shop", tools=[stock, price])
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    result = await agent.run(text)
    provider.force_flush()
    return result.output


def in_session(text, session_id):
    """Starts a trace of its own, which only the session id ties to the trial."""
    from opentelemetry.context import Context

    return _call_tool(text, Context(), {"session.id": os.environ.get("SESSION", session_id)})


def _call_tool(name, context, attributes):
    tracer = provider.get_tracer("agent")
    with tracer.start_as_current_span("desk", context, attributes={"gen_ai.agent.name": "desk", **attributes}):
        tracer.start_span(name, attributes={"gen_ai.tool.name": name}).end()
    provider.force_flush()
    return "Done"


if __name__ == "__main__":
    print(_call_tool(sys.stdin.read(), extract({"traceparent": os.environ["TRACEPARENT"]}), {}))
