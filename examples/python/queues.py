"""Queues: each job goes to one worker, and comes again unless the worker acknowledges it."""

from client import connect

with connect() as (producer, inbox):
    for job in ("resize", "upload"):
        producer.send("/queue/jobs", job, receipt=job)
        inbox.receipt()  # The job is on disk.

with connect() as (worker, inbox):
    worker.subscribe("/queue/jobs", "jobs", "client-individual", {"prefetch-count": 1})
    for _ in range(2):
        message = inbox.message()
        print("working on", message.body)
        worker.ack(message.headers["ack"])
