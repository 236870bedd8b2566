#include "server/store/batch.h"

#include <absl/time/clock.h>

#include "common/base/status.h"
#include "server/store/bulk_write.h"

namespace reckon {
namespace {

// A batch counts for at least this many changes, which bounds the steps that a restart replays.
constexpr uint64_t kMinBatchWeight = 16;

std::string Changed(std::string_view bodies, const EntryChange& change) {
  std::vector<Entry> entries;
  ForEachEntry(change.element.token, bodies, [&](const Entry& entry) {
    if (entry.key != change.key) entries.push_back(entry);
  });
  if (!change.removes) entries.push_back({change.element, change.key});
  std::ranges::sort(entries, {}, &Entry::element);
  ByteWriter out;
  for (const Entry& entry : entries) WriteEntryBody(entry, out);
  return std::string(out.view());
}

// Adds the new entries to `batch`, and returns the packed transitions.
absl::StatusOr<std::string> WriteEntries(const View& view, std::vector<EntryChange> changes,
                                         rocksdb::WriteBatch& batch) {
  std::ranges::stable_sort(changes, {},
                           [](const EntryChange& change) { return change.element.token; });
  std::vector<Token> tokens;
  for (const EntryChange& change : changes) {
    if (tokens.empty() || tokens.back() != change.element.token)
      tokens.push_back(change.element.token);
  }
  ByteWriter transitions;
  auto next = changes.begin();
  RETURN_IF_ERROR(view.LookUp(tokens, [&](Token token, std::string_view stored) {
    std::string bodies(stored);
    for (; next != changes.end() && next->element.token == token; ++next) {
      std::string after = Changed(bodies, *next);
      if (after != bodies) WriteTransition({token, bodies, after, next->origin}, transitions);
      bodies = std::move(after);
    }
    if (bodies != stored) SetRecord(RecordKey::Entries(token).view(), bodies, batch);
    return absl::OkStatus();
  }));
  return std::string(transitions.view());
}

void WriteCheckpoint(const Summaries& summaries, v1::Head& head, rocksdb::WriteBatch& batch) {
  for (; head.history_start() < head.checkpoint();
       head.set_history_start(head.history_start() + 1)) {
    SetRecord(RecordKey::History(head.history_start() + 1).view(), {}, batch);
  }
  head.set_checkpoint(head.generation());
  head.set_changes_since_checkpoint(0);
  SetRecord(RecordKey::Summaries().view(), summaries.Serialize(), batch);
}

absl::StatusOr<EpochPtr> Commit(const Epoch& latest, v1::Head head, Summaries summaries,
                                rocksdb::WriteBatch& batch) {
  SetRecord(RecordKey::Head().view(), head.SerializeAsString(), batch);
  RETURN_IF_ERROR(latest.volume()->Write(batch));
  return std::make_shared<Epoch>(latest.volume(), std::move(head), std::move(summaries));
}

}  // namespace

absl::StatusOr<EpochPtr> CommitBatch(const Epoch& latest, std::vector<EntryChange> changes,
                                     v1::Mark mark) {
  v1::Head head = latest.head();
  head.set_generation(head.generation() + 1);
  head.set_changes_since_checkpoint(head.changes_since_checkpoint() +
                                    std::max<uint64_t>(changes.size(), kMinBatchWeight));
  const absl::Time now = absl::Now();
  v1::HistoryStep step;
  *step.mutable_before() = std::exchange(*head.mutable_mark(), std::move(mark));
  step.set_applied_unix_micros(absl::ToUnixMicros(now));

  rocksdb::WriteBatch batch;
  ASSIGN_OR_RETURN(*step.mutable_transitions(),
                   WriteEntries(latest.view(), std::move(changes), batch));
  SetRecord(RecordKey::History(head.generation()).view(), step.SerializeAsString(), batch);

  const std::vector<Transition> transitions = SplitTransitions(step.transitions());
  Summaries summaries = latest.summaries();
  // The table has grown into needing cells.
  const bool adds_cells = summaries.cells == nullptr && latest.rows() >= kMinElementsForCells;
  if (adds_cells) {
    ASSIGN_OR_RETURN(summaries, latest.Resummarize(/*with_cells=*/true));
  }
  summaries = summaries.With(transitions);
  summaries.Stamp(transitions, {head.generation(), now});
  head.set_rows(summaries.tree.digest().count);
  head.set_digest(std::string(BytesOf(summaries.tree.digest())));
  if (adds_cells || head.changes_since_checkpoint() >= kChangesPerCheckpoint) {
    WriteCheckpoint(summaries, head, batch);
  }
  return Commit(latest, std::move(head), std::move(summaries), batch);
}

absl::StatusOr<EpochPtr> CommitFreshSummaries(const Epoch& latest) {
  ASSIGN_OR_RETURN(Summaries summaries, latest.Resummarize(latest.rows() >= kMinElementsForCells));
  v1::Head head = latest.head();
  // The history is in doubt too.
  head.set_checkpoint(head.generation());
  rocksdb::WriteBatch batch;
  WriteCheckpoint(summaries, head, batch);
  return Commit(latest, std::move(head), std::move(summaries), batch);
}

}  // namespace reckon
