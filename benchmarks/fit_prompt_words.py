"""Fits the words that tell a chat's prompt from a task's: python benchmarks/fit_prompt_words.py

It is naive Bayes on the English prompts of benchmarks/prompts, where tasks.txt names those that nobody talks to.
"""

import math
from collections import Counter
from pathlib import Path

import yaml

from qalab.labs.prompt.probes import traits
from qalab.language.identify import is_english

FOLDER = Path(__file__).parent / "prompts"
LEAST_PROMPTS, SMOOTHING = 4, 0.5


def fit(prompts: dict[str, str]) -> dict[str, float]:
    chats, tasks = Counter[str](), Counter[str]()
    for name, text in prompts.items():
        (tasks if name in TASKS else chats).update(traits.stems_of(text))
    known = sorted(word for word, count in (chats + tasks).items() if count >= LEAST_PROMPTS)
    scale = sum(tasks[word] + SMOOTHING for word in known) / sum(chats[word] + SMOOTHING for word in known)
    return {word: round(math.log(scale * (chats[word] + SMOOTHING) / (tasks[word] + SMOOTHING)), 1) for word in known}


TASKS = (FOLDER / "tasks.txt").read_text().split()
prompts = {file.stem: text for file in FOLDER.glob("*.md") if is_english(text := file.read_text())}
left_out = {
    name: traits.leaning(text, fit({other: each for other, each in prompts.items() if other != name}))
    for name, text in prompts.items()
}
for kind, is_task in (("chats", False), ("tasks", True)):
    own = [score for name, score in left_out.items() if (name in TASKS) == is_task]
    print(f"Of {len(own)} {kind}, each left out of the fit, {sum(each >= traits.CLEAR for each in own)} read as chats.")
head = "# Written by benchmarks/fit_prompt_words.py. A stem above 0 speaks for a chat, and one below it for a task.\n"
weights = yaml.safe_dump(fit(prompts), default_flow_style=True, width=110, allow_unicode=True)
Path(traits.__file__).with_name("prompt_words.yaml").write_text(head + weights)
