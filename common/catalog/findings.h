// What a comparison of two catalogs has found, and how that goes into a report.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/report/report.h"

namespace reckon {

// Stands for a table's name in the summary of all that belongs to no table.
inline constexpr std::string_view kDatabaseLabel = "(database)";

struct TableFindings {
  std::vector<v1::DefinitionDifference> definitions;
  std::vector<v1::Sequence> sequences;
  std::string not_replicated;
  // What could not be seen. Each makes the result incomplete.
  std::vector<absl::Status> doubts;

  // Whether it keeps a table from being called the same.
  bool has_faults() const { return !definitions.empty() || !sequences.empty() || !doubts.empty(); }
  // Adds it unless it is there already.
  void AddDoubt(const absl::Status& doubt);
};

struct CatalogFindings {
  // By label. The empty label has what belongs to no table.
  std::map<std::string, TableFindings> tables;
  // In words for the closing line.
  std::vector<std::string> not_compared;
  // The target is no file or pushed dataset, which have nothing but rows.
  bool has_database = false;

  bool HasFaults(const std::string& label) const;

  // Adds the findings on the summary's table to it, which may make it different or incomplete.
  void Annotate(v1::Summary& summary) const;

  // Gives `sink` a summary of what belongs to no table, if anything is wrong with that.
  absl::Status ReportDatabase(const std::string& peer, const EventSink& sink) const;
};

// Such as "schemas a, b", or with many names "schemas a, b and 7 more".
std::string NameSome(std::string_view what, const std::set<std::string>& names);

}  // namespace reckon
