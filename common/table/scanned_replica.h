#pragma once

#include <memory>
#include <stop_token>

#include "common/protocol/replica.h"
#include "common/table/table_reader.h"

namespace reckon {

// A replica with no state of its own: each Pin() is a scan. It shares values. The pools must
// outlive it.
class ScannedReplica final : public Replica {
 public:
  ScannedReplica(DatabasePool& database, const TablePlan& plan, PagePool& pool, bool scans,
                 std::stop_token stop)
      : plan_(plan),
        scans_(scans),
        identity_{.schema = plan.layout.schema(),
                  .hasher = plan.hasher,
                  .write_mark = plan.write_mark,
                  .shares_values = true},
        pool_(pool),
        reader_(database, plan_, pool, std::move(stop)) {}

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
  TablePlan plan_;
  // Otherwise its snapshot is empty, and it only reads rows by key.
  bool scans_;
  Identity identity_;
  PagePool& pool_;
  TableReader reader_;
};

}  // namespace reckon
