# Where each convention and framework puts a fact. The first attribute that a span has is read.
# NAME.* also reads an attribute that was flattened into NAME.0.role and so on.

kinds:
  - ai.operationId
  - gen_ai.operation.name
  - openinference.span.kind
  - traceloop.span.kind
  - langsmith.span.kind
  - llm.request.type
  - langfuse.observation.type

roles:
  tool: [execute_tool, tool, ai.toolcall]
  agent: [invoke_agent, agent]
  model:
    - chat
    - generate_content
    - text_completion
    - completion
    - llm
    - generation
    - ai.generatetext.dogenerate
    - ai.streamtext.dostream
    - ai.generateobject.dogenerate
    - ai.streamobject.dostream
  embedding: [embeddings, embedding, ai.embed.doembed, ai.embedmany.doembed]
  retriever: [retrieval, retriever]
  workflow: [invoke_workflow, workflow, ai.generatetext, ai.streamtext, ai.generateobject, ai.streamobject]
  # To create an agent is not to give it work.
  other: [create_agent, chain, task, execute_task, execute_event_loop_cycle, handoff, agent_handoff, guardrail, evaluator, reranker]

# Spans that claim to be tools, by their names: ADK's summary of parallel calls, and OpenAI Agents' handoff.
not_tools: '\(merged( tools)?\)$|^handoff to '
# What a model asks for that is no call: pydantic-ai's way of returning structured output.
not_calls: '^final_result(_\w+)?$'
# What a model asks for to hand over to another agent, whose span then stands for the call.
handoff_calls: '^(transfer|handoff|hand_off|delegate)_'
# Calls that a framework writes into the history by itself: LangGraph's supervisor does, when a worker is done.
made_up_calls: '^transfer_back_to_'
# What frameworks add to a tool's or an agent's name to make a span's.
decorations: '^(execute_tool|tools/call|invoke_agent|running tool:|Tool:) |^agent_run \[|\]$|\.(tool|agent|run|_execute_core)$'
not_nodes: [tools, __start__, __end__]

attributes:
  session: [session.id, gen_ai.conversation.id, langfuse.session.id, traceloop.association.properties.session_id]
  tool: [gen_ai.tool.name, tool.name, ai.toolCall.name]
  call_id: [gen_ai.tool.call.id, tool.id, tool_call.id, ai.toolCall.id]
  arguments:
    - gen_ai.tool.call.arguments.*
    - gen_ai.tool.parameters
    - gen_ai.tool.arguments
    - gcp.vertex.agent.tool_call_args
    - tool_arguments
    - ai.toolCall.args
    - ai.toolCall.input
    - input.value
    - traceloop.entity.input
    - langfuse.observation.input
  result:
    - gen_ai.tool.call.result.*
    - gen_ai.tool.output
    - gcp.vertex.agent.tool_response
    - tool_response
    - ai.toolCall.result
    - ai.toolCall.output
    - output.value
    - traceloop.entity.output
    - langfuse.observation.output
  agent: [gen_ai.agent.name, agent.name, agent_name, graph.node.id]
  node: [traceloop.association.properties.langgraph_node, langfuse.observation.metadata.langgraph_node]
  giver: [graph.node.parent_id]
  reason: [gen_ai.routing.reason, langfuse.observation.metadata.reason]
  model:
    - gen_ai.response.model
    - llm.model_name
    - ai.response.model
    - gen_ai.request.model
    - ai.model.id
    - embedding.model_name
    - langfuse.observation.model.name
  finish: [gen_ai.response.finish_reasons, gen_ai.completion.0.finish_reason, llm.finish_reason, ai.response.finishReason]
  cost: [gen_ai.usage.total_cost_usd, llm.cost.total, gen_ai.usage.cost, gen_ai.usage.total_cost, operation.cost]
  input_cost: [gen_ai.usage.input_cost_usd, llm.cost.prompt]
  output_cost: [gen_ai.usage.output_cost_usd, llm.cost.completion]
  instructions: [gen_ai.system_instructions]
  documents: [retrieval.documents.*, gen_ai.retrieval.documents]
  input:
    - langfuse.trace.input
    - gen_ai.input.messages
    - llm.input_messages.*
    - gen_ai.prompt.*
    - ai.prompt.messages
    - ai.prompt
    - gcp.vertex.agent.llm_request
    - input.value
    - traceloop.entity.input
    - langfuse.observation.input
  output:
    - langfuse.trace.output
    - gen_ai.output.messages
    - llm.output_messages.*
    - gen_ai.completion.*
    - ai.response.toolCalls
    - ai.response.text
    - ai.response.object
    - gcp.vertex.agent.llm_response
    - final_result
    - output.value
    - traceloop.entity.output
    - langfuse.observation.output
    - langfuse.observation.tool_calls

# A span may hold several of these schemes for one call, as in Phoenix. Only the first that gives a total is read.
usage:
  - input: [gen_ai.usage.input_tokens, gen_ai.usage.prompt_tokens]
    output: [gen_ai.usage.output_tokens, gen_ai.usage.completion_tokens]
    total: [gen_ai.usage.total_tokens, llm.usage.total_tokens]
    cache_read:
      - gen_ai.usage.cache_read.input_tokens
      - gen_ai.usage.cache_read_input_tokens
      - gen_ai.usage.details.cache_read_tokens
    cache_write:
      - gen_ai.usage.cache_write.input_tokens
      - gen_ai.usage.cache_creation.input_tokens
      - gen_ai.usage.cache_creation_input_tokens
      - gen_ai.usage.cache_write_input_tokens
  - input: [llm.token_count.prompt]
    output: [llm.token_count.completion]
    total: [llm.token_count.total]
    cache_read: [llm.token_count.prompt_details.cache_read]
    cache_write: [llm.token_count.prompt_details.cache_write]
  - input: [ai.usage.inputTokens, ai.usage.promptTokens, ai.usage.tokens]
    output: [ai.usage.outputTokens, ai.usage.completionTokens]
    total: [ai.usage.totalTokens]
    cache_read: [ai.usage.cachedInputTokens]
    cache_write: []

# What stands in the place of content that is hidden, and what ends one that was cut short.
hidden: '(?i)[\W_]*(redacted|masked|not serializable|truncated due to size exceeding limit)[\W_]*'
shortened: '(?i)[\[(<][^\[(<]*\btruncated\b[^\[(<]*[\])>]\W*$|(\.\.\.|…)\s*truncated\W*$'
# The lengths that a value is cut to: Tempo's default of 2,048 bytes, and the usual settings of an exporter's limit.
length_limits: [1024, 2048, 4095, 4096, 8192, 16384, 32768, 65536]

# The keys under which what wraps a message has it. The first that holds any is read.
bodies: [
  messages, new_message, message, choices, candidates, generations, parts, contents, content, message_content, text,
  answer, final_output, output, outputs, raw, response, result, prompt, task, query, question, input, inputs, args,
  kwargs, data,
]
call_keys: [function_call, functionCall, function_response, functionResponse]
