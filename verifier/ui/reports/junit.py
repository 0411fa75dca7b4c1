"""junit.xml: a suite for each kernel, and a case for each result."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from verifier.base.grouping import grouped
from verifier.base.results import Report, Result
from verifier.base.text import printable, printable_lines, shorten
from verifier.ui.reports import wording

_NAME = "tensix-verify"
_OUTCOMES = {0: "skipped", 1: "failure", 3: "error"}  # Of a finding, by its status.
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    root = Element("testsuites", name=_NAME)
    if report.error:
        case = SubElement(SubElement(root, "testsuite", name=_NAME), "testcase", classname=_NAME, name="run", time="0")
        error = printable_lines(shorten(report.error))
        SubElement(case, "error", message=error.partition("\n")[0]).text = error
    for (_, kernel), results in grouped(report.results, lambda r: (r.manifest, r.kernel)).items():
        SubElement(root, "testsuite", name=printable(kernel)).extend([_case(result) for result in results])
    for group in (root, *root):
        group.attrib |= {count: str(len(list(group.iter(tag)))) for count, tag in _COUNTS.items()}
        group.set("time", f"{sum(float(case.attrib['time']) for case in group.iter('testcase')):.3f}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _case(result: Result) -> Element:
    name = printable(f"{result.property}[{result.chip}-{result.format}]")
    case = Element("testcase", classname=printable(result.kernel), name=name, time=f"{result.seconds:.3f}")
    if wording.is_finding(result):
        message = printable(f"{wording.standing(result)}: {wording.cause(result)}")
        SubElement(case, _OUTCOMES[result.status()], message=message).text = "\n".join(wording.details(result))
    lines = [wording.title(result), *wording.remarks(result), *(f"assumes: {text}" for text in result.assumptions)]
    SubElement(case, "system-out").text = "\n".join(map(printable, lines))
    return case
