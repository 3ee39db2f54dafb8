"""Plants bugs, one at a time, in a copy of the sources, and checks that the simulation finds each.

Exits 1 if one goes unnoticed, or if the text that it replaces is no longer there.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CRASHES_PER_BUG = 100_000
CRASHES_WITHOUT_BUG = 10_000


class Bug(NamedTuple):
    """Each `sound` in the file becomes `broken`."""

    path: str
    sound: str
    broken: str


BUGS = {
    "skipped-log-sync": Bug(
        "src/store/write_job.c", "!file_sync(&job->file, &job->error)", "false"
    ),
    "skipped-directory-sync": Bug(
        "src/store/file.c",
        "file_rename(file, path, error) && directory_sync(directory, error)",
        "file_rename(file, path, error)",
    ),
    "skipped-checkpoint-sync": Bug("src/store/file.c", "file_sync(&file, error)", "true"),
    "skipped-rewrite-of-tail": Bug(
        "src/store/replay.c",
        "file_write(&file, start, buffer_slice(&replay->bytes), replay->error)",
        "true",
    ),
    "deletion-by-newest-checkpoint": Bug(
        "src/store/upkeep.c", "upkeep->checkpointing.older", "upkeep->checkpointing.newest"
    ),
    "deletion-by-memory": Bug(
        "src/store/upkeep.c", "!segment_is_dead_by(segment, upkeep->checkpointing.older)", "false"
    ),
    "cut-before-the-name-is-gone": Bug(
        "src/store/disposal.c", "directory_sync(&layout->segments, &ignored)", "true"
    ),
    "skipped-compaction-sync": Bug("src/store/merge_output.c", " && file_sync(file, error)", ""),
    "skipped-compaction-directory-sync": Bug(
        "src/store/compaction.c",
        "is_renamed && directory_sync(&layout->segments, &chore->error)",
        "is_renamed",
    ),
    "compaction-by-newest-checkpoint": Bug(
        "src/store/compaction.c",
        "compaction->checkpointing->older",
        "compaction->checkpointing->newest",
    ),
    "transaction-without-group": Bug(
        "src/stomp/transaction.c",
        "bool are_taken = finish(connection, transaction, &clearance);",
        "store_group_end(connection->broker->store);"
        "bool are_taken = finish(connection, transaction, &clearance);"
        "store_group_begin(connection->broker->store, 0);",
    ),
    "late-sync-every-n": Bug(
        "src/store/writer.c", ">= writer->unsynced_promises_max", "> writer->unsynced_promises_max"
    ),
    "late-sync-interval": Bug(
        "src/store/flush.c", "+ store->flush.interval_ms", "+ 2 * store->flush.interval_ms"
    ),
    "move-without-group": Bug(
        "src/broker/move.c",
        "queue_settle(from, &entry, message->body_size);",
        "if (is_durable) { store_commit_all(store); store_group_end(store);"
        "store_group_begin(store, store_size_bound(message, 1)); }"
        "queue_settle(from, &entry, message->body_size);",
    ),
    "early-release": Bug("src/broker/delays.c", "start_ms + span_ms_of(0) - 1", "start_ms"),
    "early-confirm-of-duplicate": Bug("src/broker/dedup.c", "dedup->position = position;", ""),
    "skipped-note-replay": Bug("src/store/apply.c", "notes_set(&lane->notes, note);", ";"),
    "forgotten-rejection": Bug(
        "src/broker/dead_letters.c", "if (reason != DEATH_EXPIRED)", "if (0)"
    ),
}


def copy_sources(tree: Path) -> None:
    shutil.copy(ROOT / "CMakeLists.txt", tree)
    for directory in ("src", "web", "packaging", "tests/unit", "tests/simulation", "tests/fuzz"):
        shutil.copytree(ROOT / directory, tree / directory)


def configure(tree: Path) -> None:
    """A build type of its own, since Release's link-time optimisation makes each rebuild slow."""
    options = ["-DSTOATMQ_TESTS=ON", "-DCMAKE_BUILD_TYPE=Planted", "-DCMAKE_C_FLAGS_PLANTED=-O1 -w"]
    command = ["cmake", "-G", "Ninja", "-S", ".", "-B", "build", *options]
    subprocess.run(command, cwd=tree, check=True, stdout=subprocess.DEVNULL)


def simulate(tree: Path, crashes: int, jobs: int) -> str | None:
    """Builds and runs. Returns the first failure's seed and cause, or None if there was none."""
    command = ["cmake", "--build", "build", "--target", "simulate", "--parallel", str(jobs)]
    build = subprocess.run(command, cwd=tree, capture_output=True, text=True, check=False)
    if build.returncode != 0:
        sys.exit(build.stdout + build.stderr)
    command = ["build/tests/simulation/simulate", f"--crashes={crashes}", f"--jobs={jobs}"]
    run = subprocess.run(command, cwd=tree, capture_output=True, text=True, check=False)
    if run.returncode == 0:
        return None
    before, found, after = run.stderr.partition("FAILED: ")
    if not found:
        sys.exit(f"the simulation didn't run: {run.stderr}")
    causes = (line for line in before.splitlines() if " crashes, at seed " not in line)
    return f"{after.partition('.')[0]}: {next(causes, 'it gave no reason')}"


def is_found(tree: Path, name: str, jobs: int) -> bool:
    bug = BUGS[name]
    path = tree / bug.path
    source = path.read_text()
    path.write_text(source.replace(bug.sound, bug.broken))
    start = time.monotonic()
    failure = simulate(tree, CRASHES_PER_BUG, jobs)
    path.write_text(source)
    outcome = f"found by {failure}" if failure else f"MISSED in {CRASHES_PER_BUG} crashes"
    print(f"{name} ({time.monotonic() - start:.0f} s): {outcome}", flush=True)
    return failure is not None


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev simulate --planted", description=__doc__)
    parser.add_argument("bugs", nargs="*", metavar="BUG", help=f"of {', '.join(BUGS)}; default all")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    arguments = parser.parse_args()
    names: list[str] = arguments.bugs or list(BUGS)
    for name in names:
        if name not in BUGS:
            parser.error(f"there is no bug named '{name}'")
        if BUGS[name].sound not in (ROOT / BUGS[name].path).read_text():
            sys.exit(f"{name}: {BUGS[name].path} no longer has: {BUGS[name].sound}")

    with tempfile.TemporaryDirectory(prefix="stoatmq-planted-") as directory:
        tree = Path(directory)
        copy_sources(tree)
        configure(tree)
        if failure := simulate(tree, CRASHES_WITHOUT_BUG, arguments.jobs):
            sys.exit(f"the simulation fails with no bug planted, at {failure}")
        found_count = sum(is_found(tree, name, arguments.jobs) for name in names)
    print(f"{found_count} of {len(names)} planted bugs found")
    return 0 if found_count == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
