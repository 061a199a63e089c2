"""The words by which a reply tells that something went wrong, or may be telling it."""

from __future__ import annotations

from qalab.language.sentences import phrase_pattern

COURTESY = phrase_pattern(
    r"\b(?:anything|something) else\b|\bany (?:\w+ )?(?:questions|issues|problems|trouble)\b|\bno problem\b",
    r"\b(?:don't|do not) hesitate\b|\bif you (?:need|have)\b|\b(?:what|how) else\b|\bfurther (?:help|assist)",
)
TROUBLE = phrase_pattern(
    r"(?<!any\s)(?<!no\s)(?<!other\s)\b(?:errors?|problem|trouble)\b|\b(?:an|some|technical) issues?\b",
    r"\b(?:fail\w*|unable|unfortunately|declined|rejected|denied|refused|unsuccessful|unavailable|except)\b",
    r"\b(?:insufficient|invalid|ineligible|glitch|outage|snag|timed out|went wrong|(?:try|trying) again)\b",
    r"\b(?:could|would)(?:n't| not)\b|\bdid(?:n't| not) (?:go|work|succeed|complete|take|save|send)",
    r"\b(?:was|were|has)(?:n't| not) (?:been )?(?:\w+[ai]ble|successful|free|sent|made|found|\w+ed)\b(?! (?:it|any))",
    r"\b(?:can't|cannot)\b|\bnot (?:possible|able|allowed|found)\b",
)
"""It tells of trouble, whatever else its sentence says."""
SETBACK = phrase_pattern(
    r"\b(?:issues?|problems|blocked|expired|exceeds?|conflicts?|(?:is|are|was) down|no longer)\b",
    r"\b(?:wasn't|weren't|didn't|hasn't|haven't|isn't|aren't|doesn't|won't)\b",
    r"\b(?:was|were|did|has|have|is|are|does|am|can|will|I'm|it's) not\b",
)
"""It often does, but may as well tell of something that the agent chose not to do."""
HEDGE = phrase_pattern(
    r"n't\b|\b(?:not|no|sorry|apolog\w+|however|but|instead|only|already|needs?|requires?|must|seems?|appears?)\b",
    r"\b(?:looks like|still|except|yet|manually|unless|until|later|too|another|other)\b",
    r"\b(?:full|taken|busy|closed|locked|bounced|limits?|sold out|out of|missing|wrong|incorrect|offline|afraid)\b",
    r"\b(?:please|you (?:can|could|should)|have to) (?:\w+ )?(?:check|contact|call|try|choose|pick|ask)\b",
)
"""It may be an agent's way of saying so."""
