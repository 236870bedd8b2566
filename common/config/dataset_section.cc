#include "common/config/dataset_section.h"

#include "common/source/csv/options.h"
#include "common/source/engine.h"
#include "common/source/password_file.h"
#include "common/table/heartbeat.h"

namespace reckon {
namespace {

std::map<std::string, Type> ReadTypes(Section section) {
  std::map<std::string, Type> types;
  for (const std::string& column : section.Keys()) {
    section.Parse(column, types[column], Expecting(TypeNamed, AllTypeNames()));
  }
  return types;
}

void ReadPushed(const std::string& name, Section& section, DatasetConfig& dataset) {
  section.AllowOnly({"url", "table", "columns", "key", "exclude", "hash", "timestamp_precision",
                     "number_scale", "truncate", "trim_spaces", "empty_as_null", "settle",
                     "wait_cmd", "source", "interval"});
  for (const auto& [column, type] : ReadTypes(section.Table("columns")))
    dataset.columns.push_back({column, type});
  if (dataset.table.empty()) dataset.table = name;
  if (dataset.columns.empty())
    section.Reject("columns", R"(a pushed dataset needs them, such as { id = "number" })");
  if (dataset.rules.key.empty()) section.Reject("key", "a pushed dataset needs one");
  section.Check("key", Layout::Make({dataset.columns}, dataset.rules).status());
}

void ReadScanned(Section& section, DatasetConfig& dataset) {
  section.AllowOnly(
      WithRuleKeys({"url", "table", "tables", "exclude_tables", "hash", "share_values", "follow",
                    "refresh", "max_rows_per_second", "short_snapshots", "settle", "wait_cmd",
                    "heartbeat", "source", "interval", "password_file"}));
  section.Require("url");
  section.Check("url", OpenDatabase(dataset.url).status());
  dataset.tables = section.List("tables");
  dataset.exclude_tables = section.List("exclude_tables");
  if (dataset.table.empty() == dataset.tables.empty()) {
    section.Reject("table", "a dataset has either `table` or `tables`");
  }
  if (section.Has("exclude_tables") && dataset.tables.empty()) {
    section.Reject("exclude_tables", "it goes with `tables`");
  }

  dataset.share_values = section.Flag("share_values");
  dataset.follow = section.Flag("follow");
  if (dataset.follow && !EngineOf(dataset.url).can_follow)
    section.Reject("follow", "only PostgreSQL can be followed");
  if (dataset.follow) dataset.refresh = absl::Hours(24);
  section.Parse("heartbeat", dataset.heartbeat, ParseHeartbeat);
  ReadPace(section, dataset.pace);
  section.Parse("refresh", dataset.refresh, AtLeast(absl::Seconds(1)));
}

}  // namespace

std::set<std::string_view> WithRuleKeys(std::set<std::string_view> keys) {
  keys.insert({"key", "exclude", "types", "rename", "filter", "encoding", "null", "columns",
               "delimiter", "escape", "timestamp_precision", "number_scale", "truncate", "zone",
               "trim_spaces", "empty_as_null", "date_order", "decimal_mark"});
  return keys;
}

void ReadRules(Section& section, Rules& rules, ReadOptions& reading) {
  if (section.Has("key")) rules.key = section.List("key");
  for (const std::string& column : section.List("exclude")) {
    if (std::ranges::count(rules.exclude, column) == 0) rules.exclude.push_back(column);
  }
  for (const auto& [column, type] : ReadTypes(section.Table("types"))) rules.types[column] = type;
  Section renames = section.Table("rename");
  for (const std::string& column : renames.Keys()) rules.renames[column] = renames.Text(column);
  for (const auto& [key, text] : {std::pair("filter", &reading.filter),
                                  {"encoding", &reading.encoding},
                                  {"null", &reading.null_text}}) {
    if (section.Has(key)) *text = section.Text(key);
  }
  section.Parse("delimiter", reading.delimiter, ParseDelimiter);
  section.Parse("escape", reading.escape, ParseEscape);
  // A pushed dataset has a key of this name too, which gives each column its type.
  if (section.Has("columns") && section.Text("url") != kPushUrl)
    reading.columns = section.List("columns");
  ValueRules& values = rules.values;
  section.Digits("timestamp_precision", kMaxTimestampPrecision, values.timestamp_precision);
  section.Digits("number_scale", kMaxNumberScale, values.number_scale);
  for (const auto& [key, flag] : {std::pair("truncate", &values.truncate),
                                  {"trim_spaces", &values.trim_spaces},
                                  {"empty_as_null", &values.empty_as_null}}) {
    if (section.Has(key)) *flag = section.Flag(key);
  }
  section.Parse("zone", values.zone, ParseZone);
  section.Parse("date_order", values.date_order, ParseDateOrder);
  section.Parse("decimal_mark", values.decimal_mark, ParseDecimalMark);
}

void ReadPace(Section& section, Pace& pace) {
  section.Count("max_rows_per_second", pace.rows_per_second);
  if (section.Has("short_snapshots")) pace.short_snapshots = section.Flag("short_snapshots");
}

DatasetConfig ReadDataset(const std::string& name, Section section,
                          const std::filesystem::path& folder) {
  DatasetConfig dataset{.url = AnchorUrl(section.Text("url"), folder),
                        .table = section.Text("table")};
  ReadRules(section, dataset.rules, dataset.reading);
  section.Parse("hash", dataset.hash, Expecting(HashAlgorithmNamed, "sha256 or xxh3"));
  section.Parse("settle", dataset.settle, ParseDuration);
  dataset.wait_command = section.Text("wait_cmd");
  dataset.source = section.Text("source");
  section.Parse("interval", dataset.interval, AtLeast(absl::Seconds(1)));
  if (section.Has("password_file") && dataset.url != kPushUrl) {
    if (dataset.url.find("://") == std::string::npos)
      section.Reject("password_file", "this kind of database has no password");
    dataset.url = WithPasswordFile(dataset.url, folder / section.Text("password_file"));
  }
  dataset.url == kPushUrl ? ReadPushed(name, section, dataset) : ReadScanned(section, dataset);
  return dataset;
}

}  // namespace reckon
