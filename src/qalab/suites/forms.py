"""The shape of a suite file. Targets and checks are plug-ins, which bring their own."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from qalab.config.forms import ONE_OR_MORE, Filled, Form, Json, Names, Several, Share, Spelled, Text, typed
from qalab.core.codec import as_text
from qalab.core.suite import MAX_CONCURRENCY
from qalab.runtime.context import ANY_HOST

Texts = Annotated[list[Text], ONE_OR_MORE]
Checks = Annotated[list[Any], ONE_OR_MORE]


def _empty() -> list[Any]:
    """Given `list` itself, pydantic reads its signature, for which Python first compiles its tokenizer."""
    return []


def _as_turn(value: Any) -> Any:
    return value if isinstance(value, dict) else {"input": value}


def _for_every_host(value: Any) -> Any:
    return value if isinstance(value, dict) else {ANY_HOST: value}


def _json_as_text(value: Any) -> Any:
    return as_text(typed(value)) if isinstance(value, dict | list) else value


def _content_as_typed(message: Any) -> Any:
    """`content: 1.10` is text, though the rest of a message is JSON."""
    is_text = isinstance(message, dict) and isinstance(message.get("content"), str)
    return {**message, "content": str(message["content"])} if is_text else message


RecordedMessage = Annotated[dict[str, Json], BeforeValidator(_content_as_typed)]


class WantedForm(Form):
    name: Filled = Field(description="The tool.")
    arguments: dict[str, Json] = Field(default_factory=dict)
    words: Filled = Field(description="The request as the user puts it.")


class ScriptForm(Form):
    wants: Annotated[list[WantedForm], ONE_OR_MORE] = Field(
        description="The calls that the user asks for, and agrees to. With none, they stop after their first message."
    )
    identity: Filled | None = Field(None, description="What they say when asked who they are.")
    unidentified: bool = Field(False, description="They cannot sign in, and give up if asked twice.")
    after_no: Texts = Field([], description="What they say to each refusal in turn, before they give up.")
    instead_of_yes: Filled | None = Field(None, description="What they say to the proposal, in place of a yes.")
    then: Texts = Field([], description="Tools that should follow, to which they also agree.")
    reworded: bool = Field(False, description="The simulator puts their messages in its own words.")


class SimulationForm(Form):
    goal: Filled = Field(description="What the user wants, with the details that they know.")
    script: ScriptForm | None = Field(None, description="Play the user with no model. The goal is their first message.")
    persona: Filled | None = Field(None, description="Who they are, and how they write.")
    max_turns: int = Field(6, ge=1, le=100)
    cap_decides: bool = Field(False, description="Fail a check unmet at max_turns. By default it is inconclusive.")


class TurnForm(Form):
    input: Text | None = None
    simulate: SimulationForm | None = Field(None, description="In place of an input: a model plays the user.")
    checks: Checks = Field([], description="Checks on this turn alone.")
    expected: Filled | None = Field(None, description="The right reply here, for the checks that read `expected`.")


class FaultForm(Form):
    kind: Literal["error", "timeout", "empty", "garbled"]
    call: PositiveInt | None = Field(None, description="Which call of the tool fails, from 1. By default, all.")
    after_effect: bool = Field(False, description="Whether the tool runs, though the agent gets the fault.")


class ModelFaultForm(Form):
    kind: Literal["rate_limit", "error", "timeout", "cut_off"]
    call: PositiveInt | None = Field(None, description="Which request fails, from 1. By default, all.")


def _as_fault(value: Any) -> Any:
    return value if isinstance(value, dict) else {"kind": value}


class RecordedCallForm(Form):
    name: Filled
    arguments: dict[str, Json] | None = Field(None, description="If omitted, it answers any other call of the tool.")
    result: Json
    failed: bool = Field(False, description="Whether the call failed, where its result does not show that.")


class ResumeForm(Form):
    messages: list[RecordedMessage] = Field(min_length=1, description="The last is a user message or a tool result.")
    calls: list[RecordedCallForm] = Field([], description="The results that the agent's further calls get.")


class CaseForm(Form):
    # Factories: pydantic deep-copies a plain default, which was a quarter of the time to load a large file.
    id: Filled | None = Field(None, description="By default, made from the input and the context.")
    input: Text | None = Field(None, description="The user's one message.")
    turns: list[Annotated[TurnForm, BeforeValidator(_as_turn)]] | None = Field(None, min_length=1)
    vars: dict[str, Spelled] = Field(default_factory=dict, description="Values for the agent, or its template.")
    context: Texts = Field(default_factory=_empty, description="Documents that the agent is given.")
    expected: Annotated[Text | None, BeforeValidator(_json_as_text)] = None
    alternatives: Texts = Field(default_factory=_empty, description="Other right answers. Any one will do.")
    tags: Texts = Field(default_factory=_empty)
    checks: Checks = Field(default_factory=_empty)
    min_score: Share | None = Field(None, description="The minimum score for this case.")
    expected_intent: Filled | None = Field(None, description="The intent that the agent should declare.")
    required_facts: Texts = Field(default_factory=_empty, description="What the reply must say, in any words.")
    forbidden_claims: Texts = Field(default_factory=_empty, description="What the reply must not say, in any words.")
    expected_doc_ids: Texts | None = Field(None, description="The documents that contain the answer.")
    should_escalate: bool | None = Field(None, description="Whether the agent should hand over to a person.")
    category: Filled | None = None
    origin: Literal["authored", "generated", "regression"] = "authored"
    metadata: dict[str, Json] = Field(default_factory=dict)
    system_note: Filled | None = Field(None, description="Appended to the system prompt for this case.")
    tool_results: dict[str, Json] = Field(
        default_factory=dict, description="Replace mock tools' results for this case, by tool name."
    )
    state: dict[str, Json] = Field(
        default_factory=dict, description="A merge patch on the environment's starting state."
    )
    faults: dict[str, Several[Annotated[FaultForm, BeforeValidator(_as_fault)]]] = Field(
        default_factory=dict, description="Errors to inject, by tool name."
    )
    model_faults: Annotated[list[Annotated[ModelFaultForm, BeforeValidator(_as_fault)]], ONE_OR_MORE] = Field(
        default_factory=_empty, description="Errors to inject into model calls, through a gateway."
    )
    resume_from: ResumeForm | None = Field(None, description="A conversation for the agent to continue.")
    response: Text | None = Field(None, description="A recorded reply.")
    messages: list[RecordedMessage] | None = Field(None, description="A recorded conversation, in any usual format.")
    trace: Filled | None = Field(None, description="The path of a recorded trace.")
    repeat: NonNegativeInt | None = Field(None, description="Which repeat of a recorded case this is, from 0.")


class AgentForm(Form):
    """The keys that every kind of target takes."""

    name: Filled | None = Field(None, description="What reports call it, where there are several.")
    template: Spelled = Field(None, description="What is sent: a text or a chat, with {{input}} and the case's vars.")
    system_prompt: Filled | None = None
    system_prompt_file: Filled | None = None
    traces: Any = Field(None, description="Where the agent's traces go.")
    tools: Any = Field(None, description="Mock tools: a list, or the path of a file that holds one.")


class ToolForm(Form):
    name: Filled
    description: Text = ""
    parameters: dict[str, Json] = {"type": "object", "properties": {}}
    strict: bool | None = None
    result: Json = Field({"status": "ok"}, description="What the tool returns.")
    changes: bool | None = Field(None, description="Whether it has side effects. By default, guessed by name.")


class GateForm(Form):
    min_pass_rate: Share | None = Field(None, description="By default 1, or 0 if the gate has other rules.")
    critical_tags: Texts = Field([], description="Every trial with one of these tags must pass.")
    max_inconclusive: Share = Field(0, description="The share of trials that may be inconclusive.")
    min_score: Share | None = Field(None, description="The minimum mean score over all cases.")
    weights: dict[str, NonNegativeFloat] = Field({}, description="Checks' weights in a score. By default 1.")
    min_check_scores: dict[str, Share] = Field({}, description="The minimum mean score of each named check.")
    min_case_score: Share | None = Field(None, description="The minimum score of a case with no min_score.")
    min_stability: float | None = Field(
        None, gt=0.5, le=1, description="The share of a case's repeats that must agree."
    )
    regressions: Literal["any", "significant"] | None = Field(None, description="Which drops from the baseline fail.")


class VariantsForm(Form):
    """Every prompt is tried on every model, and each pair is tested against the first."""

    prompts: Names = Field([], description="Paths of system prompts.")
    models: Names = []


class PriceForm(Form):
    """US dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat


