#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/repair/repair.h"
#include "server/dataset/database_dataset.h"
#include "server/jobs/lineup.h"
#include "server/repair/job_keys.h"
#include "server/repair/peer_source.h"

namespace reckon {

// What the tables of one repair job share. All of it must outlive them.
struct RepairSetting {
  Node& node;
  Peers& peers;
  const DatasetConfig& config;
  DatabaseDataset& dataset;
  const v1::RepairRequest& request;
  // The peer that is the source, and the link to it that the tables use in turn while they write.
  std::string source;
  SourceLink& link;
  std::stop_token stop;
  std::shared_ptr<ApplierHistory> appliers = std::make_shared<ApplierHistory>();
};

// The comparison with which a repair begins.
v1::ReconcileRequest ComparisonOf(const v1::RepairRequest& repair);

// Compares this node's copy of one table, as the target, with a peer's.
class PeerComparer final : public repair::TableComparer {
 public:
  // If `obstacle` is a failure, such as a table that one side lacks, that is all that it reports.
  PeerComparer(const RepairSetting& setting, std::string label, absl::Status obstacle);

  const WaitPolicy& wait_policy() const override { return options_.wait_policy; }
  v1::Summary Compare(std::optional<std::vector<Suspect>> only, RowObserver on_row,
                      repair::StopObserver on_stopped, const EventSink& progress) override;
  absl::StatusOr<Relation> Relate() override;
  absl::StatusOr<repair::OpenedTable> Open() override;
  absl::Status AwaitSource(const Relation& checked, const std::stop_token& stop) override;
  absl::Status AddLaggingSequences(v1::Summary& summary) override;

  // The rows of this table that an earlier job's report has left open. If the table cannot be
  // described, or has other rules by now, Compare() will say why. `earlier` must outlive the list.
  repair::RowList ListRows(const JobKeys& earlier);

 private:
  absl::StatusOr<Sides> OpenSides() const;

  const RepairSetting& setting_;
  const std::string label_;
  const TableSpec& spec_;
  absl::Status obstacle_;
  ComparisonOptions options_;
  // These two are set by Open(). The repair owns the source.
  PeerSource* source_ = nullptr;
  TableView target_;
};

}  // namespace reckon
