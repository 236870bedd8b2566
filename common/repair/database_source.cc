#include "common/repair/database_source.h"

#include <atomic>

namespace reckon::repair {

DatabaseSource::DatabaseSource(DatabasePool& database, TablePlan plan, bool target_is_filtered,
                               PagePool& pool)
    : database_(database), plan_(std::move(plan)), pool_(pool) {
  if (target_is_filtered && plan_.layout.key_width() > 0) plan_.table.options.filter.clear();
}

absl::Status DatabaseSource::ReadVerbatim(std::span<Finding* const> findings, VerbatimVisitor visit,
                                          const std::stop_token& stop) {
  TablePlan plan = plan_;
  plan.verbatim = plan_.layout.read_order();
  TableReader reader(database_, plan, pool_, stop);
  return repair::ReadVerbatim(reader, kSource, findings, visit);
}

absl::Status DatabaseSource::ReadStates(std::span<const WantedRow> wanted,
                                        absl::Duration writer_wait, RowVisitor visit,
                                        const std::stop_token& stop) {
  return TableReader(database_, plan_, pool_, stop)
      .ReadRows(wanted, writer_wait, /*share_values=*/false, visit);
}

absl::StatusOr<v1::Position> DatabaseSource::ReadPosition(const std::stop_token& stop) {
  return TableReader(database_, plan_, pool_, stop).ReadPosition();
}

absl::StatusOr<bool> DatabaseSource::IsEmpty(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop));
  std::atomic<bool> found = false;
  const auto stop_at_first = [&](const RowBatch& rows) {
    return rows.size() == 0 ? absl::OkStatus() : (found = true, Cancelled());
  };
  const auto read = database->Scan(plan_.values_only(), kWholeTable, stop_at_first, stop);
  if (!found) RETURN_IF_ERROR(read.status());
  return !found;
}

}  // namespace reckon::repair
