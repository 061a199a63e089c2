# The functions that `qalab testgen eval` writes tests for. Each bug is a fault that the tests must catch unseen.

- name: rectangle_perimeter
  tags: [trivial]
  code: |
    def rectangle_perimeter(width: float, height: float) -> float:
        return 2 * (width + height)
  bugs:
    - {old: '2 * (width + height)', new: '2 * width + height'}

- name: is_weekend
  tags: [trivial]
  code: |
    def is_weekend(day: str) -> bool:
        return day.lower() in ("saturday", "sunday")
  bugs:
    - {old: 'day.lower()', new: 'day'}

- name: clamp
  tags: [trivial]
  code: |
    def clamp(value: int, low: int, high: int) -> int:
        """Keep a value within its limits.

        >>> clamp(15, 0, 10)
        10
        """
        return max(low, min(value, high))
  bugs:
    - {old: 'max(low, min(value, high))', new: 'min(abs(value), high)'}

- name: initials
  tags: [trivial]
  code: |
    def initials(name):
        return "".join(part[0].upper() for part in name.split())
  bugs:
    - {old: 'name.split()', new: 'name.split()[:2]'}

- name: last_or_none
  tags: [trivial]
  code: |
    def last_or_none(items):
        return items[-1] if items else None
  bugs:
    - {old: 'if items else', new: 'if any(items) else'}

- name: percent_of
  tags: [trivial]
  code: |
    def percent_of(part: float, whole: float) -> float:
        if whole == 0:
            raise ValueError("the whole is zero")
        return 100 * part / whole
  bugs:
    - {old: 'whole == 0', new: 'whole <= 0'}

- name: pluralise
  tags: [trivial]
  code: |
    def pluralise(noun: str, count: int) -> str:
        return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
  bugs:
    - {old: 'count == 1', new: 'count in (0, 1)'}

