#include "server/repair/undo_job.h"

#include "common/base/text.h"
#include "common/repair/repair_url.h"
#include "common/repair/undo.h"
#include "server/dataset/database_dataset.h"

namespace reckon {
namespace {

// Leaves of a row what a comparison would report of it where values are not shared.
void WithholdValues(const Hasher& hasher, v1::Row& row) {
  row.clear_columns();
  if (row.skipped().reason() == "refused") {
    row.mutable_skipped()->set_message(
        "the database refused the row, in words that may quote it; to see them, set share_values");
  }
  if (row.copies() == 0) return;
  // The table has no key, so all of the row's values name it.
  const Fingerprint hash = hasher.FingerprintOf(row.canonical_key());
  row.clear_canonical_key();
  row.clear_key();
  v1::KeyPart& part = *row.add_key();
  part.set_column("row_hash");
  part.mutable_value()->set_kind("text");
  part.mutable_value()->set_text(Hex(BytesOf(hash)));
}

}  // namespace

absl::Status RunUndoJob(Node& node, const DatabaseDataset& dataset, const Job& job,
                        const Job& repaired, const EventSink& sink) {
  const v1::Job description = job.Describe();
  const v1::UndoRequest& request = description.undo();
  const DatasetConfig& settings = dataset.config();
  ASSIGN_OR_RETURN(const repair::UndoLog log,
                   repair::UndoLog::Load(repaired.undo_log(), node.pool()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Writer> writer,
                   repair::OpenRepairUrl(settings.url, settings.repair_url,
                                         {request.fire_triggers(), job.stop(), /*restores=*/true}));

  const Hasher hasher(node.config().seed, settings.hash);
  const EventSink report = [&](v1::ReconcileResponse event) {
    if (event.has_rows() && !settings.share_values) {
      for (v1::Row& row : *event.mutable_rows()->mutable_rows()) WithholdValues(hasher, row);
    }
    return sink(event);
  };
  absl::Status status = repair::Undo(log, {*writer, dataset.database(), node.pool()},
                                     {.assume_drained = request.assume_drained(),
                                      .fire_triggers = request.fire_triggers(),
                                      .any_target = request.any_target()},
                                     report, job.stop());
  v1::ReconcileResponse event;
  v1::RepairOutcome& outcome = *event.mutable_outcome();
  if (!log.whole) outcome.add_warnings("the log has no end mark, since the repair was cut short");
  status.Update(sink(event));
  return status;
}

}  // namespace reckon
