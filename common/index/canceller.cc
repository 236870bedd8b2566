#include "common/index/canceller.h"

#include <algorithm>
#include <utility>

#include "common/base/clock.h"

namespace reckon {
namespace {

// A differing row, or the edge of a batch, leaves about twice this many to be sorted. Shorter runs
// would cost more to look up than that saves.
constexpr uint64_t kMeanRunRows = 16;
// In shuffled rows a short run matches by chance, and a single cancelled row would cost a pass over
// both rests. So none cancels below this likeness, and at its negative all is given up.
constexpr int kLikenessToCancel = 64;
constexpr int kMaxLikeness = 4096;
// A batch also holds spare room, and its runs' places.
constexpr size_t kHeldBytesPerByte = 2;
constexpr absl::Duration kObserverInterval = absl::Milliseconds(250);

void AppendTokens(std::string_view records, const Hasher& hasher, std::vector<Token>& tokens) {
  Entry entry;
  for (ByteReader in(records); !in.empty();) {
    ReadEntryBody(in, entry);
    tokens.push_back(hasher.TokenOf(entry.key));
  }
}

absl::Status Void() { return Fail(Reason::kInternal, "rows were cancelled in vain"); }

}  // namespace

void Canceller::Cut(Batch& batch) {
  batch.tail = batch.records.view();
  Entry entry;
  size_t rows = 0;
  for (ByteReader in(batch.tail); !in.empty();) {
    ReadEntryBody(in, entry);
    ++rows;
    const Fingerprint& fingerprint = entry.element.fingerprint;
    if (fingerprint.second % kMeanRunRows != 0) continue;
    batch.runs.push_back(
        {fingerprint.first, {batch.tail.begin(), in.rest().begin()}, std::exchange(rows, 0)});
    batch.tail = in.rest();
  }
}

absl::StatusOr<ByteWriter> Canceller::Sift(Role role, ByteWriter records, size_t rows) {
  {
    const absl::MutexLock lock(&mutex_);
    if (is_void_) return Void();
    Party& party = parties_[role];
    party.rows += rows;
    if ((is_closed_ || party.rows <= limits_.passed_rows) && party.uncancelled.size() == 0)
      return records;
  }
  const auto batch = std::make_shared<Batch>(Batch{role, std::move(records)});
  Cut(*batch);
  std::vector<std::string_view> cancelled;
  ByteWriter rest = Admit(batch, cancelled);
  std::vector<Token> tokens;
  tokens.reserve(cancelled.empty() ? 0 : rows);
  for (const std::string_view run : cancelled) AppendTokens(run, hasher_, tokens);
  RETURN_IF_ERROR(cancelled_tokens_.Add(tokens));
  return rest;
}

ByteWriter Canceller::Admit(const std::shared_ptr<Batch>& batch,
                            std::vector<std::string_view>& cancelled) {
  const absl::MutexLock lock(&mutex_);
  ByteWriter& uncancelled = parties_[batch->role].uncancelled;
  if (is_closed_) {
    uncancelled.Raw(batch->records.view());
    return std::exchange(uncancelled, {});
  }
  const auto place = batches_.insert(batches_.end(), batch);
  batch_bytes_ += batch->records.size() * kHeldBytesPerByte;
  batch->matches_before = matches_;
  for (const Run& run : batch->runs) {
    if (Offer(place, run)) cancelled.push_back(run.records);
  }
  uncancelled.Raw(batch->tail);
  if (batch->waiting_runs == 0) Release(place);
  bool is_futile = likeness_ <= -kLikenessToCancel;
  while (!is_futile && batch_bytes_ > limits_.waiting_bytes) {
    is_futile = batches_.front()->matches_before == matches_;
    Release(batches_.begin());
  }
  if (is_futile) Close();
  return std::exchange(uncancelled, {});
}

bool Canceller::Offer(Batches::iterator batch, const Run& run) {
  const auto [found, is_new] = waiting_.try_emplace(run.name, Waiting{batch, run.records});
  if (is_new) {
    ++(*batch)->waiting_runs;
    return false;
  }
  const auto [other_batch, other_records] = found->second;
  Batch& other = **other_batch;
  waiting_.erase(found);
  const bool matches = other.role != (*batch)->role && other_records == run.records;
  matches_ += matches ? 1 : 0;
  likeness_ = std::min(likeness_ + (matches ? 1 : -1), kMaxLikeness);
  const bool cancels = matches && likeness_ >= kLikenessToCancel;
  if (cancels) {
    cancelled_rows_ += run.rows;
  } else {
    parties_[other.role].uncancelled.Raw(other_records);
    parties_[(*batch)->role].uncancelled.Raw(run.records);
  }
  if (--other.waiting_runs == 0 && other_batch != batch) Release(other_batch);
  return cancels;
}

void Canceller::Release(Batches::iterator place) {
  Batch& batch = **place;
  for (auto run = batch.runs.begin(); batch.waiting_runs > 0; ++run) {
    const auto found = waiting_.find(run->name);
    if (found == waiting_.end() || found->second.records.data() != run->records.data()) continue;
    parties_[batch.role].uncancelled.Raw(run->records);
    waiting_.erase(found);
    --batch.waiting_runs;
  }
  batch_bytes_ -= batch.records.size() * kHeldBytesPerByte;
  batches_.erase(place);
}

void Canceller::Close() {
  while (!batches_.empty()) Release(batches_.begin());
  waiting_ = {};
  is_closed_ = true;
  changed_.NotifyAll();
}

absl::Status Canceller::Await(Role role, absl::FunctionRef<bool()> is_met,
                              const WaitObserver& observer, const std::stop_token& stop) {
  while (!changed_.Await(mutex_, is_met, stop, SteadyNow() + kObserverInterval)) {
    if (stop.stop_requested()) return Cancelled();
    RETURN_IF_ERROR(observer(parties_[Other(role)].rows));
  }
  return is_void_ ? Void() : absl::OkStatus();
}

absl::StatusOr<ByteWriter> Canceller::EndScan(Role role, const WaitObserver& observer,
                                              const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  parties_[role].stage = Stage::kSorting;
  if (parties_[Other(role)].stage != Stage::kScanning || parties_[role].rows <= limits_.passed_rows)
    Close();
  RETURN_IF_ERROR(Await(
      role, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return is_closed_; }, observer, stop));
  return std::exchange(parties_[role].uncancelled, {});
}

