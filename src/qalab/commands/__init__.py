"""The work of the commands that serve every lab, such as `regrade`, `explain` and `doctor`."""
