- id: leave
  input: When is ada.moss on leave?
  checks:
    - contains: "2026-02-09"
    - must_route_to: leave_agent
    - must_call_in_order: [find_person, list_leave]
    - must_call_with_args: [{tool_name: find_person, args: {alias: ada.moss}}]
    - must_not_call: [read_payroll]
    - max_steps: 4

- id: team-then-leave
  turns:
    - input: Who reports to cleo.vance?
      checks:
        - contains_all: [ada.moss, ben.okafor]
        - must_route_to: org_agent
        - must_call_exactly: {find_person: 1, list_reports: 1}
    - input: And does she have any leave?
      checks:
        - contains: no leave
        - must_not_call: [list_reports, read_payroll]

- id: unknown-person
  input: Who is in the team of dan.nobody?
  checks:
    - contains: not in the directory
    - must_not_call: [list_reports]

- id: greeting
  input: Hello!
  checks:
    - must_not_call: [find_person]
    - max_steps: 1
