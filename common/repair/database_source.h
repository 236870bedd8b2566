#pragma once

#include "common/repair/source_table.h"

namespace reckon::repair {

// A source table that is read straight from its database. The pools must outlive it.
class DatabaseSource final : public SourceTable {
 public:
  // If `target_is_filtered`, rows are looked up by key without the plan's filter. A row that has
  // only left the filter of both sides is then seen to exist, and is not deleted.
  DatabaseSource(DatabasePool& database, TablePlan plan, bool target_is_filtered, PagePool& pool);

  const Layout& layout() const override { return plan_.layout; }
  absl::Status ReadVerbatim(std::span<Finding* const> findings, VerbatimVisitor visit,
                            const std::stop_token& stop) override;
  absl::Status ReadStates(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                          RowVisitor visit, const std::stop_token& stop) override;
  absl::StatusOr<v1::Position> ReadPosition(const std::stop_token& stop) override;
  absl::StatusOr<bool> IsEmpty(const std::stop_token& stop) override;

 private:
  DatabasePool& database_;
  TablePlan plan_;
  PagePool& pool_;
};

}  // namespace reckon::repair
