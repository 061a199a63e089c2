"""Lends a suite's knowledge base to the cases that have no context of their own."""

from __future__ import annotations

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Scene
from qalab.core.knowledge import Knowledge
from qalab.core.protocols import Conversation, Reach, Target


class Informed(Struct, frozen=True):
    target: Target
    knowledge: Knowledge

    @property
    def reach(self) -> Reach:
        return self.target.reach

    def converse(self, scene: Scene) -> Conversation:
        return self.target.converse(scene if scene.context else replace(scene, context=self.knowledge.labelled))
