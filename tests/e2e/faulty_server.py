"""A server on loopback that passes small images to a real one, and may spoil the answers."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
from programs import on_loopback

sys.path.append(str(Path(__file__).parents[1] / "server"))
from wire import Client, pb, stubs

# Each is a FilterImageResponse: a `result` and its `image`.
Answers = Iterator[Any]
Fault = Callable[[Answers], Answers]


class Relay(stubs.FilterServiceServicer):
    def __init__(self, real: Client, fault: Fault) -> None:
        self.real = real
        self.fault = fault

    def GetInfo(self, _request: Any, _context: Any) -> Any:
        return self.real.info()

    def Filter(self, requests: Iterator[Any], _context: Any) -> Iterator[Any]:
        recipe = next(requests).recipe
        yield pb.FilterResponse(accepted={})
        answers = self.answers(recipe, requests)
        for answer in answers if recipe.options.implementation == "cpu" else self.fault(answers):
            answer.result.length = len(answer.image)
            yield pb.FilterResponse(result=answer.result)
            if answer.image:
                yield pb.FilterResponse(chunk=answer.image)

    def answers(self, recipe: Any, requests: Iterator[Any]) -> Answers:
        for request in requests:
            header = request.header
            try:
                answer = self.real.filter_one(
                    recipe=header.recipe if header.HasField("recipe") else recipe,
                    raw=header.raw if header.HasField("raw") else None,
                    image=next(requests).chunk if header.length else b"",
                )
            except grpc.RpcError as error:
                failure = {"reason": "REASON_BAD_REQUEST", "message": error.details()}
                answer = pb.FilterImageResponse(result={"failure": failure})
            answer.result.id = header.id
            yield answer


@contextmanager
def faulty(real_address: str, fault: Fault) -> Iterator[str]:
    """Gives its address. Streams with `--impl cpu` are spared."""
    real = Client(real_address)
    with real.channel, ThreadPoolExecutor(8) as threads:
        server = grpc.server(threads)
        stubs.add_FilterServiceServicer_to_server(Relay(real, fault), server)
        with on_loopback(server) as address:
            yield address
