#include "server/follow/followed_state.h"

#include <absl/time/clock.h>

#include <set>

#include "common/protocol/limits.h"
#include "server/store/rewind.h"
#include "server/store/scan_time.h"

namespace reckon {

v1::StreamMark StreamMarkOf(const Epoch& epoch) {
  v1::StreamMark mark = epoch.head().mark().stream();
  if (mark.offset() == 0) return mark;
  // These offsets are where a commit starts, and only a later offset includes it.
  const auto of_commit = [](uint64_t start) {
    return LogPosition::AtOffset(start == 0 ? 0 : start + 1).bytes;
  };
  mark.set_position(LogPosition::AtOffset(mark.offset()).bytes);
  mark.set_files_position(LogPosition::AtOffset(mark.files_offset()).bytes);
  mark.set_partial_position(of_commit(mark.partial()));
  mark.set_truncated_position(of_commit(mark.truncated_offset()));
  mark.clear_offset();
  mark.clear_files_offset();
  mark.clear_partial();
  mark.clear_truncated_offset();
  return mark;
}

FollowedState::FollowedState(TableState& store, PagePool& pool, const LogOrder& order,
                             EpochPtr epoch)
    : store_(&store),
      pool_(&pool),
      order_(&order),
      tip_(std::move(epoch)),
      mark_(StreamMarkOf(*tip_)),
      surplus_(counted()),
      proven_at_(ScanTimeOf(tip_->head())),
      forgotten_(mark_.last_read()) {
  const Standing& standing = tip_->volume()->standing();
  mark_.set_position(std::string(order.Later(position(), {standing.position}).bytes));
  mark_.set_accesses(std::max(mark_.accesses(), standing.accesses));
}

void FollowedState::SetCounted(const Writes& writes) {
  mark_.set_counted_writes(writes.rows);
  mark_.set_counted_locks(writes.locks);
}

// All but the two fields that the shared mark has too.
bool FollowedState::IsMarkStored() const {
  const v1::StreamMark& stored = tip_->head().mark().stream();
  v1::StreamMark own = mark_;
  if (!stored.position().empty()) own.set_position(stored.position());
  own.set_accesses(stored.accesses());
  return own.SerializeAsString() == stored.SerializeAsString();
}

void FollowedState::AdvanceMark(const ChangeBatch& batch) {
  // After a restart the stream may begin before what is stored, so nothing here moves back.
  const auto advance = [this](std::string* stored, const LogPosition& position) {
    if (!order_->Includes({*stored}, position)) *stored = position.bytes;
  };
  advance(mark_.mutable_position(), batch.position);
  advance(mark_.mutable_partial_position(), batch.partial);
  advance(mark_.mutable_truncated_position(), batch.truncated);
  if (order_->Includes(position(), {mark_.partial_position()})) mark_.clear_partial_position();
  mark_.set_origin(std::max(mark_.origin(), batch.source_offset));
  SetCounted(surplus_ + batch.logged_writes);
  if (!batch.doubt.empty()) mark_.set_doubt(batch.doubt);
}

absl::Status FollowedState::Apply(const TablePlan& plan, ChangeBatch batch) {
  AdvanceMark(batch);
  if (!batch.read_tokens.empty()) NoteLookup({batch.read, std::move(batch.read_tokens)});
  if (batch.changes.empty() && batch.truncated.empty() && IsMarkStored()) return absl::OkStatus();

  v1::Mark mark;
  mark.set_as_of_unix_micros(absl::ToUnixMicros(absl::Now()));
  mark.set_position(order_->Format(position()));
  *mark.mutable_stream() = mark_;
  if (!batch.truncated.empty()) {
    // An empty volume takes the place of the old one, once the caller publishes it.
    v1::Head head;
    head.set_schema_id(tip_->head().schema_id());
    *head.mutable_scan_time() = tip_->head().scan_time();
    *head.mutable_mark() = mark;
    BucketSorter nothing(*pool_, plan.layout.schema(), plan.hasher);
    ASSIGN_OR_RETURN(tip_, store_->BuildBeside(nothing, std::move(head), /*keep_cells=*/true, {}));
    if (batch.changes.empty()) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(tip_, CommitBatch(*tip_, std::move(batch.changes), std::move(mark)));
  return absl::OkStatus();
}

bool FollowedState::AcceptFiles(const std::string& files, const LogPosition& before) {
  if (files == mark_.files()) return true;
  if (order_->Includes({mark_.files_position()}, {mark_.truncated_position()})) return false;
  mark_.set_files(files);
  mark_.set_files_position(before.bytes);
  return true;
}

void FollowedState::SetBaseline(const Baseline& baseline) {
  SetCounted(counted() - surplus_ + baseline.surplus);
  surplus_ = baseline.surplus;
  mark_.set_counter(baseline.counter);
  mark_.set_accesses(baseline.accesses);
  mark_.set_doubt(baseline.doubt);
}

void FollowedState::NoteLookup(Lookup lookup) {
  lookup.point.set_origin(std::max(lookup.point.origin(), mark_.last_read().origin()));
  lookup.point.set_offset(std::max(lookup.point.offset(), mark_.last_read().offset()));
  *mark_.mutable_last_read() = lookup.point;
  looked_up_tokens_ += lookup.tokens.size();
  lookups_.push_back(std::move(lookup));
  for (; looked_up_tokens_ > kMaxInexactTokens; lookups_.pop_front()) {
    forgotten_ = lookups_.front().point;
    looked_up_tokens_ -= lookups_.front().tokens.size();
  }
}

std::optional<Exactness> FollowedState::ExactnessAt(uint64_t offset,
                                                    uint64_t (v1::ReadPoint::*in_log)()
                                                        const) const {
  if ((forgotten_.*in_log)() > offset) return std::nullopt;
  Exactness exactness{offset};
  for (auto lookup = lookups_.rbegin();
       lookup != lookups_.rend() && (lookup->point.*in_log)() > offset; ++lookup) {
    exactness.inexact_tokens.insert(exactness.inexact_tokens.end(), lookup->tokens.begin(),
                                    lookup->tokens.end());
  }
  return exactness;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> RewindToSourceOffset(const EpochPtr& epoch,
                                                                     Boundary boundary) {
  Rewound::Overlay overlay;
  std::set<Token> local;
  uint64_t origin = epoch->head().mark().stream().origin();
  for (uint64_t generation = epoch->head().generation();
       boundary.exactness && origin > boundary.exactness->offset; --generation) {
    if (generation == epoch->head().history_start()) {
      boundary.exactness.reset();
      overlay.clear();
      break;
    }
    ASSIGN_OR_RETURN(const v1::HistoryStep step, epoch->StepTo(generation));
    std::vector<Transition> transitions = SplitTransitions(step.transitions());
    std::ranges::reverse(transitions);
    for (const Transition& transition : transitions) {
      if (transition.origin == 0) local.insert(transition.token);
      if (transition.origin > boundary.exactness->offset) Rewound::Undo(transition, overlay);
    }
    origin = step.before().stream().origin();
  }
  for (const Token token : local) {
    if (overlay.erase(token) > 0) boundary.exactness->inexact_tokens.push_back(token);
  }
  return std::make_shared<Rewound>(epoch, std::move(overlay), std::move(boundary));
}

}  // namespace reckon
