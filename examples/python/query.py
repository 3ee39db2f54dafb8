"""Queries: one responder answers, and the caller gets that answer or the reason for none."""

from client import connect

PRICES = {"tea": "3.50"}

with connect() as (responder, requests), connect() as (caller, replies):
    responder.subscribe("/query/price", "price", receipt="subscribed")
    requests.receipt()

    headers = {"reply-to": "/temp-queue/answers", "correlation-id": "1", "timeout": 5000}
    caller.send("/query/price", "tea", headers=headers)

    request = requests.message()
    responder.send(request.headers["reply-to"], PRICES[request.body])

    answer = replies.message()
    print(answer.headers["correlation-id"], answer.headers.get("rpc-error", answer.body))
