"""Random sequences of messages, against a model of the protocol. SEEDS sets how many."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import numpy as np
from programs import PATIENCE
from wire import Client, Message, encoded, image, pb, read_result, recipe

OPEN = {"recipe": recipe("identity")}


def sound_messages(chance: random.Random) -> list[Message]:
    messages = [OPEN]
    for number in range(chance.randint(0, 4)):
        pixels = np.full((chance.randint(1, 5), chance.randint(1, 5)), number, np.uint8)
        content = encoded(pixels) if chance.random() < 0.4 else pixels
        header, chunk = image(number, content)
        cut = chance.randint(0, len(chunk["chunk"]))
        messages += [header, {"chunk": chunk["chunk"][:cut]}, {"chunk": chunk["chunk"][cut:]}]
    return messages


def mutate(messages: list[Message], chance: random.Random) -> None:
    here, there = chance.randrange(len(messages)), chance.randrange(len(messages))
    length = chance.choice([0, 1, 7, 2**31, 2**64 - 1])
    match chance.randrange(5):
        case 0:
            messages.insert(here, messages[there])
        case 1:
            messages[here], messages[there] = messages[there], messages[here]
        case 2:
            del messages[max(here, 1) : max(here, there) + 1]
        case 3:
            messages.insert(here, chance.choice([{}, OPEN, {"chunk": b""}, {"chunk": b"123"}]))
        case _:
            messages[here] = {"header": messages[here].get("header", {}) | {"length": length}}


def judge(messages: list[Message]) -> tuple[list[int], bool | None]:
    """The ids that may be answered, and whether the order is sound. None: it may be either."""
    ids, missing = [], 0
    for place, message in enumerate(messages):
        if ("recipe" in message) != (place == 0) or not message:
            return ids, False
        if "header" in message:
            if missing > 0:
                return ids, False
            ids.append(message["header"].get("id", 0))
            missing = message["header"]["length"]
        missing -= len(message.get("chunk", b""))
        if missing < 0:
            return ids, False
    return ids, True if missing == 0 else None  # An image that has failed need not be finished.


def check_order(client: Client, seed: int) -> bool | None:
    chance = random.Random(seed)
    messages = sound_messages(chance)
    for _ in range(chance.randint(0, 3)):
        mutate(messages, chance)
    ids, sound = judge(messages)
    call = client.call(messages)
    try:
        while answer := read_result(call):
            assert answer[0].failure.reason != pb.REASON_INTERNAL, seed
            ids.remove(answer[0].id)
    except grpc.RpcError:
        assert (call.code(), bool(sound)) == (grpc.StatusCode.INVALID_ARGUMENT, False), seed
    else:
        assert (ids, sound is False) == ([], False), seed
    return sound


def check_damage(client: Client, seed: int) -> str:
    chance = random.Random(seed)
    data = [bytearray(pb.FilterRequest(**m).SerializeToString()) for m in sound_messages(chance)]
    for _ in range(chance.randint(1, 4)):
        victim = chance.choice(data)
        victim[chance.randrange(len(victim))] = chance.randrange(256)
    send = client.channel.stream_stream("/sluice.v1.FilterService/Filter")
    call = send(map(bytes, data), timeout=PATIENCE)
    try:
        for response in map(pb.FilterResponse.FromString, call):
            assert response.result.failure.reason != pb.REASON_INTERNAL, seed
    except grpc.RpcError:
        pass
    return call.code().name


def test_the_server_agrees_with_the_model(client: Client) -> None:
    with ThreadPoolExecutor(4) as threads:
        seeds = range(int(os.environ.get("SEEDS", "600")))
        assert set(threads.map(partial(check_order, client), seeds)) == {True, False, None}
    client.assert_serves()


def test_damaged_messages_get_a_refusal_or_an_answer(client: Client) -> None:
    with ThreadPoolExecutor(4) as threads:
        seeds = range(int(os.environ.get("SEEDS", "600")))
        assert set(threads.map(partial(check_damage, client), seeds)) == {"OK", "INVALID_ARGUMENT"}
    client.assert_serves()
