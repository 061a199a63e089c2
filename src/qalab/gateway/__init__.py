"""Stands between an unchanged agent and its model: it sees the calls, answers tools and plants faults.

`server` takes a request, `routing` finds its turn, `session` plays it, and `upstream` forwards it. `apis` has what
differs between vendors. `target` puts an agent behind all that.
"""
