"""The audit as JUnit XML, which CI services display."""

import re
from xml.etree import ElementTree as ET

from rparity.auditing import Audit
from rparity.verdicts import Verdict

# XML 1.0 cannot hold these even escaped.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def junit_xml(audit: Audit) -> str:
    suite = ET.Element("testsuite", name="rparity", tests=str(len(audit.outcomes)))
    for outcome in audit.outcomes:
        seconds = (outcome.python_seconds or 0) + outcome.live * outcome.transcript.seconds
        names = {"classname": f"rparity.{outcome.case.kind}", "name": outcome.case.name}
        test = ET.SubElement(suite, "testcase", names, time=f"{seconds:.3f}")
        if outcome.passes(strict=audit.strict):
            detail = ET.SubElement(test, "system-out")
        else:
            tag = "error" if outcome.verdict is Verdict.REFERENCE_FAILED else "failure"
            detail = ET.SubElement(test, tag, type=outcome.verdict, message=outcome.finding)
        detail.text = outcome.explain()
    for tag in ("failure", "error"):
        suite.set(f"{tag}s", str(len(suite.findall(f"testcase/{tag}"))))
    root = ET.Element("testsuites")
    root.append(suite)
    ET.indent(root)
    return _CONTROL_CHARACTERS.sub("?", ET.tostring(root, "unicode", xml_declaration=True)) + "\n"
