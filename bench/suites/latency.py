"""A relay that holds back all that a client sends for a fixed time, as the way to S3 would.

It parses nothing, so that it takes as little of the two cores as it can. It does not limit the bandwidth.
"""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from bench.servers import Server

METHODS = (b"GET /", b"HEAD /", b"PUT /", b"POST /", b"DELETE /")


@dataclass
class Relay:
    upstream: Server
    delay: float
    port: int = 0
    requests: int = 0

    async def serve(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        server, to_server = await asyncio.open_connection("127.0.0.1", self.upstream.port, limit=2**20)
        on_its_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()
        await asyncio.gather(
            self.take(client, on_its_way), deliver(on_its_way, to_server), carry(server, to_client)
        )

    async def take(
        self, client: asyncio.StreamReader, on_its_way: "asyncio.Queue[tuple[float, bytes]]"
    ) -> None:
        with suppress(ConnectionError):
            while data := await client.read(2**20):
                self.requests += data.startswith(METHODS)
                on_its_way.put_nowait((asyncio.get_running_loop().time() + self.delay, data))
        on_its_way.put_nowait((0, b""))


async def deliver(on_its_way: "asyncio.Queue[tuple[float, bytes]]", sink: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while (next_piece := await on_its_way.get())[1]:
            due, data = next_piece
            await asyncio.sleep(due - asyncio.get_running_loop().time())
            sink.write(data)
            await sink.drain()
    sink.close()


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while data := await source.read(2**20):
            sink.write(data)
            await sink.drain()
    sink.close()


@contextmanager
def delayed(upstream: Server, delay: float = 0.025) -> Iterator[Relay]:
    relay, loop = Relay(upstream, delay), asyncio.new_event_loop()
    listener = loop.run_until_complete(
        asyncio.start_server(relay.serve, "127.0.0.1", backlog=1024, limit=2**20)
    )
    relay.port = listener.sockets[0].getsockname()[1]
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield relay
    finally:
        loop.call_soon_threadsafe(listener.close)
