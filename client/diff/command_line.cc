#include "client/diff/command_line.h"

#include <absl/strings/str_split.h>

#include "client/diff/cut_off.h"
#include "common/base/units.h"
#include "common/source/csv/options.h"
#include "common/table/heartbeat.h"

namespace reckon {
namespace {

template <int kLeast, int kMost>
absl::StatusOr<int> ParseBetween(std::string_view text) {
  const uint64_t number = ParseCount(text).value_or(UINT64_MAX);
  if (std::cmp_greater_equal(number, kLeast) && number <= kMost) return static_cast<int>(number);
  return Fail(Reason::kBadInput, "it must be a whole number from {} to {}", kLeast, kMost);
}

using Assignment = std::pair<std::string, std::string>;

absl::StatusOr<Assignment> ParseAssignment(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals >= text.size() - 1)
    return Fail(Reason::kBadInput, "it needs a column, = and a value");
  return Assignment(text.substr(0, equals), text.substr(equals + 1));
}

absl::StatusOr<std::pair<std::string, Type>> ParseColumnType(std::string_view text) {
  ASSIGN_OR_RETURN(const Assignment assignment, ParseAssignment(text));
  if (const std::optional<Type> type = TypeNamed(assignment.second))
    return std::pair(assignment.first, *type);
  return Fail(Reason::kBadInput, "the types are {}", AllTypeNames());
}

absl::StatusOr<std::string> ParseText(std::string_view text) { return std::string(text); }

absl::StatusOr<std::vector<std::string>> ParseNames(std::string_view text) {
  std::vector<std::string> names = absl::StrSplit(std::string(text), ',');
  for (std::string& name : names) absl::StripAsciiWhitespace(&name);
  return names;
}

// --NAME sets both sides, and --source-NAME and --target-NAME one.
template <typename T>
void AddForSides(CLI::App& command, const std::string& name,
                 absl::StatusOr<T> (*parse)(std::string_view), T ReadOptions::*field,
                 TableSettings& settings, const std::string& value_name, const std::string& help) {
  const auto set_both = [&settings, field](const T& value) {
    for (ReadOptions& reading : settings.readings) reading.*field = value;
  };
  AddParsed(command, "--" + name, parse, set_both, value_name, help);
  for (const Role role : {kSource, kTarget}) {
    AddParsed(command, "--" + NameOf(role) + "-" + name, parse,
              Into(settings.readings[role].*field), value_name, "The same, for one side");
  }
}

void AddRuleOptions(CLI::App& command, Rules& rules) {
  AddRepeated(command, "--key", rules.key, "A,B", "Default: the primary key or a unique index")
      ->delimiter(',');
  AddRepeated(command, "--exclude", rules.exclude, "C,D", "Columns to leave out")->delimiter(',');
  AddParsed(
      command, "--type", ParseColumnType,
      [&rules](const auto& rule) { rules.types[rule.first] = rule.second; }, "COL=TYPE",
      "Read a column as number, timestamp, date, uuid, json, ...")
      ->trigger_on_parse();
  ValueRules& values = rules.values;
  AddParsed(command, "--timestamp-precision", ParseBetween<0, kMaxTimestampPrecision>,
            Into(values.timestamp_precision), "N", "Round times to this many decimals");
  AddParsed(command, "--number-scale", ParseBetween<0, kMaxNumberScale>, Into(values.number_scale),
            "N", "Round numbers to this many decimals");
  command.add_flag("--truncate", values.truncate, "Cut those two off instead");
  AddParsed(command, "--zone", ParseZone, Into(values.zone), "ZONE", "Of timestamps that have none")
      ->default_str("UTC");
  command.add_flag("--trim-spaces", values.trim_spaces, "Trailing spaces do not count");
  command.add_flag("--empty-as-null", values.empty_as_null, "Empty text equals NULL");
  AddParsed(command, "--date-order", ParseDateOrder, Into(values.date_order), "dmy|mdy",
            "How to read 03/04/2030");
  AddParsed(command, "--decimal-mark", ParseDecimalMark, Into(values.decimal_mark), ".|,",
            "How to read 1,234");
}

}  // namespace

