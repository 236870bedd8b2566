#pragma once

#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "common/report/earlier_report.h"
#include "server/jobs/job.h"

namespace reckon {

// The tables that a reconcile or a repair was asked about. None stands for all of them.
std::vector<std::string> TablesOf(const v1::Job& job);

// What an earlier job found on one node, for a repair that writes only those keys.
struct JobKeys {
  // Fails unless the job compared `node` with a source, to its end.
  static absl::StatusOr<JobKeys> Read(const Job& job, const std::string& node,
                                      const std::stop_token& stop);

  // Whether the job showed this row as extra, in at least as many copies.
  bool ShowsAsExtra(const std::string& table, const v1::Row& row) const;

  // The node that it was compared with.
  std::string source;
  // As TablesOf() gives them.
  std::vector<std::string> tables;
  EarlierReport report;
  // By table, the rules under which it was compared. A job of an older release has none.
  std::map<std::string, std::string> rules_ids;
  // By table and then by key, how many copies of the row were extra.
  std::map<std::string, std::map<std::string, uint64_t>> extra_copies;
};

}  // namespace reckon
