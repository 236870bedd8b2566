// Each option means the same on the command line, in a job file and in a daemon's dataset.

#include "common/table/option_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "client/diff/command_line.h"
#include "client/diff/job_file.h"
#include "common/config/config.h"
#include "common/row/instants.h"
#include "common/source/file_options.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Words = std::vector<std::string>;

// Spells every setting that is not at its default.
std::string Show(const TableSpec& spec) {
  Words parts;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) parts.push_back(fmt::format("{}={}", name, value));
  };
  const auto join = [](const Words& words) { return fmt::to_string(fmt::join(words, "|")); };
  add("key", join(spec.rules.key));
  add("exclude", join(spec.rules.exclude));
  for (const auto& [column, type] : spec.rules.types) add("type:" + column, NameOf(type));
  for (const auto& [column, unit] : spec.rules.epochs)
    add("epoch:" + column, std::string(NameOf(unit)));
  for (const auto& [from, to] : spec.rules.renames) add("rename:" + from, to);
  const ValueRules& values = spec.rules.values;
  if (values.timestamp_precision) add("precision", std::to_string(*values.timestamp_precision));
  if (values.number_scale) add("scale", std::to_string(*values.number_scale));
  if (values.truncate) parts.emplace_back("truncate");
  if (values.zone) add("zone", values.zone->name());
  if (values.trim_spaces) parts.emplace_back("trim");
  if (values.empty_as_null) parts.emplace_back("empty");
  if (values.date_order == DateOrder::kDayFirst) parts.emplace_back("day-first");
  if (values.decimal_mark != 0) add("mark", {values.decimal_mark});
  for (const Role role : {kSource, kTarget}) {
    const ReadOptions& read = spec.readings[role];
    Words side = DialectSettings(read);
    for (const auto& [name, text] : {std::pair("filter", read.filter),
                                     {"query", read.query},
                                     {"encoding", read.encoding},
                                     {"null", read.null_text}}) {
      if (!text.empty()) side.push_back(name + ("=" + text));
    }
    if (!side.empty()) parts.push_back(fmt::format("{}({})", NameOf(role), join(side)));
  }
  if (spec.min_rows > 0) add("least", std::to_string(spec.min_rows));
  if (spec.ignore_newer) add("until", spec.ignore_newer->text());
  const WaitPolicy& waits = spec.wait_policy;
  if (waits.timeout != kDefaultTimeout) add("timeout", absl::FormatDuration(waits.timeout));
  if (waits.settle) add("settle", absl::FormatDuration(*waits.settle));
  add("command", waits.wait_command);
  add("heartbeat", waits.heartbeat);
  if (spec.pace.rows_per_second > 0) add("rate", std::to_string(spec.pace.rows_per_second));
  if (spec.pace.short_snapshots) parts.emplace_back("short");
  if (spec.pace.max_snapshot_time != Pace().max_snapshot_time)
    add("snapshot", absl::FormatDuration(spec.pace.max_snapshot_time));
  return fmt::to_string(fmt::join(parts, " "));
}

absl::StatusOr<TableSpec> FromArguments(Words arguments) {
  using enum TableOption::Group;
  TableSpec spec;
  CLI::App command;
  for (const auto group : {kReading, kRunning, kWaiting}) AddTableOptions(command, group, spec);
  try {
    std::ranges::reverse(arguments);
    command.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return MakeFailure(Reason::kBadInput, error.what());
  }
  return spec;
}

absl::StatusOr<TableSpec> FromJobFile(const std::string& toml, const TableSpec& defaults = {}) {
  ASSIGN_OR_RETURN(const auto entries, ParseJobFile("[datasets.t]\n" + toml, defaults));
  return entries.at(0).settings;
}

absl::StatusOr<DatasetConfig> Dataset(const std::string& toml) {
  ASSIGN_OR_RETURN(const Config config,
                   ParseConfig("node = 'n'\nstate_dir = 's'\nlisten = 'unix:s'\nseed = '" +
                                   std::string(32, '0') + "'\n[datasets.d]\n" + toml,
                               "/"));
  return config.datasets.at("d");
}

absl::StatusOr<TableSpec> FromDataset(const std::string& toml) {
  ASSIGN_OR_RETURN(const DatasetConfig dataset, Dataset("url = 'sqlite:x'\ntable = 't'\n" + toml));
  return dataset.spec;
}

