"""aio-pika, the asyncio client for Python."""

import asyncio

import aio_pika
from aio_pika.abc import AbstractIncomingMessage

from tests.harness.bodies import numbered
from tests.harness.broker import Broker
from tests.harness.channel import Channel, unique_name


async def round_trip(url: str, name: str, bodies: list[bytes]) -> list[bytes]:
    async with await aio_pika.connect(url) as connection, connection.channel() as channel:
        exchange = await channel.declare_exchange(name, aio_pika.ExchangeType.TOPIC, durable=True)
        queue = await channel.declare_queue(name, durable=True)
        await queue.bind(exchange, "orders.#")

        persistent = aio_pika.DeliveryMode.PERSISTENT
        messages = [aio_pika.Message(body, delivery_mode=persistent) for body in bodies]
        confirms = await asyncio.gather(*(exchange.publish(m, "orders.new") for m in messages))
        assert {type(confirm).__name__ for confirm in confirms} == {"Ack"}

        inbox: asyncio.Queue[AbstractIncomingMessage] = asyncio.Queue()
        await channel.set_qos(prefetch_count=10)
        await queue.consume(inbox.put)
        received = []
        for _ in bodies:
            message = await inbox.get()
            received.append(message.body)
            await message.ack()
        return received


def test_publish_with_confirms_and_consume(broker: Broker, channel: Channel) -> None:
    name, bodies = unique_name(), numbered(500)
    assert asyncio.run(round_trip(broker.url, name, bodies)) == bodies
    assert channel.drain(name) == []
