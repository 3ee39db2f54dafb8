"""Events: whoever is subscribed at the time gets a copy."""

from client import connect

with connect() as (subscriber, inbox), connect() as (publisher, _):
    subscriber.subscribe("/topic/weather.*", "weather", receipt="subscribed")
    inbox.receipt()

    publisher.send("/topic/weather.oslo", "snow")
    publisher.send("/topic/traffic.oslo", "slow")
    publisher.send("/topic/weather.rome", "sun")

    for message in (inbox.message(), inbox.message()):
        print(message.headers["destination"], message.body)