struct Example {
  Words arguments;
  std::string toml;
  // The spec that they give, or a part of the message with which they are refused.
  std::string outcome;
};

TEST(TableOptions, EachMeansTheSameInAllThreePlaces) {
  const std::vector<Example> examples = {
      {{"--key", "a,b", "--key", "c"}, "key = ['a', 'b', 'c']", "key=a|b|c"},
      {{"--exclude=a", "--exclude=b,a"}, "exclude = ['a', 'b']", "exclude=a|b"},
      {{"--type", "a=uuid", "--type", "b=date"},
       "types = { a = 'uuid', b = 'date' }",
       "type:a=uuid type:b=date"},
      {{"--epoch", "at=ms"}, "epoch = { at = 'ms' }", "epoch:at=ms"},
      {{"--rename", "mail=email"}, "rename = { mail = 'email' }", "rename:mail=email"},
      {{"--timestamp-precision=0"}, "timestamp_precision = 0", "precision=0"},
      {{"--number-scale=2"}, "number_scale = 2", "scale=2"},
      {{"--truncate"}, "truncate = true", "truncate"},
      {{"--zone=Asia/Tokyo"}, "zone = 'Asia/Tokyo'", "zone=Asia/Tokyo"},
      {{"--trim-spaces"}, "trim_spaces = true", "trim"},
      {{"--empty-as-null"}, "empty_as_null = true", "empty"},
      {{"--date-order=dmy"}, "date_order = 'dmy'", "day-first"},
      {{"--decimal-mark=,"}, "decimal_mark = ','", "mark=,"},
      {{"--filter", "a in (1,2)"},
       "filter = 'a in (1,2)'",
       "source(filter=a in (1,2)) target(filter=a in (1,2))"},
      {{"--query", "select 1"},
       "query = 'select 1'",
       "source(query=select 1) target(query=select 1)"},
      {{"--encoding=latin1"},
       "encoding = 'latin1'",
       "source(encoding=latin1) target(encoding=latin1)"},
      {{"--null=NA"}, "null = 'NA'", "source(null=NA) target(null=NA)"},
      {{"--columns", "a, b"},
       "columns = ['a', 'b']",
       "source(column=a|column=b) target(column=a|column=b)"},
      {{"--delimiter=;"}, "delimiter = ';'", "source(delimiter=;) target(delimiter=;)"},
      {{"--escape=quote"}, "escape = 'quote'", "source(escape=quote) target(escape=quote)"},
      {{"--min-rows=28"}, "min_rows = 28", "least=28"},
      {{"--ignore-newer=at=2030-01-02"}, "ignore_newer = 'at=2030-01-02'", "until=at=2030-01-02"},
      {{"--heartbeat=beat.at"}, "heartbeat = 'beat.at'", "heartbeat=beat.at"},
      {{"--wait-cmd", "sleep 1"}, "wait_cmd = 'sleep 1'", "command=sleep 1"},
      {{"--timeout=90s"}, "timeout = '90s'", "timeout=1m30s"},
      {{"--settle=0s"}, "settle = '0s'", "settle=0"},
      {{"--max-rows-per-second=50"}, "max_rows_per_second = 50", "rate=50"},
      {{"--short-snapshots"}, "short_snapshots = true", "short"},
      {{"--max-snapshot-time=1h"}, "max_snapshot_time = '1h'", "snapshot=1h"},
  };
  std::set<std::string> untested;
  for (const TableOption& option : TableOptions()) untested.emplace(option.key);
  for (const auto& [arguments, toml, spec] : examples) {
    untested.erase(toml.substr(0, toml.find(' ')));
    EXPECT_EQ(Show(Must(FromArguments(arguments))), spec);
    EXPECT_EQ(Show(Must(FromJobFile(toml))), spec);
    EXPECT_EQ(Show(Must(FromDataset(toml))), spec);
  }
  EXPECT_THAT(untested, IsEmpty());
}

