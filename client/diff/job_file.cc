#include "client/diff/job_file.h"

#include "client/diff/cut_off.h"
#include "common/base/file.h"
#include "common/config/dataset_section.h"
#include "common/table/heartbeat.h"

namespace reckon {
namespace {

JobEntry ReadEntry(const std::string& name, Section section, const TableSettings& defaults) {
  section.AllowOnly(
      WithRuleKeys({"table", "tables", "target_table", "source_filter", "target_filter",
                    "source_query", "target_query", "min_rows", "ignore_newer", "exclude_tables",
                    "settle", "wait_cmd", "heartbeat", "max_rows_per_second", "short_snapshots"}));
  if (name.empty()) section.Reject("table", "its section needs a name");
  JobEntry entry{name, section.List(section.Has("tables") ? "tables" : "table"),
                 section.List("exclude_tables"), section.Text("target_table"), defaults};
  if (entry.tables.empty()) entry.tables = {name};
  if (section.Has("tables") && (section.Has("table") || section.Has("target_table")))
    section.Reject("tables", "it goes with neither `table` nor `target_table`");
  if (section.Has("exclude_tables") && !section.Has("tables"))
    section.Reject("exclude_tables", "it goes with `tables`");
  TableSettings& settings = entry.settings;
  for (const Role role : {kSource, kTarget}) {
    ReadOptions& reading = settings.readings[role];
    ReadRules(section, settings.rules, reading);
    if (section.Has(NameOf(role) + "_filter"))
      reading.filter = section.Text(NameOf(role) + "_filter");
    if (section.Has(NameOf(role) + "_query")) reading.query = section.Text(NameOf(role) + "_query");
  }
  section.Count("min_rows", settings.min_rows);
  section.Parse("ignore_newer", settings.ignore_newer, ParseCutOff);
  section.Parse("settle", settings.wait_policy.settle, ParseDuration);
  if (section.Has("wait_cmd")) settings.wait_policy.wait_command = section.Text("wait_cmd");
  section.Parse("heartbeat", settings.wait_policy.heartbeat, ParseHeartbeat);
  ReadPace(section, settings.pace);
  return entry;
}

}  // namespace

absl::StatusOr<std::vector<JobEntry>> LoadJobFile(const std::string& path,
                                                  const TableSettings& defaults) {
  ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  ASSIGN_OR_RETURN(const toml::table table, Within(path, ParseToml(text)));
  absl::Status fault;
  Section top(table, "", fault);
  top.AllowOnly({"datasets"});
  Section datasets = top.Table("datasets");
  std::vector<JobEntry> entries;
  for (const std::string& name : datasets.Keys())
    entries.push_back(ReadEntry(name, datasets.Table(name), defaults));
  RETURN_IF_ERROR(Within(path, fault));
  return entries;
}

}  // namespace reckon
