// Inspecting a table takes several milliseconds, which is too much for thousands of tables in each
// comparison. So one query stamps them all, and only one whose stamp has changed is inspected.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/source/postgres/stream/inspection.h"

namespace reckon::postgres {

// Gives what InspectTable() would. Thread-safe.
class Inspector {
 public:
  // The arguments of InspectTable().
  struct Request {
    const TableName& table;
    const Layout& layout;
    std::string publication;
  };

  // A table that is missing fails alone.
  absl::StatusOr<std::vector<absl::StatusOr<TableInspection>>> InspectAll(
      Connection& connection, const std::string& own_name, std::span<const Request> requests);
  absl::StatusOr<TableInspection> Inspect(Connection& connection, const std::string& own_name,
                                          const Request& request);

  // Forgets the other tables. They go by TableName::sql().
  void KeepOnly(const std::set<std::string>& tables);

 private:
  struct Known {
    std::string stamp;
    std::vector<std::string> key;
    // It is what a request that leaves the publication open gets, too.
    bool is_first_choice = false;
    TableInspection inspection;
  };

  std::optional<TableInspection> Recall(const Request& request, const std::string& stamp) const;
  void Remember(const Request& request, std::string stamp, const TableInspection& inspection);

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::vector<Known>> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon::postgres