- name: pages_needed
  tags: [trivial]
  code: |
    def pages_needed(rows: int, per_page: int = 20) -> int:
        return -(-rows // per_page)
  bugs:
    - {old: '-(-rows // per_page)', new: 'rows // per_page + 1'}

- name: is_leap_year
  tags: [easy]
  min_tests: 4
  code: |
    def is_leap_year(year: int) -> bool:
        return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
  bugs:
    - {old: ' or year % 400 == 0', new: ''}
    - {old: 'year % 400', new: 'year % 200'}

- name: postage
  tags: [easy]
  min_tests: 4
  code: |
    def postage(grams: int, express: bool = False) -> int:
        if grams <= 0:
            raise ValueError("a parcel must weigh something")
        cents = 150 if grams <= 100 else 320 if grams <= 750 else 690
        return cents * 2 if express else cents
  bugs:
    - {old: 'grams <= 750', new: 'grams <= 700'}

- name: shorten
  tags: [easy]
  min_tests: 4
  code: |
    def shorten(text: str, width: int = 10) -> str:
        if len(text) <= width:
            return text
        return text[: width - 1].rstrip() + "~"
  bugs:
    - {old: '.rstrip()', new: '.strip()'}

- name: chunks
  tags: [easy]
  min_tests: 4
  code: |
    def chunks(items: list, size: int) -> list:
        if size < 1:
            raise ValueError("size must be positive")
        return [items[start : start + size] for start in range(0, len(items), size)]
  bugs:
    - {old: 'len(items), size', new: 'len(items) - size + 1, size'}

- name: running_balance
  tags: [easy]
  min_tests: 4
  code: |
    def running_balance(amounts):
        balance = 0
        for amount in amounts:
            balance += amount
            yield balance
  bugs:
    - {old: 'balance += amount', new: 'balance = max(balance + amount, 0)'}

- name: second_largest
  tags: [easy]
  min_tests: 4
  code: |
    def second_largest(numbers):
        distinct = sorted(set(numbers))
        return distinct[-2] if len(distinct) > 1 else None
  bugs:
    - {old: 'sorted(set(numbers))', new: 'sorted(set(numbers), key=abs)'}

- name: ordinal
  tags: [easy]
  min_tests: 4
  code: |
    def ordinal(number: int) -> str:
        """The number as a place in a row.

        ordinal(1) -> '1st'
        ordinal(12) -> '12th'
        """
        if 11 <= number % 100 <= 13:
            return f"{number}th"
        return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
  bugs:
    - {old: 'number % 100', new: 'number'}

- name: mask_card
  tags: [easy]
  min_tests: 4
  code: |
    def mask_card(digits: str) -> str:
        digits = digits.replace(" ", "")
        if len(digits) <= 4:
            return digits
        return "*" * (len(digits) - 4) + digits[-4:]
  bugs:
    - {old: '.replace(" ", "")', new: '.strip()'}

- name: invert
  tags: [easy]
  min_tests: 4
  code: |
    def invert(mapping: dict[str, int]) -> dict[int, list[str]]:
        inverted = {}
        for key, value in mapping.items():
            inverted.setdefault(value, []).append(key)
        return inverted
  bugs:
    - {old: 'inverted.setdefault(value, []).append(key)', new: 'inverted[value] = [key]'}

- name: drop_negatives
  tags: [easy]
  min_tests: 4
  code: |
    def drop_negatives(readings: list[int]) -> None:
        readings[:] = [reading for reading in readings if reading >= 0]
  bugs:
    - {old: '[reading for reading in readings if reading >= 0]', new: '[max(reading, 0) for reading in readings]'}

- name: slugify
  tags: [medium]
  min_tests: 4
  code: |
    import re


    def slugify(title: str) -> str:
        return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
  bugs:
    - {old: ']+', new: ']'}
    - {old: '.strip("-")', new: '.rstrip("-")'}

- name: run_lengths
  tags: [medium]
  min_tests: 4
  code: |
    def run_lengths(text: str) -> list[tuple[str, int]]:
        runs = []
        for letter in text:
            if runs and runs[-1][0] == letter:
                runs[-1] = (letter, runs[-1][1] + 1)
            else:
                runs.append((letter, 1))
        return runs
  bugs:
    - {old: 'runs[-1][1] + 1', new: '2'}

- name: clock_time
  tags: [medium]
  min_tests: 4
  code: |
    def clock_time(seconds: int) -> str:
        minutes, seconds = divmod(seconds, 60)
        hours, minutes = divmod(minutes, 60)
        if hours:
            return f"{hours}:{minutes:02}:{seconds:02}"
        return f"{minutes}:{seconds:02}"
  bugs:
    - {old: '{minutes:02}', new: '{minutes}'}

- name: basket_total
  tags: [medium]
  min_tests: 4
  code: |
    def basket_total(lines):
        total = sum(line["price"] * line.get("quantity", 1) for line in lines)
        return round(total * 0.9 if total >= 100 else total, 2)
  bugs:
    - {old: 'total * 0.9', new: 'total - 10'}

- name: moving_average
  tags: [medium]
  min_tests: 4
  code: |
    def moving_average(values: list[float], window: int) -> list[float]:
        if not 1 <= window <= len(values):
            return []
        return [sum(values[at : at + window]) / window for at in range(len(values) - window + 1)]
  bugs:
    - {old: 'values[at : at + window]', new: 'values[: at + window]'}

- name: first_not_below
  tags: [medium]
  min_tests: 4
  code: |
    def first_not_below(ordered: list[int], target: int) -> int:
        low, high = 0, len(ordered)
        while low < high:
            middle = (low + high) // 2
            if ordered[middle] < target:
                low = middle + 1
            else:
                high = middle
        return low
  bugs:
    - {old: 'high = middle', new: 'high = middle - 1'}

- name: passes_luhn
  tags: [medium]
  min_tests: 4
  code: |
    def passes_luhn(digits: str) -> bool:
        if not digits.isdecimal():
            return False
        total = 0
        for place, digit in enumerate(map(int, reversed(digits))):
            doubled = digit * 2 if place % 2 else digit
            total += doubled - 9 if doubled > 9 else doubled
        return total % 10 == 0
  bugs:
    - {old: 'total % 10', new: 'total % 5'}

- name: next_working_day
  tags: [medium]
  min_tests: 4
  code: |
    from datetime import date, timedelta


    def next_working_day(day: date) -> date:
        day += timedelta(days=1)
        while day.weekday() >= 5:
            day += timedelta(days=1)
        return day
  bugs:
    - {old: 'while day', new: 'if day'}

- name: merge_bookings
  tags: [tricky]
  min_tests: 5
  code: |
    def merge_bookings(intervals: list[tuple[int, int]]) -> list[tuple[int, int]]:
        merged = []
        for start, end in sorted(intervals):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            else:
                merged.append((start, end))
        return merged
  bugs:
    - {old: 'max(end, merged[-1][1])', new: 'end'}

- name: compare_versions
  tags: [tricky]
  min_tests: 5
  code: |
    def compare_versions(first: str, second: str) -> int:
        left, right = ([int(part) for part in version.split(".")] for version in (first, second))
        width = max(len(left), len(right))
        left += [0] * (width - len(left))
        right += [0] * (width - len(right))
        return (left > right) - (left < right)
  bugs:
    - {old: 'int(part)', new: 'int(part[0])'}

- name: split_bill
  tags: [tricky]
  min_tests: 5
  code: |
    def split_bill(cents: int, people: int) -> list[int]:
        if people < 1:
            raise ValueError("nobody to pay")
        share, left_over = divmod(cents, people)
        return [share + (person < left_over) for person in range(people)]
  bugs:
    - {old: '(person < left_over)', new: 'left_over * (person == 0)'}

- name: split_quoted
  tags: [tricky]
  min_tests: 5
  code: |
    def split_quoted(line: str) -> list[str]:
        fields, quoted = [""], False
        for letter in line:
            if letter == '"':
                quoted = not quoted
            elif letter == "," and not quoted:
                fields.append("")
            else:
                fields[-1] += letter
        if quoted:
            raise ValueError("a quote is not closed")
        return fields
  bugs:
    - {old: 'return fields', new: 'return [field for field in fields if field]'}

- name: resolve_path
  tags: [tricky]
  min_tests: 5
  code: |
    def resolve_path(path: str) -> str:
        kept = []
        for part in path.split("/"):
            if part == "..":
                kept = kept[:-1]
            elif part not in ("", "."):
                kept.append(part)
        return "/" + "/".join(kept)
  bugs:
    - {old: 'kept = kept[:-1]', new: 'kept = []'}

- name: live_neighbours
  tags: [tricky]
  min_tests: 5
  code: |
    def live_neighbours(grid: list[list[int]], row: int, column: int) -> int:
        count = 0
        for r in range(max(row - 1, 0), min(row + 2, len(grid))):
            for c in range(max(column - 1, 0), min(column + 2, len(grid[r]))):
                if (r, c) != (row, column) and grid[r][c]:
                    count += 1
        return count
  bugs:
    - {old: '(r, c) != (row, column)', new: 'r != row and c != column'}

- name: parse_duration
  tags: [tricky]
  min_tests: 5
  code: |
    import re

    UNITS = {"h": 3600, "m": 60, "s": 1}


    def parse_duration(text: str) -> int:
        if not re.fullmatch(r"(\d+[hms])+", text):
            raise ValueError(f"not a duration: {text!r}")
        return sum(int(amount) * UNITS[unit] for amount, unit in re.findall(r"(\d+)([hms])", text))
  bugs:
    - {old: 'return sum(', new: 'return max('}

- name: next_light
  tags: [tricky]
  min_tests: 5
  code: |
    from enum import Enum


    class Light(Enum):
        RED = 1
        AMBER = 2
        GREEN = 3


    def next_light(light: Light, seconds_shown: int, cars_waiting: bool) -> Light:
        if light is Light.GREEN:
            return Light.AMBER if seconds_shown >= 45 and cars_waiting else light
        if light is Light.AMBER:
            return Light.RED if seconds_shown >= 3 else light
        return Light.GREEN if seconds_shown >= 30 else light
  bugs:
    - {old: 'seconds_shown >= 3 else', new: 'seconds_shown >= 3 and cars_waiting else'}
