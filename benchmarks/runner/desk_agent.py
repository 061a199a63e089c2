"""An agent that answers at once as real ones do: with tool calls and Markdown. One reply in five has a wrong amount."""

import json
import re


def reply(text, system_prompt=None):
    number = int(found[0]) if (found := re.search(r"\d+", text)) else 0
    order, total = f"W{number:06}", 20 + number % 900 + 0.49
    items = [{"sku": f"S{number + n}", "name": f"Part {n}", "quantity": n} for n in range(1, 5)]
    record = {"order": order, "status": "pending", "total": total, "items": items}
    calls = [
        {"name": "get_order", "arguments": {"order": order}, "result": json.dumps(record)},
        {"name": "cancel_order", "arguments": {"order": order}, "result": json.dumps(record | {"status": "cancelled"})},
    ]
    rows = "".join(f"| {item['name']} | {item['sku']} | {item['quantity']} |\n" for item in items)
    answer = (
        f"I've cancelled order **{order}** for you.\n\n| Item | Code | Quantity |\n|---|---|---|\n{rows}\n"
        f"The refund of **${total * (1 if number % 5 else 1.2):,.2f}** goes back to your original payment method. "
        "Is there anything else I can help you with today?"
    )
    return {"text": answer, "tool_calls": calls}
