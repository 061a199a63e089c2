# The agent sends its spans to Phoenix, and qalab fetches them.
name: people-directory
target:
  browser:
    url: ${DIRECTORY_URL}
  traces:
    phoenix:
      url: ${DIRECTORY_PHOENIX}
      project: people-directory
    quiet: 3
cases: cases.yaml
