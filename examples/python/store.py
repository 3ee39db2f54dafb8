"""Store: messages are kept in order, and a reader chooses where to start."""

from client import connect

with connect() as (writer, inbox):
    for entry in ("opened", "paid", "shipped"):
        writer.send("/store/ledger", entry, receipt=entry)
        inbox.receipt()

with connect() as (reader, inbox):
    reader.subscribe("/store/ledger", "replay", headers={"start-from": "sequence:2"})
    for _ in range(2):
        message = inbox.message()
        print(message.headers["sequence"], message.body)
