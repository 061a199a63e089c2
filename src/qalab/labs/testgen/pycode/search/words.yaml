# What a parameter's name, or a part of it, suggests that it holds.
names:
  int: >-
    n m k i j x y z a b c p q num number count size length width height index idx start end stop step limit base year
    month day age depth total amount qty quantity low high lo hi target shift offset seconds minutes hours cents level
    maxsize capacity pos position port days weeks months years milliseconds microseconds digits precision indent ttl
    timeout retries attempts major minor patch maxlen max min id priority column lineno times value default
  float: price rate ratio weight temperature celsius fahrenheit radius threshold percent factor score discount quality prob
  str: >-
    s t text txt string str word sentence name line message msg url email prefix suffix pattern key title
    char ch letter sep separator code phrase expression brackets password label substring kind status encoding
    header host version format fmt mode unit tag token src source content delimiter description user username
    owner author reason comment subject body method namespace alias slug topic role color symbol
    language locale scheme uri query field category currency
  bool: flag strict reverse enabled verbose force overwrite override recursive debug quiet inclusive
  list[int]: l lst arr array nums numbers values items xs list seq sequence data elements scores integers ints iterable it
  list[str]: words strings names lines tokens texts labels keys tags operator operators ops argv headers fields
  list[list[int]]: grid matrix rows table board intervals seqs iterables
  list[tuple[str, int]]: pairs
  tuple[int, int]: interval point pair span
  dict[str, int]: d dict mapping counts config options record cache settings params document doc attrs context
  path: path filename filepath file fname dest dst
  folder: directory dir folder dirname root dirpath
  stream: stream fp fd fileobj fh out output
  clock: timer clock
  lock: lock mutex
  function: func function fn f callback factory transform
  predicate: predicate pred condition cond
  datetime: dt when now moment timestamp
  date: date today birthday
  timedelta: delta duration

# A first word that makes a flag of any name.
flags: is has should use allow include ignore keep skip enable show with can

# Texts that go with a parameter's name.
texts:
  op ops operator operators expression formula: ["+", "-", "*", "//"]
  roman numeral: [I, V, X, IV, XL, MCM]
  binary bits: ["0", "1"]
  encoding charset: [utf-8, latin-1, ascii]
  errors: [strict, ignore, replace]
  mode: [r, w, a, rb, wb]
  name label title tag field category: [alpha, beta, report]
  key keys: [a, b, c]
  user username author owner: [ann, bob]
  email: [ann@example.com, bob@example.org]
  url uri link: ["https://example.com/a?b=1", "http://example.org:8080/docs/#top", /docs/index.html]
  host hostname domain: [example.com, localhost, "example.org:8080"]
  ip address: [192.168.0.1, "::1", 10.0.0.0/8]
  version: [1.2.3, 2.0.0, 1.0.0-rc.1, "0.9"]
  path filename file: [notes.txt, docs/notes.txt, archive.tar.gz]
  ext extension: [.txt, .json]
  sep separator delimiter: [",", "-", " "]
  format fmt spec: ["%s", "%d", "%0.2f", "{}", "%Y-%m-%d", ""]
  pattern patterns glob regex: ["*.txt", "a+", '\d+', "*"]
  language locale lang: [en, en-US, de_DE]
  mimetype mime: [text/html, application/json, "text/*", "*/*"]
  currency: [USD, EUR]
  color colour: [red, "#ff8800"]
  date day: ["2024-02-29", "2023-12-31"]
  message msg reason description: [it went wrong, all is well]
  prefix: [app_, a]
  suffix: [.bak, s]
  fraction ratio: [1/5, 3/4]

words: [apple, cat, hello, world, banana, level, test, sun, orange, tree, a, is, the, I, go, python, queue, sky, zebra, noon]

# Texts in shapes that code often parses.
samples:
  - ann@example.com
  - https://example.com/a?b=1
  - "2024-02-29"
  - "2024-02-29T12:30:00Z"
  - 03-11-2000
  - "12:30"
  - 1.2.3
  - 192.168.0.1
  - docs/notes.txt
  - text/html
  - key=value
  - a=1; b=2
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

# What files often hold.
documents:
  - "hello\n"
  - "first line\nsecond line\n"
  - "NAME=ann\nPORT=8080\n"
  - "# a comment\nname = \"ann\"\n"
  - "[server]\nport = 8080\n"
  - "sizes = [1, 2]\n"
  - "{\"name\": \"ann\", \"age\": 30}\n"
  - "[1, 2]\n"
  - "name,age\nann,30\nbob,25\n"
  - "name: ann\nage: 30\n"
  - "<p class=\"note\">hello</p>\n"

# Functions to pass, by how many arguments they take.
functions:
  0: [list, "lambda: 42"]
  1: [str, len, abs, str.upper, "lambda x: x * 2", "lambda x: x % 2", "lambda x: x", "lambda x: x[0]"]
  2: [max, "lambda a, b: a + b", "lambda a, b: a * b", "lambda a, b: a == b"]
  3: ["lambda a, b, c: c + 2", "lambda a, b, c: (a, b, c)"]
  -1: ["lambda *args, **kwargs: 42", "lambda *args, **kwargs: args", "lambda x: x * 2", max]
predicates: ["lambda x: x % 2 == 0", "lambda x: x > 2", bool, str.isupper]

# The usual values of a number of such a name.
ranges:
  year: [1900, 2100]
  month: [1, 12]
  day: [1, 28]
  hour: [0, 23]
  minute second: [0, 59]
  port: [1, 9000]
  prob probability quality ratio discount alpha: [0, 1]
  size maxsize capacity count length width height limit ttl timeout qty quantity age retries attempts: [1, 100]

# Names for the files of one test.
files: [notes, report, letter, draft, summary, journal, memo, diary]
