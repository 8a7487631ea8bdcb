"""A loopback link to a Redis, which a test can slow down or cut at a chosen point."""

import asyncio
import contextlib
import threading


class Relay:
    def __init__(self, server):
        #: Seconds by which every answer is late.
        self.delay_s = 0
        #: The next request or answer that follows a request with this text is lost with its link.
        self.lose_request_with = self.lose_answer_to = None
        self.requests = []
        self._server = server
        self._loop = asyncio.new_event_loop()
        self._listener = self._loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1")
        )
        self.url = f"redis://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def close(self):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _stop(self):
        self._listener.close()
        if links := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(links, timeout=5)

    async def _serve(self, from_client, to_client):
        from_redis, to_redis = await asyncio.open_connection("127.0.0.1", self._server.port)
        is_doomed = False

        async def requests():
            nonlocal is_doomed
            while data := await from_client.read(1 << 20):
                if self.lose_request_with and self.lose_request_with in data:
                    self.lose_request_with = None
                    return
                if self.lose_answer_to and self.lose_answer_to in data:
                    self.lose_answer_to, is_doomed = None, True
                self.requests.append(data)
                to_redis.write(data)

        async def answers():
            while (data := await from_redis.read(1 << 20)) and not is_doomed:
                await asyncio.sleep(self.delay_s)
                to_client.write(data)

        async def until_either_ends(direction):
            with contextlib.suppress(ConnectionError):
                await direction()
            to_client.close()
            to_redis.close()

        await asyncio.gather(until_either_ends(requests), until_either_ends(answers))
