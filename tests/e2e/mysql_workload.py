"""Values of every type of MySQL and MariaDB, and random writes of them."""

from harness.mysql import MARIADB, MYSQLD

MANY_LABELS = ",".join(f"'l{i}'" for i in range(300))
MANY_MEMBERS = ",".join(f"'m{i}'" for i in range(64))

# Types that can be keys, each with three values or more.
KEY_TYPES = {
    "tinyint": ["-128", "127", "0"],
    "smallint unsigned": ["65535", "0", "256"],
    "mediumint": ["-8388608", "8388607", "-1"],
    "int unsigned zerofill": ["4294967295", "7", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807", "10"],
    "bigint unsigned": ["18446744073709551615", "18446744073709551614", "1"],
    "decimal(65,30)": ["-" + "9" * 35 + "." + "9" * 30, "0." + "0" * 29 + "1", "0", "1000000000"],
    "decimal(4,0)": ["-9999", "20", "0"],
    "bit(64)": ["18446744073709551615", "0", "256"],
    "bit(9)": ["511", "0", "1"],
    "year": ["0", "1901", "2155"],
    "date": ["'0000-00-00'", "'9999-12-31'", "'2024-00-05'", "'0001-01-01'", "'2024-02-31'"],
    "time": ["'-838:59:59'", "'838:59:59'", "'00:00:00'"],
    "time(1)": ["'-00:00:00.5'", "'-01:00:00'", "'100:00:00.1'"],
    "time(4)": ["'-00:00:01.0001'", "'23:59:59.9999'", "'-00:00:00.0001'"],
    "time(6)": ["'-12:00:00.000001'", "'00:00:00.999999'", "'-838:59:59'"],
    "datetime": ["'0000-00-00 00:00:00'", "'9999-12-31 23:59:59'", "'1000-01-01 00:00:01'"],
    "datetime(3)": ["'2024-02-29 12:00:00.12'", "'2024-02-00 01:02:03.004'", "'1969-04-31'"],
    "timestamp(6) default 0": ["0", "'1970-01-02 00:00:00.000001'", "'2038-01-18 00:00:00'"],
    "char(100)": ["'é  '", "''", "repeat('😀', 100)"],
    "varchar(10)": ["'it''s '", "'\\0'", "'Ünï'"],
    "varchar(300) charset utf8mb3": ["repeat('é', 300)", "'a'", "'\\\\'"],
    "varchar(5) charset latin1": ["'€'", "'ÿ'", "_latin1 x'81'"],
    "char(5) charset koi8r": ["'жук'", "'a'", "'я '"],
    "binary(4)": ["x'00'", "x'ff0001'", "'a '"],
    "varbinary(300)": ["''", "x'0000'", "repeat(x'ff', 300)"],
    "enum('a''b','2','1','c\\\\,d')": ["'a''b'", "'1'", "'2'", "'c\\\\,d'"],
    f"enum({MANY_LABELS})": ["'l299'", "'l0'", "'l255'"],
    f"set({MANY_MEMBERS})": ["''", "'m0,m63'", "'m8'"],
}
OTHER_TYPES = {
    "float": ["16777216", "-0.1"],
    "double": ["1e300", "5e-324"],
    "tinyblob": ["x'00ff'", "''"],
    "text charset gbk": ["'汉'", "repeat('字', 500)"],
    "mediumblob": ["repeat('m', 70000)", "'m'"],
    "longtext": ["'long'", "''"],
    "json": ["""'{"a": [1, 2.5], "b": "%s"}'""" % ("x" * 300), "'{\"a\": null}'"],
    "geometry": ["point(1, 2)", "st_geomfromtext('linestring(0 0, 1 1)')"],
}
if MYSQLD == MARIADB:
    KEY_TYPES["uuid"] = [
        "'123e4567-e89b-12d3-a456-426655440000'",
        "'00000000-0000-0000-0000-000000000000'",
        "'f47ac10b-58cc-4372-a567-0e02b2c3d479'",
    ]
    OTHER_TYPES["inet6"] = ["'::1'", "'1::'"]
    OTHER_TYPES["varchar(300) compressed"] = ["repeat('c', 300)", "'c'"]
    OTHER_TYPES["blob compressed"] = ["repeat('c', 3000)", "''"]
LENIENT = "set sql_mode = 'allow_invalid_dates'"


class Workload:
    """Writes to a table that has a column of every type before its key, and a parent."""

    def __init__(self, draw, is_mariadb):
        self.draw = draw
        self.is_mariadb = is_mariadb
        self.types = list((KEY_TYPES | OTHER_TYPES).items())
        self.last_id = 0

    def schema(self):
        columns = ", ".join(f"c{i} {type}" for i, (type, _) in enumerate(self.types))
        return f"""{LENIENT}; create table parent(id int primary key);
            insert into parent values {", ".join(f"({i})" for i in range(1000))};
            create table t({columns}, doc json, twice int as (c0 * 2), parent int, id int primary key,
                foreign key (parent) references parent(id) on delete cascade);
            {"; ".join(self.insert() for _ in range(20))}"""

    def values(self, count):
        chosen = self.draw.sample(range(len(self.types)), count)
        return ", ".join(f"c{i} = {self.draw.choice([*self.types[i][1], 'null'])}" for i in chosen)

    def insert(self):
        self.last_id += 1
        return f"""insert into t set {self.values(len(self.types) - 3)}, id = {self.last_id},
            doc = json_object('n', 1, 'pad', repeat('p', 200)), parent = {self.last_id % 1000}"""

    def write(self):
        # A statement that finds no row leaves a lock that the log does not explain.
        some = f"order by abs(id - {self.draw.randint(1, self.last_id)}), id limit"
        self.last_id += 1
        fresh = self.last_id
        return self.draw.choice(
            [
                self.insert(),
                self.insert(),
                # An update that changes nothing may be counted and not logged.
                f"update t set {self.values(3)}, doc = json_set(doc, '$.m', {fresh}) {some} 3",
                f"update t set doc = json_set(doc, '$.n', {fresh}) {some} 2",
                f"update t set id = {fresh} {some} 1",
                f"delete from t {some} 1",
            ]
        )

    def logged(self):
        settings = [f"binlog_row_image = {self.draw.choice(['full', 'minimal', 'noblob'])}"]
        if self.is_mariadb:
            settings += [f"global log_bin_compress = {self.draw.randrange(2)}"]
        else:
            settings += [f"binlog_transaction_compression = {self.draw.randrange(2)}"]
            settings += [f"binlog_row_value_options = {self.draw.randrange(2)}"]
        writes = "; ".join(self.write() for _ in range(6))
        xid = f"'x{self.last_id}'"
        script = self.draw.choice(
            [
                writes,
                f"begin; {writes}; commit",
                f"flush binary logs; {writes}",
                f"xa start {xid}; {writes}; xa end {xid}; xa prepare {xid}; xa commit {xid}",
                f"xa start {xid}; {writes}; xa end {xid}; xa prepare {xid}; xa rollback {xid}",
                f"xa start {xid}; {writes}; xa end {xid}; xa commit {xid} one phase",
            ]
        )
        return f"{LENIENT}; set {', '.join(settings)}; {script}"

    def unlogged(self):
        hidden = self.draw.choice(
            [
                f"set sql_log_bin = 0; {self.insert()}; set sql_log_bin = 1",
                f"begin; {self.insert()}; rollback",
                f"{self.insert()}; delete from parent where id = {self.last_id % 1000}",
                f"set binlog_format = statement; {self.insert()}; set binlog_format = row",
            ]
        )
        return f"{LENIENT}; {self.write()}; {hidden}; {self.write()}"
