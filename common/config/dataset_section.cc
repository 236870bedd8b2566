#include "common/config/dataset_section.h"

#include "common/config/table_section.h"
#include "common/source/engine.h"
#include "common/source/password_file.h"
#include "common/table/option_table.h"

namespace reckon {
namespace {

// Adds the keys that every kind of dataset has.
std::set<std::string> WithCommonKeys(std::set<std::string> keys) {
  keys.insert({"url", "table", "hash", "source", "interval"});
  return keys;
}

void ReadPushed(const std::string& name, Section& section, DatasetConfig& dataset) {
  dataset.spec = ReadTableSpec(section, SpecPlace::kPushedDataset, WithCommonKeys({"columns"}));
  Section columns = section.Table("columns");
  for (const std::string& column : columns.Keys())
    columns.Parse(column, dataset.columns.emplace_back(Column{column}).type, ParseType);
  if (dataset.table.empty()) dataset.table = name;
  if (dataset.columns.empty())
    section.Reject("columns", R"(a pushed dataset needs them, such as { id = "number" })");
  if (dataset.spec.rules.key.empty()) section.Reject("key", "a pushed dataset needs one");
  const Schema declared{dataset.columns};
  for (const auto& [name_of_column, unit] : dataset.spec.rules.epochs) {
    const std::optional<size_t> column = declared.Find(name_of_column);
    if (!column || declared.columns[*column].type != Type{Kind::kTimestamp})
      section.Reject("epoch", "`columns` must declare each of these as a timestamp");
  }
  section.Check("key", Layout::Make(declared, dataset.spec.rules).status());
}

// Only the form of the URL is checked. Nothing connects while a config is read.
std::string ReadLogin(Section& section, const char* url_key, const char* password_key,
                      const std::filesystem::path& folder) {
  section.Require(url_key);
  std::string url = AnchorUrl(section.Text(url_key), folder);
  if (section.Has(password_key)) {
    if (EngineOf(url).path_start)
      section.Reject(password_key, "this kind of database has no password");
    url = WithPasswordFile(url, folder / section.Text(password_key));
  }
  section.Check(url_key, OpenDatabase(url).status());
  return url;
}

void ReadRepairUrl(Section& section, const std::filesystem::path& folder, DatasetConfig& dataset) {
  if (!section.Has("repair_url") && !section.Has("repair_password_file")) return;
  dataset.repair_url = ReadLogin(section, "repair_url", "repair_password_file", folder);
  if (EngineOf(dataset.url).open_writer == nullptr)
    section.Reject("repair_url", "a file cannot be repaired, only a database");
  if (&EngineOf(dataset.repair_url) != &EngineOf(dataset.url))
    section.Reject("repair_url", "it must reach the database of `url`");
}

void ReadUrl(Section& section, const std::filesystem::path& folder, DatasetConfig& dataset) {
  dataset.url = ReadLogin(section, "url", "password_file", folder);
  const Engine& engine = EngineOf(dataset.url);
  dataset.is_file = engine.is_file;
  ReadRepairUrl(section, folder, dataset);
  dataset.follow = section.Flag("follow");
  if (dataset.follow && engine.open_change_log == nullptr)
    section.Reject("follow", "this kind of database has no log that can be followed");
}

void CheckQuery(Section& section, const DatasetConfig& dataset) {
  if (dataset.follow && section.Has("query"))
    section.Reject("query", "a query cannot be followed; give it a dataset without `follow`");
}

void ReadTables(const std::string& name, Section& section, DatasetConfig& dataset) {
  dataset.tables = section.List("tables");
  dataset.exclude_tables = section.List("exclude_tables");
  CheckQuery(section, dataset);
  if (section.Has("query")) {
    if (section.Has("tables")) section.Reject("query", "it takes the place of one `table`");
    if (dataset.table.empty()) dataset.table = name;
  }
  if (dataset.table.empty() == dataset.tables.empty())
    section.Reject("table", "a dataset has either `table` or `tables`");
  for (const char* key : {"exclude_tables", "per_table"}) {
    if (section.Has(key) && dataset.tables.empty()) section.Reject(key, "it goes with `tables`");
  }
  Section entries = section.Table("per_table");
  for (const std::string& tables : entries.Keys()) {
    Section entry = entries.Table(tables);
    dataset.per_table[tables] = ReadTableSpec(entry, SpecPlace::kDatasetTable, {}, dataset.spec);
    CheckQuery(entry, dataset);
  }
}

void ReadScanned(const std::string& name, Section& section, const std::filesystem::path& folder,
                 DatasetConfig& dataset) {
  dataset.spec = ReadTableSpec(
      section, SpecPlace::kDataset,
      WithCommonKeys({"tables", "exclude_tables", "per_table", "share_values", "follow", "refresh",
                      "max_age", "password_file", "repair_url", "repair_password_file"}));
  ReadUrl(section, folder, dataset);
  dataset.share_values = section.Flag("share_values");
  if (dataset.follow) dataset.refresh = absl::Hours(24);
  section.Parse("refresh", dataset.refresh, AtLeast(absl::Seconds(1)));
  section.Parse("max_age", dataset.max_age, ParseDuration);
  ReadTables(name, section, dataset);
}

}  // namespace

DatasetConfig ReadDataset(const std::string& name, Section section,
                          const std::filesystem::path& folder) {
  DatasetConfig dataset;
  dataset.url = section.Text("url");
  dataset.table = section.Text("table");
  dataset.source = section.Text("source");
  section.Parse("hash", dataset.hash, Expecting(HashAlgorithmNamed, "sha256 or xxh3"));
  section.Parse("interval", dataset.interval, AtLeast(absl::Seconds(1)));
  dataset.definition =
      section.Canonical({"source", "interval", "max_age", "timeout", "settle", "min_rows"});
  dataset.url == kPushUrl ? ReadPushed(name, section, dataset)
                          : ReadScanned(name, section, folder, dataset);
  return dataset;
}

}  // namespace reckon
