"""Java programs that print what they see: a directory with a pom.xml and a Scenarios.java."""

from pathlib import Path

from tests.clients.programs import install
from tests.harness.installing import run_tool


def compile_scenarios(sources: Path, classes: Path) -> str:
    """Returns the class path."""
    command = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies"]
    jars = install(sources, ["pom.xml"], command) / "target" / "dependency" / "*"
    run_tool(["javac", "--class-path", jars, "-d", classes, sources / "Scenarios.java"])
    return f"{classes}:{jars}"


def run_scenario(class_path: str, *arguments: str) -> list[str]:
    java = ["java", "-XX:TieredStopAtLevel=1", "--class-path", class_path, "Scenarios"]
    return run_tool([*java, *arguments]).splitlines()
