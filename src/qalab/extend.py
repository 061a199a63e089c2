"""The names that a third party writes a check or a target with. They are kept in every release."""

from qalab.checks.base import BaseCheck
from qalab.core.errors import Cause
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.environments.handle import ToolError
from qalab.targets.simple import SimpleTarget

__all__ = ["PRESENT", "BaseCheck", "Cause", "Evidence", "Finding", "Outcome", "SimpleTarget", "Subject", "ToolError"]
