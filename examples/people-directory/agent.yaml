# The same agent as a manifest. Start server.py; a model reads the panel, so give `qalab run` a --judge.
apiVersion: agentevaluator/v1
name: people-directory-manifest
access:
  url: http://127.0.0.1:8765
observability:
  ui_introspection:
    description: >
      Under each reply, a numbered list gives the agents that were given work and the tools that were called.
      An agent is a bare name. A tool is a name, then its JSON arguments, then its JSON result.
    reveal_actions:
      - {action: click, selector: .show-reasoning}
    exposes: [tool_calls, routing_decisions]
tools_catalog: [find_person, list_leave, list_reports, read_payroll]
agents_catalog: [front_desk, leave_agent, org_agent, payroll_agent]
cases:
  - id: leave
    input: When is ada.moss on leave?
    assertions:
      final_response_contains: "2026-02-09"
      must_call: [find_person, list_leave]
      must_not_call: [read_payroll]
      must_route_to: leave_agent
