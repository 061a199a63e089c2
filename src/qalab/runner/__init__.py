"""Plays cases against a target and grades the transcripts. It knows only protocols."""
