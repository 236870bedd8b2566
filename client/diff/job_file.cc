#include "client/diff/job_file.h"

#include "common/base/file.h"
#include "common/config/table_section.h"

namespace reckon {
namespace {

JobEntry ReadEntry(const std::string& name, Section section, const TableSpec& defaults) {
  const TableSpec spec =
      ReadTableSpec(section, SpecPlace::kJobFile,
                    {"table", "tables", "target_table", "exclude_tables"}, defaults);
  if (name.empty()) section.Reject("table", "its section needs a name");
  JobEntry entry{name, section.List(section.Has("tables") ? "tables" : "table"),
                 section.List("exclude_tables"), section.Text("target_table"), spec};
  if (entry.tables.empty()) entry.tables = {name};
  if (section.Has("tables") && (section.Has("table") || section.Has("target_table")))
    section.Reject("tables", "it goes with neither `table` nor `target_table`");
  if (section.Has("exclude_tables") && !section.Has("tables"))
    section.Reject("exclude_tables", "it goes with `tables`");
  return entry;
}

}  // namespace

absl::StatusOr<std::vector<JobEntry>> ParseJobFile(std::string_view toml,
                                                   const TableSpec& defaults) {
  ASSIGN_OR_RETURN(const toml::table table, ParseToml(toml));
  absl::Status fault;
  Section top(table, "", fault);
  top.AllowOnly({"datasets"});
  Section datasets = top.Table("datasets");
  std::vector<JobEntry> entries;
  for (const std::string& name : datasets.Keys())
    entries.push_back(ReadEntry(name, datasets.Table(name), defaults));
  RETURN_IF_ERROR(fault);
  return entries;
}

absl::StatusOr<std::vector<JobEntry>> LoadJobFile(const std::string& path,
                                                  const TableSpec& defaults) {
  ASSIGN_OR_RETURN(const std::string toml, ReadSmallFile(path));
  return Within(path, ParseJobFile(toml, defaults));
}

}  // namespace reckon
