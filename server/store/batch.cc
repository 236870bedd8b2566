#include "server/store/batch.h"

#include <absl/time/clock.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/status.h"
#include "server/store/cell_budget.h"

namespace reckon {
namespace {

// A batch counts for at least this many changes, which bounds the steps that a restart replays.
constexpr uint64_t kMinBatchWeight = 16;
// A small table's history is replayed whenever its tree is needed. So its summaries are stored
// after this many changes, which take about as long to replay as the tree takes to load.
constexpr uint64_t kChangesPerSmallSummary = 4'096;

// Writes the bodies of one token's entries as they are after the change.
void WriteChanged(std::string_view bodies, const EntryChange& change, ByteWriter& out) {
  bool is_placed = change.removes;
  const auto place = [&] {
    if (!std::exchange(is_placed, true)) WriteEntryBody({change.element, change.key}, out);
  };
  ForEachEntry(change.element.token, bodies, [&](const Entry& entry) {
    if (entry.key == change.key) return;
    if (change.element < entry.element) place();
    WriteEntryBody(entry, out);
  });
  place();
}

// Adds the new entries to `batch`, and returns the packed transitions.
absl::StatusOr<std::string> WriteEntries(const View& view, std::vector<EntryChange> changes,
                                         rocksdb::WriteBatch& batch) {
  // By token, and the changes of one token in their order.
  std::vector<std::pair<Token, size_t>> order;
  order.reserve(changes.size());
  for (const EntryChange& change : changes) order.emplace_back(change.element.token, order.size());
  std::ranges::sort(order);
  std::vector<Token> tokens;
  for (const auto& [token, place] : order) {
    if (tokens.empty() || tokens.back() != token) tokens.push_back(token);
  }
  ByteWriter transitions;
  // Each change of a token reads from one of these, and writes to the other.
  std::array<ByteWriter, 2> buffers;
  size_t next = 0;
  RETURN_IF_ERROR(view.LookUp(tokens, [&](Token token, std::string_view stored) {
    std::string_view bodies = stored;
    for (; next < order.size() && order[next].first == token; ++next) {
      const EntryChange& change = changes[order[next].second];
      ByteWriter& after = buffers[next % 2];
      after.Clear();
      WriteChanged(bodies, change, after);
      if (after.view() != bodies)
        WriteTransition({token, bodies, after.view(), change.origin}, transitions);
      bodies = after.view();
    }
    if (bodies != stored)
      SetRecord(view.volume()->KeyOf(RecordKey::Entries(token)).view(), bodies, batch);
    return absl::OkStatus();
  }));
  return std::string(transitions.view());
}

Digest DigestAfter(const v1::Head& head, std::span<const Transition> transitions) {
  auto digest = Load<Digest>(head.digest().data());
  for (const auto& [token, before, after, origin] : transitions) {
    ForEachEntry(token, before, [&](const Entry& entry) { digest -= Digest::Of(entry.element); });
    ForEachEntry(token, after, [&](const Entry& entry) { digest += Digest::Of(entry.element); });
  }
  return digest;
}

// The records that make a generation, gathered for one write.
class Commit {
 public:
  explicit Commit(const Epoch& latest) : volume_(latest.volume()), head_(latest.head()) {}

  v1::Head& head() { return head_; }
  rocksdb::WriteBatch& batch() { return batch_; }

  void Set(const RecordKey& key, std::string_view value) {
    SetRecord(volume_->KeyOf(key).view(), value, batch_);
  }

  void SetSummaries(const Summaries& summaries) {
    head_.set_summarized(head_.generation());
    Set(RecordKey::Summaries(), summaries.Serialize());
  }

  // Drops the history from before the last checkpoint. The summaries must be set too.
  void MakeCheckpoint() {
    for (; head_.history_start() < head_.checkpoint();
         head_.set_history_start(head_.history_start() + 1))
      Set(RecordKey::History(head_.history_start() + 1), {});
    head_.set_checkpoint(head_.generation());
    head_.set_changes_since_checkpoint(0);
  }

  // Takes what an Epoch does after its head. It is noexcept because a write that lost its epoch
  // would leave the next one to build on a digest that no longer matches the stored entries.
  absl::StatusOr<EpochPtr> Write(auto summaries) noexcept {
    Set(RecordKey::Head(), head_.SerializeAsString());
    RETURN_IF_ERROR(volume_->Write(batch_));
    return std::make_shared<Epoch>(volume_, std::move(head_), std::move(summaries));
  }

 private:
  const std::shared_ptr<Volume> volume_;
  v1::Head head_;
  rocksdb::WriteBatch batch_;
};

}  // namespace

absl::StatusOr<EpochPtr> CommitBatch(const Epoch& latest, std::vector<EntryChange> changes,
                                     v1::Mark mark) {
  Commit commit(latest);
  v1::Head& head = commit.head();
  head.set_generation(head.generation() + 1);
  head.set_changes_since_checkpoint(head.changes_since_checkpoint() +
                                    std::max<uint64_t>(changes.size(), kMinBatchWeight));
  const absl::Time now = absl::Now();
  v1::HistoryStep step;
  *step.mutable_before() = std::exchange(*head.mutable_mark(), std::move(mark));
  step.set_applied_unix_micros(absl::ToUnixMicros(now));
  ASSIGN_OR_RETURN(*step.mutable_transitions(),
                   WriteEntries(latest.view(), std::move(changes), commit.batch()));
  commit.Set(RecordKey::History(head.generation()), step.SerializeAsString());

  const std::vector<Transition> transitions = SplitTransitions(step.transitions());
  const auto set_digest = [&](const Digest& digest) {
    head.set_rows(digest.count);
    head.set_digest(std::string(BytesOf(digest)));
  };
  // The table has grown into needing cells, or others have made room for them.
  const bool adds_cells = latest.kept_cells() == nullptr && CellBudget::HasRoomFor(latest.rows());
  const bool is_checkpoint = adds_cells || head.changes_since_checkpoint() >= kChangesPerCheckpoint;
  if (latest.is_small() && !is_checkpoint &&
      head.changes_since_checkpoint() / kChangesPerSmallSummary ==
          latest.head().changes_since_checkpoint() / kChangesPerSmallSummary) {
    set_digest(DigestAfter(latest.head(), transitions));
    return commit.Write(std::optional<TreeRoot>());
  }
  ASSIGN_OR_RETURN(Summaries summaries,
                   adds_cells ? latest.Resummarize(/*with_cells=*/true) : latest.ReadSummaries());
  summaries = summaries.With(transitions);
  summaries.Stamp(transitions, {head.generation(), now});
  set_digest(summaries.tree.digest());
  if (is_checkpoint) commit.MakeCheckpoint();
  if (is_checkpoint || latest.is_small()) commit.SetSummaries(summaries);
  return commit.Write(std::move(summaries));
}

absl::StatusOr<EpochPtr> CommitFreshSummaries(const Epoch& latest) {
  ASSIGN_OR_RETURN(Summaries summaries, latest.Resummarize(CellBudget::HasRoomFor(latest.rows())));
  Commit commit(latest);
  // The history is in doubt too.
  commit.head().set_checkpoint(latest.head().generation());
  commit.MakeCheckpoint();
  commit.SetSummaries(summaries);
  return commit.Write(std::move(summaries));
}

}  // namespace reckon
