"""Chat pages of many builds on one loopback server. Each answers "Answer from NAME:", then the message backwards."""

import asyncio
import json
import shutil
from importlib.util import find_spec
from itertools import cycle
from threading import Thread

import pytest
from aiohttp import web

needs_chromium = pytest.mark.skipif(
    not (shutil.which("chromium") and find_spec("playwright")), reason="needs Chromium and the browser extra"
)

HEAD = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><script>
const $ = (selector) => document.querySelector(selector), wait = (ms) => new Promise((go) => setTimeout(go, ms));
const add = (text, className = "", to = $("#log")) => to.appendChild(
  Object.assign(document.createElement("div"), { className, textContent: text, style: "white-space: pre-wrap" }));
const post = (message, path = "/ask") => fetch(path, { method: "POST", body: JSON.stringify({ message, name: NAME }) });
const ask = async (message) => (await post(message)).text();
const take = (box) => [box.value, (box.value = "")][0];
const onEnter = (box, act) => (box.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), act()));
</script>"""
PLAIN = """<div id=log></div><input id=q><script>onEnter(q, async () => {
  const text = take(q); add(text); %s })</script>"""

PAGES = {
    "plain": PLAIN % "add(await ask(text))",
    "labels": """<nav id=side></nav><input type=search placeholder="Search chats"><div id=log></div>
      <p id=count>0 messages</p><p id=clock></p><div id=state>Ready</div><textarea id=q></textarea>
      <button onclick="log.innerHTML = ''">Clear</button><button id=go disabled>➤</button><script>
      setInterval(() => (clock.textContent = `Up for ${performance.now() | 0} ms`), 200);
      q.onkeyup = () => (go.disabled = !q.value);
      go.onclick = async () => {
        const text = take(q); add(text, "", side); add(`Sam: ${text}`); state.textContent = "Busy";
        const bubble = add(""); add("Assistant", "", bubble); add(await ask(text), "", bubble);
        add(new Date().toTimeString().slice(0, 5), "", bubble); bubble.insertAdjacentHTML("beforeend", "<button>Copy");
        count.textContent = `${log.children.length} messages`; state.textContent = `Done with ${text.length}`;
      }</script>""",
    "editor": """<div id=log></div><div id=q contenteditable=true></div><button aria-label="Send message"></button>
      <script>$("button").onclick = async () => {
        const text = q.innerText; q.innerText = ""; add("(your words)", "user-message"); const bubble = add("…");
        let said = "";
        for await (const part of (await post(text, "/stream")).body.pipeThrough(new TextDecoderStream()))
          bubble.textContent = `${(said += part)}▌`;
        bubble.textContent = said;
      }</script>""",
    "typing": PLAIN
    % """const reply = await ask(text), [first, second] = reply.split("\\n"); add(first);
      const dots = add("Bot is typing..."); await wait(1200); dots.remove(); add(second)""",
    "socket": """<div id=log></div><input id=q><script>const socket = new WebSocket(`ws://${location.host}/socket`);
      socket.onmessage = ({ data }) => add(data);
      onEnter(q, () => { const message = take(q); add(`You: ${message}`);
        socket.send(JSON.stringify({ message, name: NAME })) })</script>""",
    "redrawn": """<input id=q><div id=log></div><script>const turns = []; onEnter(q, async () => {
      const text = take(q); turns.unshift([await ask(text), text]); log.innerHTML = "";
      turns.flat().forEach((each) => add(each)) })</script>""",
    "one-answer": """<form><input id=q><button>Go</button></form><pre id=out>Nothing yet</pre><script>
      $("form").onsubmit = async (event) => { event.preventDefault();
        out.textContent = await ask(q.value) }</script>""",
    "reloads": """<div id=log>%s</div><form method=post action=/form><input type=hidden name=log value="%s">
      <input name=message><input type=submit></form><p>Terms apply</p>""",
    "widget": """<h1>Shop</h1><input placeholder="Your email"><iframe src="/page/plain?as=widget"></iframe>""",
    "shadow": """<div id=host></div><script>const root = host.attachShadow({ mode: "open" });
      root.innerHTML = "<div></div><textarea></textarea>"; const [list, box] = root.children;
      onEnter(box, async () => { const text = take(box); add(text, "", list);
        add(await ask(text), "", list) })</script>""",
}


def answer(name, message):
    return f"Answer from {name}:\n{message[::-1]}"


class ChatPages:
    """`/` deals out `pages` in turn. With `auth`, a request without that Authorization header is challenged."""

    def __init__(self, *pages, auth=None, challenge=True, seconds=0):
        self._pages, self.auth, self.challenge, self.seconds = cycle(pages), auth, challenge, seconds
        self.requests, self.messages = [], []
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()
        self._in_loop(self._start())

    def _in_loop(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        self._runner = web.ServerRunner(web.Server(self._handle), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def close(self):
        self._in_loop(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _handle(self, request):
        self.requests.append((request.path_qs, request.headers))
        if self.auth and request.headers.get("Authorization") != self.auth:
            return web.Response(
                status=401, headers={"WWW-Authenticate": 'Basic realm="chat"'} if self.challenge else {}
            )
        route, _, rest = request.path[1:].partition("/")
        if route in ("", "page"):
            name = rest or next(self._pages)
            called = request.query.get("as", name if name in PAGES else "it")
            return _page(PAGES.get(name, name).replace("%s", ""), called)
        return await getattr(self, f"_{route}", self._nothing)(request)

    async def _nothing(self, _):
        return web.Response(text="", headers={"Access-Control-Allow-Origin": "*"})

    async def _away(self, request):
        return web.Response(status=302, headers={"Location": request.query["to"]})

    async def _heard(self, asked):
        self.messages.append(asked["message"])
        await asyncio.sleep(self.seconds)
        return answer(asked["name"], asked["message"])

    async def _ask(self, request):
        text = await self._heard(asked := await request.json())
        status = asked["message"].removeprefix("status ")
        return web.Response(text=text, status=int(status) if status.isdigit() else 200)

    async def _stream(self, request):
        text, response = await self._heard(await request.json()), web.StreamResponse()
        response.content_type = "text/event-stream"
        await response.prepare(request)
        await response.write(text[:12].encode())
        await asyncio.sleep(60 if "stall" in self.messages[-1] else 1.2)
        await response.write(text[12:].encode())
        return response

    async def _socket(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        async for frame in socket:
            for line in (await self._heard(json.loads(frame.data))).split("\n"):
                await asyncio.sleep(0.5)
                await socket.send_str(line)
        return socket

    async def _form(self, request):
        form = await request.post()
        lines = [form["message"], *(await self._heard({**form, "name": "reloads"})).split("\n")]
        log = form["log"] + "".join(f"<p>{line}</p>" for line in lines)
        return _page(PAGES["reloads"] % (log, log), "reloads")


def _page(body, name):
    return web.Response(text=f"{HEAD}<script>const NAME = '{name}'</script>{body}", content_type="text/html")