TEST(TableOptions, ABadValueIsRefusedEverywhereUnderTheOptionsName) {
  for (const auto& [arguments, toml, why] : std::vector<Example>{
           {{"--timestamp-precision=7"}, "timestamp_precision = 7", "whole number from 0 to 6"},
           {{"--number-scale=1.5"}, "number_scale = 1.5", "whole number from 0 to 100"},
           {{"--min-rows=-1"}, "min_rows = -1", "whole number"},
           {{"--type=a=int"}, "types = { a = 'int' }", "it must be text, number"},
           {{"--delimiter=ab"}, "delimiter = 'ab'", "one punctuation mark"},
           {{"--ignore-newer=at=soon"}, "ignore_newer = 'at=soon'", "a number, a date"},
           {{"--heartbeat=beat"}, "heartbeat = 'beat'", "TABLE.COLUMN"},
           {{"--timeout=5"}, "timeout = '5'", "duration"}}) {
    const std::string flag = arguments[0].substr(0, arguments[0].find('='));
    const std::string key = toml.substr(0, toml.find(' '));
    EXPECT_THAT(Outcome(FromArguments(arguments)), AllOf(HasSubstr(flag), HasSubstr(why)));
    EXPECT_THAT(Outcome(FromJobFile(toml)),
                AllOf(HasSubstr("line 2: datasets.t." + key), HasSubstr(why)));
    EXPECT_THAT(Outcome(FromDataset(toml)), AllOf(HasSubstr("datasets.d." + key), HasSubstr(why)));
  }
  EXPECT_THAT(Outcome(FromArguments({"--rename=a"})), HasSubstr("a column, = and a value"));
  EXPECT_THAT(Outcome(FromJobFile("min_rows = '5'")), HasSubstr("whole number"));
  EXPECT_THAT(Outcome(FromJobFile("truncate = 1")), HasSubstr("true or false"));
}

TEST(TableOptions, TheFormForOneSideWinsWhateverTheOrder) {
  const std::string spec = "source(null=-) target(null=NA)";
  EXPECT_EQ(Show(Must(FromArguments({"--source-null=-", "--null=NA"}))), spec);
  EXPECT_EQ(Show(Must(FromJobFile("source_null = '-'\nnull = 'NA'"))), spec);
  EXPECT_THAT(Outcome(FromDataset("source_null = '-'")), HasSubstr("unknown key"));
}

TEST(TableOptions, AnEntryAddsColumnsToWhatItInheritsAndReplacesTheRest) {
  const std::string own =
      "key = 'k'\nexclude = 'y'\ntypes.b = 'date'\ntruncate = false\nmin_rows = 0";
  const std::string spec = "key=k exclude=x|y type:a=uuid type:b=date trim";
  const TableSpec general = Must(FromArguments(
      {"--key=id", "--exclude=x", "--type=a=uuid", "--truncate", "--trim-spaces", "--min-rows=3"}));
  EXPECT_EQ(Show(Must(FromJobFile(own, general))), spec);

  const DatasetConfig dataset = Must(Dataset(
      "url = 'sqlite:x'\ntables = '*'\nkey = 'id'\nexclude = 'x'\ntypes.a = 'uuid'\n"
      "truncate = true\ntrim_spaces = true\nmin_rows = 3\n[datasets.d.per_table.'log_*']\n" +
      own));
  EXPECT_EQ(Show(dataset.SpecFor("log_2030")), spec);
  EXPECT_EQ(Show(dataset.SpecFor("orders")), Show(general));
}

TEST(TableOptions, ADatasetRefusesWhatCannotApplyToIt) {
  const std::string pushed = "url = 'push:'\ncolumns.id = 'number'\nkey = 'id'\n";
  const std::string many = "url = 'postgresql:///x'\ntables = '*'\n";
  EXPECT_EQ(Show(Must(Dataset(pushed + "min_rows = 1\ntimeout = '2s'")).spec),
            "key=id least=1 timeout=2s");
  EXPECT_EQ(Must(Dataset("url = 'sqlite:x'\nquery = 'select 1'")).table, "d");
  for (const auto& [toml, why] : std::vector<std::pair<std::string, std::string>>{
           {pushed + "filter = 'id > 1'", "filter: unknown key"},
           {pushed + "epoch.id = 's'", "must declare each of these as a timestamp"},
           {many + "query = 'select 1'", "query: it takes the place of one `table`"},
           {many + "follow = true\nper_table.t.query = 'select 1'", "a query cannot be followed"},
           {many + "per_table.t.heartbeat = 'a.b'", "per_table.t.heartbeat: unknown key"},
           {"url = 'sqlite:x'\ntable = 't'\nper_table.t.key = 'a'", "it goes with `tables`"},
           {"url = 'sqlite:x'\ntable = 't'\nfollow = true", "no log that can be followed"}}) {
    EXPECT_THAT(Outcome(Dataset(toml)), HasSubstr(why));
  }
}

}  // namespace
}  // namespace reckon
