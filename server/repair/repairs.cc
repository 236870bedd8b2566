#include "server/repair/repairs.h"

#include <spdlog/spdlog.h>

#include "common/base/text.h"
#include "common/report/job_kind.h"
#include "server/dataset/database_dataset.h"
#include "server/jobs/lineup.h"
#include "server/repair/job_keys.h"
#include "server/repair/peer_comparer.h"
#include "server/repair/repair_job.h"
#include "server/repair/undo_job.h"

namespace reckon {
namespace {

// Fails unless the config lets the dataset be repaired. A reload can change that at any time, so a
// job asks again once it runs.
absl::StatusOr<std::shared_ptr<DatabaseDataset>> BorrowWritable(Node& node,
                                                                const std::string& name) {
  ASSIGN_OR_RETURN(const DatasetLoan loan, node.FindDataset(name));
  auto dataset = std::dynamic_pointer_cast<DatabaseDataset>(loan);
  if (dataset != nullptr && !dataset->config().repair_url.empty()) return dataset;
  return Fail(Reason::kAccessDenied,
              "node {} does not repair dataset {}, since its config has no `repair_url` for it",
              node.config().node, name);
}

absl::StatusOr<std::shared_ptr<Job>> FindOwnJob(Node& node, Jobs& jobs, const std::string& id) {
  absl::StatusOr<std::shared_ptr<Job>> job = jobs.Find(id);
  if (job.ok()) return job;
  return Fail(Reason::kNotFound,
              "node {} has no job {}; it must be a job of the node that is written to",
              node.config().node, Quoted(id));
}

// Runs `work`, and leaves its record in the log and the metrics.
absl::Status RunRecorded(Node& node, Job& job,
                         absl::FunctionRef<absl::Status(DatabaseDataset&, const EventSink&)> work) {
  Metrics& metrics = node.metrics();
  const v1::Job description = job.Describe();
  const std::string& dataset = description.request().dataset();
  const char* const kind = KindOf(description);
  const std::string subject = fmt::format("job={} kind={} dataset={} caller={}", description.id(),
                                          kind, dataset, Quoted(description.caller()));
  const std::string request = description.has_undo() ? description.undo().ShortDebugString()
                                                     : description.repair().ShortDebugString();
  spdlog::info("repair_started {} request={}", subject, Quoted(request));
  const EventSink sink = [&](const v1::ReconcileResponse& event) {
    const v1::Repair& rows = event.summary().repair();
    if (MayWrite(description) && rows.inserts() + rows.updates() + rows.deletes() > 0) {
      metrics.CountWrites(dataset, kind, event.summary());
      spdlog::info("rows_written {} table={} inserts={} updates={} deletes={}", subject,
                   Quoted(event.summary().table()), rows.inserts(), rows.updates(), rows.deletes());
    }
    return job.Add(event);
  };
  const auto writable = BorrowWritable(node, dataset);
  absl::Status outcome = writable.ok() ? work(**writable, sink) : writable.status();
  const std::string ending(outcome.ok() ? "done" : NameOf(ReasonOf(outcome)));
  metrics.CountRepairJob(dataset, kind, ending);
  spdlog::info("repair_ended {} outcome={}", subject, ending);
  return outcome;
}

v1::Job Asked(const std::string& dataset, const std::string& request_id,
              const std::string& caller) {
  v1::Job job;
  job.mutable_request()->set_dataset(dataset);
  job.mutable_request()->set_request_id(request_id);
  job.set_caller(ValidUtf8(caller));
  return job;
}

absl::Status CheckRepair(Node& node, const v1::RepairRequest& request) {
  RETURN_IF_ERROR(BorrowWritable(node, request.dataset()).status());
  if (request.has_max_deletes() && !request.deletes())
    return Fail(Reason::kBadInput, "a limit on deletes needs `deletes`");
  return CheckRequest(node.config(), ComparisonOf(request));
}

}  // namespace

absl::StatusOr<Jobs::Started> StartRepair(Node& node, Jobs& jobs, const v1::RepairRequest& request,
                                          const std::string& caller) {
  RETURN_IF_ERROR(CheckRepair(node, request));
  // Holding the earlier job keeps it in the history.
  std::shared_ptr<Job> earlier;
  if (!request.job().empty()) {
    ASSIGN_OR_RETURN(earlier, FindOwnJob(node, jobs, request.job()));
    if (const std::string dataset = earlier->Describe().request().dataset();
        dataset != request.dataset())
      return Fail(Reason::kBadInput, "job {} is about dataset {}", request.job(), Quoted(dataset));
  }
  v1::Job asked = Asked(request.dataset(), request.request_id(), caller);
  *asked.mutable_repair() = request;
  asked.mutable_repair()->clear_detach();
  if (earlier != nullptr && request.tables().empty()) {
    for (const std::string& table : TablesOf(earlier->Describe()))
      asked.mutable_repair()->add_tables(table);
  }
  return jobs.Start(asked, [&node, &jobs, earlier](Job& job) {
    return RunRecorded(node, job, [&](DatabaseDataset& dataset, const EventSink& sink) {
      return RunRepairJob(jobs.fleet(), dataset, job, earlier.get(), sink);
    });
  });
}

absl::StatusOr<Jobs::Started> StartUndo(Node& node, Jobs& jobs, const v1::UndoRequest& request,
                                        const std::string& caller) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Job> repaired, FindOwnJob(node, jobs, request.job()));
  const v1::Job described = repaired->Describe();
  if (described.state() == v1::Job::STATE_RUNNING)
    return Fail(Reason::kBusy, "job {} is still running; cancel it first", request.job());
  if (described.undo_log().empty()) {
    return Fail(Reason::kBadInput, "job {} has no undo log, since it {}", request.job(),
                described.has_undo() ? "is an undo; repair again to take it back" : "wrote no row");
  }
  if (!described.has_repair()) {
    return Fail(Reason::kInconsistentState,
                "the description of job {} is damaged; on its node, run: reckon undo TARGET {}",
                request.job(), described.undo_log());
  }
  RETURN_IF_ERROR(BorrowWritable(node, described.request().dataset()).status());
  v1::Job asked = Asked(described.request().dataset(), request.request_id(), caller);
  *asked.mutable_undo() = request;
  asked.mutable_undo()->clear_detach();
  return jobs.Start(asked, [&node, repaired](Job& job) {
    return RunRecorded(node, job, [&](DatabaseDataset& dataset, const EventSink& sink) {
      return RunUndoJob(node, dataset, job, *repaired, sink);
    });
  });
}

}  // namespace reckon