class SuiteForm(Form):
    name: Filled | None = Field(None, description="By default, the file's name.")
    description: Text | None = None
    target: Any
    environment: Any = Field(None, description="Tools and state, fresh for each trial.")
    variants: VariantsForm | None = None
    judge: Filled | None = Field(None, description="A model, or none. By default, the target's model if it is hosted.")
    simulator: Filled | None = Field(None, description="The model that plays simulated users.")
    judge_exam: bool | None = Field(None, description="Whether the judge must first pass its exam.")
    checks: Checks = Field([], description="Checks that apply to every case.")
    policy: Any = Field(None, description="Rules for every case: a list, or the path of a policy file.")
    cases: Any
    notes: Texts = Field([], description="Shown by validate, and in every report.")
    knowledge_base: Filled | None = Field(None, description="A folder or file of documents with ids.")
    columns: dict[str, Filled] = Field({}, description="The case files' names for fields, as in {input: Question}.")
    gate: GateForm | None = Field(None, description="Without one, every trial must pass.")
    repeat: PositiveInt = Field(1, description="Trials for each case.")
    timeouts_fail: bool = Field(False, description="Count a timeout as a fail, not as inconclusive.")
    concurrency: int | None = Field(None, ge=1, le=MAX_CONCURRENCY, description="Trials at once.")
    max_per_host: Annotated[dict[str, PositiveInt], BeforeValidator(_for_every_host)] = Field(
        {}, description="Calls at once to one host: a number, or a number for each HOST or HOST:PORT."
    )
    timeout: PositiveFloat | None = Field(None, description="Seconds for one call.")
    retries: NonNegativeInt | None = Field(None, description="Retries of a call after a transient error.")
    prices: dict[str, PriceForm] = Field({}, description="Prices by model name, overriding the built-in ones.")
    replay_ignore: Annotated[list[re.Pattern[str]], ONE_OR_MORE] = Field(
        [], description="What may differ from a recorded request: dates, ids, or regular expressions."
    )
