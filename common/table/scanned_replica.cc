#include "common/table/scanned_replica.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>

#include "common/index/scan_index.h"
#include "common/table/entry_collector.h"

namespace reckon {
namespace {

bool NeedsWholeScan(const absl::StatusOr<std::shared_ptr<const Snapshot>>& rest,
                    const Canceller& canceller) {
  if (rest.ok()) return *rest == nullptr;
  // Only the whole table can tell how many keys are repeated.
  if (ReasonOf(rest.status()) == Reason::kDuplicateKey) return canceller.cancelled_rows() > 0;
  return IsInterrupted(rest.status());
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Snapshot>> ScannedReplica::Pin(const Freshness& /*freshness*/,
                                                                    const ScanObserver& observer) {
  if (!scanning_.scans) return std::make_shared<ScanIndex>(pool_, Boundary{absl::Now()});
  if (const std::shared_ptr<Canceller> canceller = std::move(scanning_.canceller)) {
    const absl::Cleanup leave = [&] { canceller->Leave(); };
    absl::StatusOr<std::shared_ptr<const Snapshot>> rest = PinRest(*canceller, observer);
    if (!NeedsWholeScan(rest, *canceller)) return rest;
    // That was the one attempt that a scan gets at a long snapshot.
    if (IsInterrupted(rest.status())) plan_.pace.short_snapshots = true;
  }
  ASSIGN_OR_RETURN(ScannedTable table, reader_.Scan(observer));
  return ScanIndex::Build(*table.entries, pool_, std::move(table.boundary));
}

absl::StatusOr<std::shared_ptr<const Snapshot>> ScannedReplica::PinRest(
    Canceller& canceller, const ScanObserver& observer) {
  const Role role = scanning_.role;
  BucketSorter entries(pool_, plan_.layout.schema(), plan_.hasher);
  EntryCollector collector(plan_, observer);
  const RowConsumer consume = collector.Start([&](ByteWriter records, const RowBatch& rows) {
    if (!rows.is_urgent()) canceller.KeepInStep(role);
    ASSIGN_OR_RETURN(const ByteWriter uncancelled,
                     canceller.Sift(role, std::move(records), rows.size()));
    return entries.Add(uncancelled.view());
  });
  ASSIGN_OR_RETURN(auto connection, database_.Borrow(stop_));
  Boundary boundary{absl::Now()};
  ASSIGN_OR_RETURN(
      boundary.position,
      ScanAtPace({*connection, &database_},
                 {plan_.values_only(), consume, plan_.pace, plan_.estimated_rows}, stop_));
  connection.reset();

  // The exchange hears the target only after the source, which therefore speaks for both.
  const auto while_waiting = [&](uint64_t other_rows) {
    return observer(collector.rows() + (role == kSource ? other_rows : 0), plan_.estimated_rows);
  };
  ASSIGN_OR_RETURN(const ByteWriter uncancelled, canceller.EndScan(role, while_waiting, stop_));
  RETURN_IF_ERROR(entries.Add(uncancelled.view()));
  ASSIGN_OR_RETURN(
      std::shared_ptr<const Snapshot> rest,
      ScanIndex::Build(entries, pool_, std::move(boundary), canceller.cancelled_rows()));
  ASSIGN_OR_RETURN(const bool stands, canceller.Agree(role, rest, while_waiting, stop_));
  return stands ? rest : WithCancelled(*rest, canceller);
}

absl::StatusOr<std::shared_ptr<const Snapshot>> ScannedReplica::WithCancelled(
    const Snapshot& rest, const Canceller& canceller) {
  BucketSorter whole(pool_, plan_.layout.schema(), plan_.hasher);
  ASSIGN_OR_RETURN(const bool were_kept, canceller.VisitCancelled([&](std::string_view records) {
    return whole.Add(records);
  }));
  if (!were_kept) return nullptr;
  RETURN_IF_ERROR(rest.Read({}, [&](std::span<const Entry> entries) {
    ByteWriter records;
    for (const Entry& entry : entries) WriteEntryBody(entry, records);
    return whole.Add(records.view());
  }));
  return ScanIndex::Build(whole, pool_, rest.boundary());
}

}  // namespace reckon
