"""Real tools, which leave a mark when they run."""

PROMPT = "You are the assistant of a bike shop."
SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
NAMES = ("get_order", "refund", "notify")


def run(name):
    with open("ran.txt", "a") as file:  # noqa: PTH123
        file.write(f"{name}\n")
    return f"real {name}"
