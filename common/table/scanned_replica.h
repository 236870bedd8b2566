#pragma once

#include <memory>
#include <stop_token>

#include "common/index/canceller.h"
#include "common/protocol/replica.h"
#include "common/table/table_reader.h"

namespace reckon {

// A replica with no state of its own: each Pin() is a scan. It shares values. The pools must
// outlive it.
class ScannedReplica final : public Replica {
 public:
  struct Scanning {
    // Otherwise the snapshot is empty, and rows are only read by key.
    bool scans = true;
    Role role = kSource;
    // If there is one, the snapshot lacks entries that the other side has too, and only compares
    // with that side's.
    std::shared_ptr<Canceller> canceller;
  };

  ScannedReplica(DatabasePool& database, const TablePlan& plan, PagePool& pool, Scanning scanning,
                 const std::stop_token& stop)
      : database_(database),
        plan_(plan),
        scanning_(std::move(scanning)),
        identity_{.schema = plan.layout.schema(),
                  .hasher = plan.hasher,
                  .write_mark = plan.write_mark,
                  .shares_values = true},
        pool_(pool),
        stop_(stop),
        reader_(database, plan_, pool, stop) {}

  const Identity& identity() const override { return identity_; }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& freshness,
                                                      const ScanObserver& observer) override;

  absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                        RowVisitor visit) override {
    return reader_.ReadRows(wanted, writer_wait, /*share_values=*/true, visit);
  }
  absl::StatusOr<v1::Position> ReadPosition() override { return reader_.ReadPosition(); }
  absl::Status Diagnose(const v1::Diagnose& question, v1::Diagnosis& answer) override {
    return reader_.Diagnose(question, /*share_values=*/true, answer);
  }

 private:
  // Makes one attempt at a snapshot of the entries that do not cancel, or else of all. Null if all
  // are needed, and some are gone.
  absl::StatusOr<std::shared_ptr<const Snapshot>> PinRest(Canceller& canceller,
                                                          const ScanObserver& observer);
  absl::StatusOr<std::shared_ptr<const Snapshot>> WithCancelled(const Snapshot& rest,
                                                                const Canceller& canceller);

  DatabasePool& database_;
  TablePlan plan_;
  Scanning scanning_;
  Identity identity_;
  PagePool& pool_;
  std::stop_token stop_;
  TableReader reader_;
};

}  // namespace reckon
