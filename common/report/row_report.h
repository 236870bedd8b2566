#pragma once

#include <google/protobuf/arena.h>

#include <cstdint>
#include <string_view>

#include "common/index/sorter.h"
#include "common/report/column_tally.h"
#include "common/report/report.h"
#include "common/report/report_row.h"

namespace reckon {

// Passes one table's confirmed rows on, in batches and in key order, and counts them in its
// summary. What it is given must outlive it. Not thread-safe.
class RowReport {
 public:
  // Rows after the first `max_listed` are only counted.
  RowReport(const RowDescriber& describer, PagePool& pool, const EventSink& sink,
            v1::Summary& summary, uint64_t max_listed);

  // The rows differ, for good if `settled`. Where the table has a key, they come in key order.
  absl::Status Add(std::string_view key, const CurrentRow& source, const CurrentRow& target,
                   bool settled);
  // Reports a row on which replication has stopped, in a table with a key. The sides may hold equal
  // rows now, or none, so `change` says what is wrong with it as of the applier's position.
  absl::Status AddBlocking(std::string_view key, const CurrentRow& source, const CurrentRow& target,
                           v1::Change change);
  absl::Status Finish();

  const Schema& schema() const { return describer_.schema(); }

 private:
  void Count(v1::Change change, const CurrentRow& source, const CurrentRow& target);
  // Fill in the row that NewRow() gives, and then call List().
  v1::Row& NewRow();
  absl::Status List(const v1::Row& row);
  absl::Status Flush();

  const RowDescriber& describer_;
  const EventSink& sink_;
  v1::Summary& summary_;
  // In a table with no key, a row's place is known only once its values are.
  Sorter keyless_rows_;
  ColumnTally columns_;
  // How many more rows may be listed.
  uint64_t room_;
  // A row is a dozen small objects, which an arena makes and frees far quicker than the heap.
  google::protobuf::Arena arena_;
  // On the arena. Null while there is no row to pass on.
  v1::ReconcileResponse* batch_ = nullptr;
  size_t batch_bytes_ = 0;
};

}  // namespace reckon
