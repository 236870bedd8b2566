#pragma once

#include "client/diff/options.h"

namespace reckon {

// One [datasets.NAME] of a job file.
struct JobEntry {
  std::string name;
  // Names and patterns, on the source.
  std::vector<std::string> tables;
  std::vector<std::string> excluded_tables;
  // The name on the target, if the entry is for one table that is called otherwise there.
  std::string target_table;
  TableSpec settings;
};

// Each entry's settings start from `defaults`. A failure names the key and its line.
absl::StatusOr<std::vector<JobEntry>> ParseJobFile(std::string_view toml,
                                                   const TableSpec& defaults);
absl::StatusOr<std::vector<JobEntry>> LoadJobFile(const std::string& path,
                                                  const TableSpec& defaults);

}  // namespace reckon
