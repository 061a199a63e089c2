"""Models' answers, kept in files by `--record` and used again by `--replay`.

`folder` gives each trial its `recording`, which answers requests. `matching` says when two requests are the same,
`masks` keeps secrets out, `responses` and `streams` hold raw HTTP answers, and `files` is the format.
"""
