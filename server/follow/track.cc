#include "server/follow/track.h"

#include <absl/time/clock.h>

#include "common/protocol/limits.h"
#include "common/source/postgres/position.h"
#include "server/store/rewind.h"

namespace reckon {

Track::Track(TableState& state, PagePool& pool, EpochPtr epoch)
    : state_(&state),
      pool_(&pool),
      tip_(std::move(epoch)),
      mark_(stored()),
      forgotten_(mark_.last_read()) {}

absl::Status Track::Apply(const Feed& feed, Delivery delivery) {
  // After a restart, the stream begins before what is stored.
  mark_.set_offset(std::max(mark_.offset(), delivery.offset));
  const uint64_t partial = std::max(mark_.partial(), delivery.partial);
  mark_.set_partial(partial >= mark_.offset() ? partial : 0);
  mark_.set_origin(std::max(mark_.origin(), delivery.origin));
  mark_.set_truncated_offset(std::max(mark_.truncated_offset(), delivery.truncated));
  if (!delivery.read_tokens.empty()) NoteRead({delivery.read, std::move(delivery.read_tokens)});

  v1::Mark mark;
  mark.set_as_of_unix_micros(absl::ToUnixMicros(absl::Now()));
  mark.set_position(postgres::FormatOffset(mark_.offset()));
  *mark.mutable_stream() = mark_;
  if (delivery.truncated != 0) {
    // It is published only with the changes that follow.
    v1::Head head;
    head.set_schema_id(tip_->head().schema_id());
    *head.mutable_scan_time() = tip_->head().scan_time();
    *head.mutable_mark() = mark;

    BucketSorter nothing(*pool_, feed.plan.layout.schema(), feed.plan.hasher);
    ASSIGN_OR_RETURN(tip_, state_->BuildBeside(nothing, std::move(head), /*keep_cells=*/true, {}));
  }
  const bool moved = delivery.persist && mark_.offset() != stored().offset();
  if (delivery.changes.empty() && !moved && stored().partial() == mark_.partial())
    return absl::OkStatus();
  ASSIGN_OR_RETURN(tip_, CommitBatch(*tip_, std::move(delivery.changes), std::move(mark)));
  return absl::OkStatus();
}

void Track::NoteFiles(const std::string& files, uint64_t offset) {
  mark_.set_files(files);
  mark_.set_files_offset(offset);
}

void Track::NoteRead(Read read) {
  read.point.set_origin(std::max(read.point.origin(), mark_.last_read().origin()));
  read.point.set_offset(std::max(read.point.offset(), mark_.last_read().offset()));
  *mark_.mutable_last_read() = read.point;
  read_tokens_ += read.tokens.size();
  reads_.push_back(std::move(read));
  for (; read_tokens_ > kMaxInexactTokens; reads_.pop_front()) {
    forgotten_ = reads_.front().point;
    read_tokens_ -= reads_.front().tokens.size();
  }
}

std::optional<Exactness> Track::ExactnessAt(uint64_t offset,
                                            uint64_t (v1::ReadPoint::*in_log)() const) const {
  if ((forgotten_.*in_log)() > offset) return std::nullopt;
  Exactness exactness{offset};
  for (auto read = reads_.rbegin(); read != reads_.rend() && (read->point.*in_log)() > offset;
       ++read) {
    exactness.inexact_tokens.insert(exactness.inexact_tokens.end(), read->tokens.begin(),
                                    read->tokens.end());
  }
  return exactness;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> RewindToOrigin(const EpochPtr& epoch,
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
