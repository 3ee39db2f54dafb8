"""The Dockerfile's own commands, in clean roots that stand in for its base image."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.harness.paths import REPOSITORY

from . import readme
from .dockerfile import Stage, read_stages
from .roots import Root

FOR_THE_START = {"USER", "VOLUME", "EXPOSE", "HEALTHCHECK", "ENTRYPOINT"}


def copy(argument: str, root: Root, directory: str, earlier: dict[str, Root]) -> None:
    *options, source, target = argument.split()
    if options:
        shutil.copy(earlier[options[0].removeprefix("--from=")] / source, root / target)
    elif source == ".":
        context = subprocess.check_output(["git", "archive", "HEAD"], cwd=REPOSITORY)
        subprocess.run(
            ["tar", "-x", "-C", root / f"{directory}/{target}"], input=context, check=True
        )
    else:
        shutil.copy(REPOSITORY / source, root / target)


def base_of(stage: Stage) -> Root:
    (release,) = re.findall(r"^debian:(\d+)-slim$", stage.image)
    return Root(release, f"image-{stage.name or 'final'}")


def build(stage: Stage, earlier: dict[str, Root]) -> Root:
    root, directory = base_of(stage), "/"
    for instruction, argument in stage.steps:
        if instruction == "WORKDIR":
            directory = argument
            (root / directory).mkdir()
        elif instruction == "COPY":
            copy(argument, root, directory, earlier)
        elif instruction == "RUN":
            with root.running():
                root.run(f"cd {directory}\n{argument}")
        else:
            assert instruction in FOR_THE_START
    return root


def test_the_image_runs_as_compose_would_run_it(
    pytestconfig: pytest.Config, tmp_path: Path
) -> None:
    first, image = read_stages()
    if package := pytestconfig.getoption("package"):
        builder = base_of(first)
        shutil.copy(package, builder / "stoatmq.deb")
    else:
        builder = build(first, {})
    root = build(image, {first.name: builder})
    service = yaml.safe_load((REPOSITORY / "compose.yaml").read_text())["services"]["stoatmq"]
    user, group = image.argument("USER").split(":")
    as_user = ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"]
    as_user += ["--no-new-privs", "--bounding-set=-all", "env"]
    as_user += [f"{name}={value}" for name, value in service["environment"].items()]
    health = " ".join(as_user + image.command("HEALTHCHECK"))
    volume = image.argument("VOLUME")
    assert service["volumes"] == [f"data:{volume}"]
    # An engine fills a new volume from the image.
    subprocess.run(["cp", "--archive", root / volume, tmp_path / "volume"], check=True)

    with root.running("--private-network", "--read-only", f"--bind={tmp_path}/volume:{volume}"):
        root.run(health, status=3)
        broker = root.start("broker", as_user + image.command("ENTRYPOINT"))
        broker.wait_for_log(r"^[^{].*ready: connect to")  # plain, as the variable says
        root.run(health)
        assert root.run(readme.FIRST_MESSAGE_INSTALLED).splitlines()[-1] == "hello"
        root.run("""
            echo secret | stoatmq users add app administrator
            stoatmq users set-permissions app '.*' '.*' '.*'
            stoatmq send --url stomp://app:secret@127.0.0.1 /queue/jobs kept
        """)
        listeners = json.loads(root.run("stoatmq status --json"))["listeners"]
        assert {(item["ip_address"], str(item["port"])) for item in listeners} == {
            ("0.0.0.0", port) for port in image.argument("EXPOSE").split()
        }
        broker.stop()
        broker = root.start("broker", as_user + image.command("ENTRYPOINT"))
        broker.wait_for_log("ready: connect to")
        assert root.run("stoatmq tail -q /queue/jobs --count 1") == "kept\n"
        broker.stop()
