"""A relay that holds back all that a client sends for a fixed time, as the way to S3 would.

It parses nothing, so that it takes as little of the two cores as it can.
"""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from bench.servers import Server


@dataclass
class Relay:
    upstream: Server
    delay: float
    port: int = 0
    requests: int = 0  # That read.

    async def serve(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        server, to_server = await asyncio.open_connection("127.0.0.1", self.upstream.port, limit=2**20)
        await asyncio.gather(self.carry(client, to_server, self.delay), self.carry(server, to_client, 0))

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
        with suppress(ConnectionError):
            while data := await source.read(2**20):
                if delay:
                    self.requests += data.startswith((b"GET ", b"HEAD "))
                    await asyncio.sleep(delay)
                sink.write(data)
                await sink.drain()
        sink.close()


@contextmanager
def delayed(upstream: Server, delay: float = 0.025) -> Iterator[Relay]:
    relay, loop = Relay(upstream, delay), asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(relay.serve, "127.0.0.1", backlog=1024))
    relay.port = listener.sockets[0].getsockname()[1]
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield relay
    finally:
        loop.call_soon_threadsafe(listener.close)
