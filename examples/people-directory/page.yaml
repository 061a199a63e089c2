# No traces: the tools and the routing are read from the page's reasoning panel.
name: people-directory
target:
  browser:
    url: ${DIRECTORY_URL}
    ui_introspection:
      reveal_actions:
        - {action: click, selector: .show-reasoning}
      tool_calls: {selector: .tool, name: .name, arguments: .arguments, result: .result, none: .no-tools}
      routing_decisions: .agent
      step_count: .reasoning li
cases: cases.yaml
