# What a parameter's name, or a part of it, suggests that it holds.
names:
  int: >-
    n m k i j x y z a b c p q num number count size length width height index idx start end stop step limit base year
    month day age depth total amount qty quantity low high lo hi target shift offset seconds minutes hours cents level
  float: price rate ratio weight temperature celsius fahrenheit radius threshold percent factor score discount
  str: >-
    s t text txt string str word sentence name line message msg path url email prefix suffix pattern key date title
    char ch letter sep separator code phrase expression brackets password label substring filename kind status
  bool: flag is has should strict reverse enabled verbose
  list[int]: l lst arr array nums numbers values items xs list seq sequence data elements scores integers ints
  list[str]: words strings names lines tokens texts labels keys tags operator operators ops
  list[list[int]]: grid matrix rows table board intervals pairs
  tuple[int, int]: interval point pair span
  dict[str, int]: d dict mapping counts config options record

# Texts that go with a parameter's name, where the code itself may hold none.
texts:
  op ops operator operators expression formula: ["+", "-", "*", "//"]
  roman numeral: [I, V, X, IV, XL, MCM]
  binary bits: ["0", "1"]

words: [apple, cat, hello, world, banana, level, test, sun, orange, tree, a, is, the, I, go, python, queue, sky, zebra, noon]

# Texts in shapes that code often parses.
samples:
  - ann@example.com
  - https://example.com/a?b=1
  - "2024-02-29"
  - 03-11-2000
  - "12:30"
  - 1.2.3
  - 192.168.0.1
  - docs/notes.txt
  - key=value
  - snake_case_name
  - camelCaseName
  - Hello, World!
  - "  padded  "
  - "one\ntwo"
  - Is it? I think so. Yes!
  - abc123
  - Passw0rd!
  - 1h30m
  - café
  - AEIOU xyz
  - abcdefghijklmnopqrstuvwxyz
