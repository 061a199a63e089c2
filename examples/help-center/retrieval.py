"""The help center's retriever and prompt builder."""

import re
import sqlite3
from contextlib import closing

TOP = 2
COMMON = set(
    """a about after all am an and any are at be by can could do does for from get have how i if in is it its long many
    me much my of on or our please should so that the there this to us was we what when where which who will with you
    your""".split()
)
ANSWER_SCHEMA = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "citations": {"type": "array", "items": {"type": "string"}},
        "intent": {"type": "string"},
        "escalate": {"type": "boolean"},
    },
    "required": ["text", "citations", "intent", "escalate"],
    "additionalProperties": False,
}


def keywords(text):
    return [word for word in re.findall(r"\w\w+", text.lower()) if word not in COMMON]


def search(question, articles):
    """The best articles by BM25, which SQLite's full-text index ranks by. `articles` are (id, text) pairs."""
    query = " OR ".join(f'"{word}"' for word in keywords(question))
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE articles USING fts5(id UNINDEXED, text, tokenize=porter)")
        index.executemany("INSERT INTO articles VALUES (?, ?)", articles)
        ranked = "SELECT id, text FROM articles(?) ORDER BY bm25(articles) LIMIT ?"
        return index.execute(ranked, (query, TOP)).fetchall() if query else []


async def build_prompt(question, context):
    """`context` is the suite's knowledge base, each as "[id] text". Async, so that trials keep their order."""
    found = search(question, [document[1:].split("] ", 1) for document in context])
    quoted = [f'<article id="{name}">\n{text}\n</article>' for name, text in found]
    return {
        "retrieved": [{"id": name, "text": text} for name, text in found],
        "prompt": "\n\n".join([*quoted, f"Question: {question}"]),
        "schema": ANSWER_SCHEMA,
    }
