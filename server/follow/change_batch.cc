#include "server/follow/change_batch.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

namespace reckon {

bool BatchBuilder::Join(const Transaction& transaction, const LogOrder& order) {
  if (open_position_ == transaction.position) return is_wanted_;
  open_position_ = transaction.position;
  is_wanted_ = !order.Includes(table_->start, transaction.position);
  const bool is_from_source =
      !transaction.origin.empty() && transaction.origin == table_->capture->source_origin();
  open_source_offset_ = is_from_source ? transaction.source_offset : 0;
  open_local_micros_ = transaction.is_local ? absl::ToUnixMicros(transaction.commit_time) : 0;
  if (is_wanted_ && is_from_source) batch_.source_offset = transaction.source_offset;
  return is_wanted_;
}

EntryChange& BatchBuilder::Add(std::string_view key) {
  if (std::exchange(has_just_removed_, false) && batch_.changes.back().key == key)
    return batch_.changes.back();
  batch_.changed_locally.push_back(open_local_micros_);
  return batch_.changes.emplace_back(EntryChange{
      {table_->plan.hasher.TokenOf(key)}, std::string(key), /*removes=*/true, open_source_offset_});
}

absl::Status BatchBuilder::Put(std::string_view row) {
  RETURN_IF_ERROR(encoder_.Encode(row));
  EntryChange& change = Add(encoder_.key());
  change.element.fingerprint = table_->plan.hasher.FingerprintOf(encoder_.row());
  change.removes = false;
  return absl::OkStatus();
}

void BatchBuilder::Touch(std::string_view key) {
  Add(key);
  touched_.push_back(batch_.changes.size() - 1);
}

void BatchBuilder::Remove(std::string_view key) {
  Add(key);
  has_just_removed_ = true;
}

void BatchBuilder::Truncate() {
  batch_.changes.clear();
  batch_.changed_locally.clear();
  touched_.clear();
  has_just_removed_ = false;
  batch_.truncated = open_position_;
  batch_.truncated_locally = open_local_micros_;
}

void BatchBuilder::Commit() {
  if (open_writes_ != Writes()) {
    logged_writes_ += std::exchange(open_writes_, {});
    batch_.ledger_entries.push_back({open_position_, logged_writes_});
  }
  open_position_ = {};
  is_wanted_ = has_just_removed_ = false;
}

absl::Status BatchBuilder::LookUp(TableAccess& access, bool has_shared_offsets,
                                  const std::stop_token& stop) {
  // A row that was touched many times is read once.
  absl::flat_hash_map<std::string_view, size_t> places;
  std::vector<WantedRow> wanted;
  for (const size_t index : touched_) {
    const std::string& key = batch_.changes[index].key;
    if (places.try_emplace(key, wanted.size()).second) wanted.push_back({key});
  }
  std::vector<std::optional<Fingerprint>> found;
  const auto visit = [&](const CurrentRow& row) {
    found.push_back(row.copies == 0 ? std::nullopt : std::optional(row.fingerprint));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(access.LookUp(table_->plan, wanted, visit, stop));
  for (const size_t index : std::exchange(touched_, {})) {
    EntryChange& change = batch_.changes[index];
    const std::optional<Fingerprint>& fingerprint = found[places.at(change.key)];
    change.element.fingerprint = fingerprint.value_or(Fingerprint());
    change.removes = !fingerprint;
    if (has_shared_offsets) batch_.read_tokens.push_back(change.element.token);
  }
  if (!has_shared_offsets) return absl::OkStatus();
  ASSIGN_OR_RETURN(const SharedOffsets now, table_->capture->ReadSharedOffsets(stop));
  batch_.read.set_offset(now.own);
  batch_.read.set_origin(now.source);
  return absl::OkStatus();
}

ChangeBatch BatchBuilder::Take(LogPosition position) {
  touched_.clear();
  has_just_removed_ = false;
  batch_.position = std::move(position);
  if (is_wanted_) batch_.partial = open_position_;
  batch_.logged_writes = logged_writes_;
  return std::exchange(batch_, {});
}

}  // namespace reckon
