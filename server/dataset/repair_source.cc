#include "server/dataset/repair_source.h"

#include <absl/time/clock.h>

#include <vector>

#include "common/index/scan_index.h"
#include "common/repair/database_source.h"
#include "common/repair/stored_table.h"
#include "server/dataset/database_dataset.h"

namespace reckon {
namespace {

class RepairSource final : public Replica {
 public:
  RepairSource(DatabasePool& database, TablePlan plan, v1::StoredTable stored, const v1::Open& open,
               const Resources& resources, std::stop_token stop)
      : database_(database),
        pool_(resources.pool),
        plan_(std::move(plan)),
        stored_(std::move(stored)),
        reads_(open.for_repair()),
        identity_{open.dataset(),     plan_.layout.schema(), plan_.hasher,
                  resources.instance, plan_.write_mark,      reads_.verbatim()},
        stop_(std::move(stop)),
        reader_(database, plan_, pool_, stop_) {
    if (reads_.verbatim()) plan_.verbatim = plan_.layout.read_order();
  }

  const Identity& identity() const override { return identity_; }
  void CompleteHeader(v1::Header& header) const override { *header.mutable_stored() = stored_; }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& /*freshness*/,
                                                      const ScanObserver& /*observer*/) override {
    return std::make_shared<ScanIndex>(pool_, Boundary{absl::Now()});
  }

  absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                        RowVisitor visit) override {
    if (!reads_.beyond_filter() || !stored_.is_filtered())
      return reader_.ReadRows(wanted, writer_wait, reads_.verbatim(), visit);
    // Of a row outside of the filter, the peer learns only that it exists.
    std::vector<bool> exists;
    const auto note = [&](const CurrentRow& row) {
      exists.push_back(row.copies > 0);
      return absl::OkStatus();
    };
    TablePlan plain = plan_;
    plain.verbatim.clear();
    RETURN_IF_ERROR(repair::DatabaseSource(database_, plain, /*target_is_filtered=*/true, pool_)
                        .ReadStates(wanted, writer_wait, note, stop_));
    size_t next = 0;
    return reader_.ReadRows(wanted, writer_wait, reads_.verbatim(), [&](CurrentRow row) {
      if (exists[next++] && row.copies == 0) row.copies = 1;
      return visit(row);
    });
  }

  absl::StatusOr<v1::Position> ReadPosition() override { return reader_.ReadPosition(); }

 private:
  DatabasePool& database_;
  PagePool& pool_;
  TablePlan plan_;
  const v1::StoredTable stored_;
  const v1::SourceReads reads_;
  const Identity identity_;
  const std::stop_token stop_;
  TableReader reader_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Replica>> OpenRepairSource(Dataset& dataset, const v1::Open& open,
                                                          std::stop_token stop) {
  const auto* const in_database = dynamic_cast<const DatabaseDataset*>(&dataset);
  if (in_database == nullptr)
    return Fail(Reason::kBadInput, "a pushed dataset keeps no values to repair from");
  const DatasetConfig& config = in_database->config();
  const Resources& resources = in_database->resources();
  if (!config.share_values) {
    return Fail(Reason::kBadInput,
                "the source of a repair has to share its values; under [datasets.{}] there, add: "
                "share_values = true",
                open.dataset());
  }
  ASSIGN_OR_RETURN(TablePlan plan,
                   in_database->Plan(open.table().empty() ? config.table : open.table(), stop));
  v1::StoredTable stored =
      repair::DescribeStored(plan.layout, config.SpecFor(plan.table.name.label()).rules);
  stored.set_is_filtered(!plan.table.options.filter.empty());
  if (open.for_repair().emptiness()) {
    repair::DatabaseSource source(in_database->database(), plan, open.for_repair().beyond_filter(),
                                  resources.pool);
    ASSIGN_OR_RETURN(const bool is_empty, source.IsEmpty(stop));
    stored.set_is_empty(is_empty);
  }
  return std::make_unique<RepairSource>(in_database->database(), std::move(plan), std::move(stored),
                                        open, resources, std::move(stop));
}

}  // namespace reckon