absl::Status Canceller::Agree(Role role, std::shared_ptr<const Snapshot> rest,
                              const WaitObserver& observer, const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  if (cancelled_rows_ == 0) return absl::OkStatus();
  Party& other = parties_[Other(role)];
  if (other.rest == nullptr) {
    parties_[role].rest = std::move(rest);
    const auto is_done = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return other.stage == Stage::kDone;
    };
    return Await(role, is_done, observer, stop);
  }
  const std::array rests = {std::move(rest), std::move(other.rest)};
  ASSIGN_OR_RETURN(const bool are_distinct, cancelled_tokens_.AreDistinct(rests, stop));
  is_void_ = !are_distinct;
  return is_void_ ? Void() : absl::OkStatus();
}

void Canceller::Leave(Role role, bool scans_again) {
  const absl::MutexLock lock(&mutex_);
  parties_[role].stage = Stage::kDone;
  is_void_ = is_void_ || (scans_again && cancelled_rows_ > 0);
  Close();
  parties_[role].uncancelled = ByteWriter();
  parties_[role].rest = nullptr;
}

bool Canceller::is_void() const {
  const absl::MutexLock lock(&mutex_);
  return is_void_;
}

uint64_t Canceller::cancelled_rows() const {
  const absl::MutexLock lock(&mutex_);
  return cancelled_rows_;
}

}  // namespace reckon
