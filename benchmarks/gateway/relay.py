"""The least that a proxy on aiohttp can do: it passes bytes on, and reads none of them. It prints its port."""

import socket
import sys

import aiohttp
from aiohttp import web


async def with_client(app):
    async with aiohttp.ClientSession() as app["client"]:
        yield


async def relay(request):
    async with request.app["client"].post(f"{sys.argv[1]}/chat/completions", data=await request.read()) as answer:
        if answer.content_type != "text/event-stream":
            return web.Response(body=await answer.read(), content_type=answer.content_type)
        response = web.StreamResponse(headers={"Content-Type": answer.content_type})
        await response.prepare(request)
        while chunk := await answer.content.readany():
            await response.write(chunk)
        return response


if __name__ == "__main__":
    app, listening = web.Application(), socket.create_server(("127.0.0.1", 0))
    app.cleanup_ctx.append(with_client)
    app.router.add_post("/v1/chat/completions", relay)
    print(listening.getsockname()[1], flush=True)
    web.run_app(app, sock=listening, print=None, access_log=None)
