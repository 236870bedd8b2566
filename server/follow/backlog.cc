#include "server/follow/backlog.h"

#include "common/protocol/limits.h"

namespace reckon {

absl::Status Backlog::Add(const ChangeBatch& batch) {
  if (!batch.truncated.empty()) {
    changes_.Clear();
    rest_.truncated = batch.truncated;
  }
  rest_.position = batch.position;
  rest_.partial = batch.partial;
  rest_.source_offset = std::max(rest_.source_offset, batch.source_offset);
  rest_.logged_writes = batch.logged_writes;
  if (!batch.doubt.empty()) rest_.doubt = batch.doubt;
  if (!batch.read_tokens.empty()) rest_.read = batch.read;
  // The state lists only so many tokens as inexact, and past that limit treats all of them so. One
  // token over the limit is therefore all that has to be kept.
  for (const Token token : batch.read_tokens) {
    if (rest_.read_tokens.size() <= kMaxInexactTokens) rest_.read_tokens.push_back(token);
  }
  ByteWriter records;
  for (const EntryChange& change : batch.changes) {
    records.Varint(sizeof change.element + sizeof change.origin + sizeof change.removes +
                   change.key.size());
    records.Fixed(change.element);
    records.Fixed(change.origin);
    records.Fixed(static_cast<uint8_t>(change.removes));
    records.Raw(change.key);
  }
  return changes_.Append(records.view());
}

absl::Status Backlog::ApplyTo(FollowedState& state, const TablePlan& plan) const {
  constexpr size_t kChangesAtOnce = 50'000;
  ChangeBatch part{.truncated = rest_.truncated, .source_offset = rest_.source_offset};
  for (TapeReader records(changes_); !records.done();) {
    ASSIGN_OR_RETURN(const std::string_view record, records.Next());
    ByteReader in(record);
    EntryChange& change = part.changes.emplace_back(EntryChange{in.Fixed<Element>()});
    change.origin = in.Fixed<uint64_t>();
    change.removes = in.Fixed<uint8_t>() != 0;
    change.key = in.rest();
    if (part.changes.size() == kChangesAtOnce)
      RETURN_IF_ERROR(state.Apply(plan, std::exchange(part, {})));
  }
  ChangeBatch last = rest_;
  last.truncated = part.truncated;
  last.changes = std::move(part.changes);
  return state.Apply(plan, std::move(last));
}

}  // namespace reckon
