#include "common/table/option_table.h"

#include <algorithm>
#include <array>

#include "common/base/units.h"
#include "common/row/instants.h"
#include "common/source/file_options.h"
#include "common/table/heartbeat.h"

namespace reckon {
namespace {

using Setting = TableOption::Setting;
using enum TableOption::Shape;
using enum TableOption::Group;
using enum TableOption::Reach;

template <typename T, typename Value>
absl::Status Assign(T& out, const Value& value) {
  out = value;
  return absl::OkStatus();
}

template <typename T, typename Value>
absl::Status Assign(T& out, const absl::StatusOr<Value>& parsed) {
  if (parsed.ok()) out = *parsed;
  return parsed.status();
}

absl::Status AssignFlag(bool& out, const OptionValue& value) {
  return Assign(out, value.text == "true");
}

absl::Status AssignDecimals(std::optional<int>& out, const OptionValue& value, int most) {
  return Assign(out, ParseBetween(value.text, 0, most));
}

// Excluded columns add up, so that a table's own list extends the general one.
absl::Status Exclude(Setting s) {
  std::vector<std::string>& excluded = s.spec.rules.exclude;
  for (const std::string& column : s.value.list) {
    if (std::ranges::count(excluded, column) == 0) excluded.push_back(column);
  }
  return absl::OkStatus();
}

constexpr auto kOptions = std::to_array<TableOption>({
    // Columns.
    {"key", kList, kReading, kPushedToo,
     [](Setting s) { return Assign(s.spec.rules.key, s.value.list); }, "A,B",
     "Default: the primary key or a unique index"},
    {"exclude", kList, kReading, kPushedToo, Exclude, "C,D", "Columns to leave out"},
    {"types", kByColumn, kReading, kBothSides,
     [](Setting s) { return Assign(s.spec.rules.types[s.value.column], ParseType(s.value.text)); },
     "COL=TYPE", "Read a column as number, timestamp, date, uuid, json, ...", "", "type"},
    {"epoch", kByColumn, kReading, kPushedToo,
     [](Setting s) {
       return Assign(s.spec.rules.epochs[s.value.column], ParseEpochUnit(s.value.text));
     },
     "COL=s|ms|us|ns", "Read a number as a timestamp, counted from 1970"},
    {"rename", kByColumn, kReading, kBothSides,
     [](Setting s) { return Assign(s.spec.rules.renames[s.value.column], s.value.text); },
     "OLD=NEW", "A column goes by another name, which the other options then use"},

    // Values.
    {"timestamp_precision", kNumber, kReading, kPushedToo,
     [](Setting s) {
       return AssignDecimals(s.spec.rules.values.timestamp_precision, s.value,
                             kMaxTimestampPrecision);
     },
     "N", "Round times to this many decimals"},
    {"number_scale", kNumber, kReading, kPushedToo,
     [](Setting s) {
       return AssignDecimals(s.spec.rules.values.number_scale, s.value, kMaxNumberScale);
     },
     "N", "Round numbers to this many decimals"},
    {"truncate", kFlag, kReading, kPushedToo,
     [](Setting s) { return AssignFlag(s.spec.rules.values.truncate, s.value); }, "",
     "Cut those two off instead"},
    {"zone", kText, kReading, kPushedToo,
     [](Setting s) { return Assign(s.spec.rules.values.zone, ParseZone(s.value.text)); }, "ZONE",
     "Of timestamps that have none", "UTC"},
    {"trim_spaces", kFlag, kReading, kPushedToo,
     [](Setting s) { return AssignFlag(s.spec.rules.values.trim_spaces, s.value); }, "",
     "Trailing spaces do not count"},
    {"empty_as_null", kFlag, kReading, kPushedToo,
     [](Setting s) { return AssignFlag(s.spec.rules.values.empty_as_null, s.value); }, "",
     "Empty text equals NULL"},
    {"date_order", kText, kReading, kPushedToo,
     [](Setting s) { return Assign(s.spec.rules.values.date_order, ParseDateOrder(s.value.text)); },
     "dmy|mdy", "How to read 03/04/2030"},
    {"decimal_mark", kText, kReading, kPushedToo,
     [](Setting s) {
       return Assign(s.spec.rules.values.decimal_mark, ParseDecimalMark(s.value.text));
     },
     ".|,", "How to read 1,234"},

    // Rows of a database.
    {"filter", kText, kReading, kEachSide,
     [](Setting s) { return Assign(s.reading.filter, s.value.text); }, "SQL",
     "A condition on the rows"},
    {"query", kText, kReading, kEachSide,
     [](Setting s) { return Assign(s.reading.query, s.value.text); }, "SQL",
     "A SELECT, in place of a table"},

    // Files.
    {"encoding", kText, kReading, kEachSide,
     [](Setting s) { return Assign(s.reading.encoding, s.value.text); }, "NAME",
     "Of a file with no byte-order mark. Default: UTF-8"},
    {"null", kText, kReading, kEachSide,
     [](Setting s) {
       return Assign(s.reading.null_text, s.value.text.empty() ? kEmptyCell : s.value.text);
     },
     "TEXT", "How a file spells NULL. Default: an empty cell"},
    {"columns", kList, kReading, kEachSide,
     [](Setting s) { return Assign(s.reading.columns, s.value.list); }, "A,B,C",
     "The columns of a file that has no header"},
    {"delimiter", kText, kReading, kEachSide,
     [](Setting s) { return Assign(s.reading.delimiter, ParseDelimiter(s.value.text)); }, "C",
     "Of a file. Default: comma, semicolon, tab or pipe"},
    {"escape", kText, kReading, kEachSide,
     [](Setting s) { return Assign(s.reading.escape, ParseEscape(s.value.text)); },
     "backslash|quote|none", "A file is escaped as by COPY and mysql, quoted as CSV is, or neither"},

    // The verdict.
    {"min_rows", kNumber, kRunning, kPushedToo,
     [](Setting s) { return Assign(s.spec.min_rows, ParseCount(s.value.text)); }, "N",
     "A side with fewer is incomplete"},
    {"ignore_newer", kText, kRunning, kBothSides,
     [](Setting s) { return Assign(s.spec.ignore_newer, ParseCutOff(s.value.text)); }, "COL=VALUE",
     "Leave out rows that are newer on either side"},

    // Writes that are on their way.
    {"heartbeat", kText, kReading, kBothSides,
     [](Setting s) { return Assign(s.spec.wait_policy.heartbeat, ParseHeartbeat(s.value.text)); },
     "TABLE.COLUMN", "A growing value that the pipeline carries; waits until it arrives"},
    {"wait_cmd", kText, kRunning, kPushedToo,
     [](Setting s) { return Assign(s.spec.wait_policy.wait_command, s.value.text); }, "COMMAND",
     "Ends once the target has all that the source had when it began"},
    {"timeout", kText, kWaiting, kPushedToo,
     [](Setting s) { return Assign(s.spec.wait_policy.timeout, ParseDuration(s.value.text)); },
     "DURATION", "How long to wait for a side that is behind", "60s"},
    {"settle", kText, kWaiting, kPushedToo,
     [](Setting s) { return Assign(s.spec.wait_policy.settle, ParseDuration(s.value.text)); },
     "DURATION", "How long a write may take to arrive, where no replication is visible", "5s"},

    // The load on the database.
    {"max_rows_per_second", kNumber, kRunning, kBothSides,
     [](Setting s) { return Assign(s.spec.pace.rows_per_second, ParseCount(s.value.text)); }, "N",
     "Limits each scan"},
    {"short_snapshots", kFlag, kRunning, kBothSides,
     [](Setting s) { return AssignFlag(s.spec.pace.short_snapshots, s.value); }, "",
     "Scan in key order, holding no snapshot for long"},
    {"max_snapshot_time", kText, kRunning, kBothSides,
     [](Setting s) { return Assign(s.spec.pace.max_snapshot_time, ParseDuration(s.value.text)); },
     "DURATION", "A scan that would hold one snapshot for longer starts over with short ones",
     "3m"},
});

}  // namespace

std::string TableOption::KeyFor(std::optional<Role> side) const {
  return (side ? NameOf(*side) + "_" : "") + std::string(key);
}

std::string TableOption::FlagFor(std::optional<Role> side) const {
  std::string flag = "--" + (other_name.empty() ? KeyFor(side) : std::string(other_name));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::vector<std::optional<Role>> TableOption::Forms() const {
  if (reach != kEachSide) return {std::nullopt};
  return {std::nullopt, kSource, kTarget};
}

absl::Status TableOption::Apply(const OptionValue& value, std::optional<Role> side,
                                TableSpec& spec) const {
  RETURN_IF_ERROR(set({value, spec, spec.readings[side.value_or(kSource)]}));
  if (side || reach != kEachSide) return absl::OkStatus();
  return set({value, spec, spec.readings[kTarget]});
}

std::span<const TableOption> TableOptions() { return kOptions; }

absl::StatusOr<Type> ParseType(std::string_view name) {
  if (const std::optional<Type> type = TypeNamed(name)) return *type;
  return Fail(Reason::kBadInput, "it must be {}", AllTypeNames());
}

absl::StatusOr<int> ParseBetween(std::string_view text, int least, int most) {
  const std::optional<int> number = ParseWhole<int>(text);
  if (number && *number >= least && *number <= most) return *number;
  return Fail(Reason::kBadInput, "it must be a whole number from {} to {}", least, most);
}

}  // namespace reckon
