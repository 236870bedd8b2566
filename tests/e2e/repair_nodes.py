"""Two daemons, of which the second may be repaired from the first."""

from harness.programs import start

TABLE = "create table t(id int primary key, v varchar(20))"
ROWS = "insert into t values (1, 'a'), (2, 'b'), (3, 'c')"
DRIFT = (
    "update t set v = 'x' where id = 1; delete from t where id = 2; insert into t values (9, 'z')"
)
DRIFTED = [("changed", "1"), ("missing", "2"), ("extra", "9")]
REPAIR = "repair", "--dataset=main", "--format=jsonl"


def drifted(make):
    """A source, and a target with one difference of each kind."""
    return make(f"{TABLE}; {ROWS}"), make(f"{TABLE}; {ROWS}; {DRIFT}")


def configure(nodes, source, target, both='table = "t"', at_source="", at_target="", top=""):
    primary, replica = nodes[:2]
    both += '\nsource = "primary"'
    primary.configure(source, f"{both}\nshare_values = true\n{at_source}")
    replica.configure(target, f'{both}\nrepair_url = "{target}"\n{at_target}', top)
    return nodes


def edit_config(node, old, new):
    text = node.config.read_text()
    assert old in text
    node.config.write_text(text.replace(old, new))
    return node


def repair(node, *options):
    return node.call(*REPAIR, *options)


def start_repair(node, *options):
    return start("--endpoint", node.endpoint, *REPAIR, *options)


def undo(node, job, *options):
    return node.call("undo", "--job", job, "--format=jsonl", *options)


def job_of(report):
    return report.lines("job")[0]["id"]


def jobs(node):
    return {job["id"]: job for job in node.call("jobs", "--format=jsonl").lines("job")}


def written(report):
    return [(row["change"], *row["key"].values()) for row in report.lines("written")]
