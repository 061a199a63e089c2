# The agent sends its spans straight to qalab.
name: people-directory
target:
  browser:
    url: ${DIRECTORY_URL}
  traces:
    receiver: {port: 4318}
    quiet: 1   # this agent flushes its spans before it answers
cases: cases.yaml
