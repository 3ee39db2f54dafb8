"""Commands: one responder acts, and the caller learns whether it did."""

from client import connect

with connect() as (responder, requests), connect() as (caller, replies):
    responder.subscribe("/command/unlock", "unlock", receipt="subscribed")
    requests.receipt()

    for door in ("front", "vault"):
        caller.send("/command/unlock", door, headers={"reply-to": "/temp-queue/results"})

        request = requests.message()
        outcome = {"rpc-error": "not allowed"} if request.body == "vault" else {}
        responder.send(request.headers["reply-to"], "", headers=outcome)

        result = replies.message().headers
        print(door, "unlocked" if result["executed"] == "true" else result["rpc-error"])