void AddSelectionOptions(CLI::App& command, bool urls_required, DiffOptions& options) {
  command
      .add_option("SOURCE", options.urls[kSource],
                  "The authority: postgresql://..., mysql://..., sqlite:PATH or PATH.csv")
      ->required(urls_required);
  command.add_option("TARGET", options.urls[kTarget], "The copy")->required(urls_required);
  AddRepeated(command, "--table", options.tables, "NAME",
              "Or a pattern. Default: every table on either side");
  AddRepeated(command, "--exclude-table", options.excluded_tables, "PATTERN",
              "Tables to leave out");
  AddRepeated(command, "--schema", options.schemas, "SRC[=DST]",
              "Only the tables of this PostgreSQL schema");
  TableSettings& settings = options.settings;
  AddRuleOptions(command, settings.rules);
  AddForSides(command, "filter", ParseText, &ReadOptions::filter, settings, "SQL",
              "A condition on the rows");
  AddForSides(command, "query", ParseText, &ReadOptions::query, settings, "SQL",
              "A SELECT, in place of a table");
  AddForSides(command, "encoding", ParseText, &ReadOptions::encoding, settings, "NAME",
              "Of a file with no byte-order mark. Default: UTF-8");
  AddForSides(command, "null", ParseText, &ReadOptions::null_text, settings, "TEXT",
              "How a file spells NULL. Default: an empty cell");
  AddForSides(command, "columns", ParseNames, &ReadOptions::columns, settings, "A,B,C",
              "The columns of a file that has no header");
  AddForSides(command, "delimiter", ParseDelimiter, &ReadOptions::delimiter, settings, "C",
              "Of a file. Default: comma, semicolon or tab");
  AddForSides(command, "escape", ParseEscape, &ReadOptions::escape, settings, "backslash|quote",
              "A file is escaped as by COPY and mysql, or quoted as CSV is");
  AddParsed(command, "--heartbeat", ParseHeartbeat, Into(settings.wait_policy.heartbeat),
            "TABLE.COLUMN", "A growing value that the pipeline carries; waits until it arrives");
}

void AddDiffOptions(CLI::App& command, DiffOptions& options) {
  constexpr int kMaxJobs = 64;
  command.add_option("--config", options.job_file, "A job file, with settings for each table")
      ->type_name("FILE");
  command
      .add_option("--from", options.earlier_report,
                  "Look again only at what this jsonl report left open")
      ->type_name("REPORT");
  AddParsed(command, "--min-rows", ParseCount, Into(options.settings.min_rows), "N",
            "A side with fewer is incomplete");
  AddParsed(command, "--ignore-newer", ParseCutOff, Into(options.settings.ignore_newer),
            "COL=VALUE", "Leave out rows that are newer on either side");
  AddParsed(command, "--jobs", ParseBetween<1, kMaxJobs>, Into(options.jobs), "N",
            "Tables at a time, and connections to each side")
      ->default_str("4");
  command
      .add_option("--wait-cmd", options.settings.wait_policy.wait_command,
                  "Ends once the target has all that the source had when it began")
      ->type_name("COMMAND");
  AddParsed(command, "--max-rows-per-second", ParseCount,
            Into(options.settings.pace.rows_per_second), "N", "Limits each scan");
  command.add_flag("--short-snapshots", options.settings.pace.short_snapshots,
                   "Scan in key order, holding no snapshot for long");
  AddChoice(command, "--hash", {{"sha256", HashAlgorithm::kSha256}, {"xxh3", HashAlgorithm::kXxh3}},
            options.hash, "For fingerprints; xxh3 is faster, and not cryptographic");
  AddParsed(command, "--memory", ParseSize, Into(options.memory_bytes), "SIZE",
            "For sorting; more goes to $TMPDIR")
      ->default_str("512MB");
}

}  // namespace reckon
