"""Adds up the JUnit reports of ctest and pytest in a directory.

Exits 1 if a test failed or none passed.
"""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree as ET

CMOCKA_PASSED = re.compile(r"^\[ +OK \] ", re.MULTILINE)
CMOCKA_STARTED = re.compile(r"^\[ RUN +\] ", re.MULTILINE)
CMOCKA_SKIPPED = re.compile(r"^\[ +SKIPPED \] (\d+) test", re.MULTILINE)


def count_case(case: ET.Element) -> Counter[str]:
    """To ctest a whole cmocka program is one case, so its own cases are read from its output."""
    has_failed = (
        case.find("failure") is not None
        or case.find("error") is not None
        or case.get("status") == "notrun"
    )
    output = case.findtext("system-out") or ""
    if started := len(CMOCKA_STARTED.findall(output)):
        passed = len(CMOCKA_PASSED.findall(output))
        skipped = sum(map(int, CMOCKA_SKIPPED.findall(output)))
        # A leak report fails the program after all of its cases have passed.
        failed = max(started - passed - skipped, int(has_failed))
        return Counter(passed=passed, failed=failed, skipped=skipped)
    if has_failed:
        return Counter(failed=1)
    return Counter(passed=1) if case.find("skipped") is None else Counter(skipped=1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    total: Counter[str] = Counter()
    for report in sorted(parser.parse_args().directory.glob("*.xml")):
        counts = sum(map(count_case, ET.parse(report).iter("testcase")), Counter[str]())
        columns = (f"{name} {counts[name]:<6}" for name in ("passed", "failed", "skipped"))
        print(f"{report.stem:<16}{''.join(columns)}".rstrip())
        total += counts
    print(f"{total['passed']} passed, {total['failed']} failed")
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
