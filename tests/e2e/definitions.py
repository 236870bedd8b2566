"""What the tests of --definitions share."""

from harness.programs import diff


def differences(report):
    return sorted((d["change"], d["kind"], d["table"] or "", d["name"]) for d in lines(report))


def lines(report):
    return report.lines("definition")


def verdicts(report):
    return {summary["table"]: summary["verdict"] for summary in report.lines("summary")}


def left_out(report):
    return "; ".join(report.lines("run")[0].get("not_compared", []))


def compare_definitions(source, target, *options):
    return diff(source, target, "--definitions", *options)


def assert_alike(source, target, *options):
    report = compare_definitions(source, target, *options)
    assert (report.status, lines(report)) == (0, []), (lines(report), report.stderr)
    return report
