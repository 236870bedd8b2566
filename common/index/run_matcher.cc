#include "common/index/run_matcher.h"

#include <algorithm>
#include <bit>

#include "common/row/element.h"

namespace reckon {
namespace {

// A differing row, or the edge of a batch, leaves about twice this many to be sorted. Shorter runs
// would cost more to look up than that saves.
constexpr uint64_t kMeanRunRows = 16;
// In shuffled rows a short run matches by chance, and a single cancelled row would cost a pass over
// all others. So none cancels below this likeness, and at its negative all is given up.
constexpr int kLikenessToCancel = 64;
constexpr int kMaxLikeness = 4096;
// Of batches. With keys that are numbers, that is about five runs.
constexpr size_t kBytesPerBench = 2048;

}  // namespace

RunMatcher::Batch::Batch(Role role, const ByteWriter& records)
    : role_(role), records_(records), tail_(records_.view()) {
  Entry entry;
  size_t rows = 0;
  for (ByteReader in(tail_); !in.empty();) {
    ReadEntryBody(in, entry);
    ++rows;
    const Fingerprint& fingerprint = entry.element.fingerprint;
    if (fingerprint.second % kMeanRunRows != 0) continue;
    runs_.push_back({std::max<uint64_t>(fingerprint.first, 1),
                     {tail_.begin(), in.rest().begin()},
                     std::exchange(rows, 0)});
    tail_ = in.rest();
  }
}

ByteWriter RunMatcher::Add(Batch batch) {
  ByteWriter cancelled;
  if (has_given_up_) {
    unmatched_[batch.role_].Raw(batch.records_.view());
    return cancelled;
  }
  cancelled.Room(batch.records_.size());
  if (benches_.empty()) benches_.resize(std::bit_ceil(max_bytes_ / kBytesPerBench));
  for (const Batch::Run& run : batch.runs_) __builtin_prefetch(&BenchOf(run));
  const auto added = batches_.insert(batches_.end(), std::move(batch));
  bytes_ += added->bytes();
  added->matches_before_ = matches_;
  for (const Batch::Run& run : added->runs_) {
    if (Offer(added, run)) cancelled.Raw(run.records);
  }
  unmatched_[added->role_].Raw(added->tail_);
  if (added->waiting_runs_ == 0) Release(added);

  bool is_futile = likeness_ <= -kLikenessToCancel;
  while (!is_futile && bytes_ > max_bytes_) {
    is_futile = batches_.front().matches_before_ == matches_;
    Release(batches_.begin());
  }
  if (is_futile) GiveUp();
  return cancelled;
}

bool RunMatcher::Offer(Place batch, const Batch::Run& run) {
  Bench& bench = BenchOf(run);
  const size_t seat = bench.SeatOf(run.name);
  if (seat == Bench::kSeats) {
    if (const size_t free = bench.SeatOf(0); free == Bench::kSeats) {
      unmatched_[batch->role_].Raw(run.records);
    } else {
      bench.names[free] = run.name;
      bench.waiting[free] = {batch, &run};
      ++batch->waiting_runs_;
    }
    return false;
  }
  bench.names[seat] = 0;
  const auto other = bench.waiting[seat].batch;
  const std::string_view other_records = bench.waiting[seat].run->records;
  const bool matches = other->role_ != batch->role_ && other_records == run.records;
  matches_ += matches ? 1 : 0;
  likeness_ = std::min(likeness_ + (matches ? 1 : -1), kMaxLikeness);
  const bool cancels = matches && likeness_ >= kLikenessToCancel;
  if (cancels) {
    cancelled_rows_ += run.rows;
  } else {
    unmatched_[other->role_].Raw(other_records);
    unmatched_[batch->role_].Raw(run.records);
  }
  if (--other->waiting_runs_ == 0 && other != batch) Release(other);
  return cancels;
}

void RunMatcher::Release(Place batch) {
  for (const Batch::Run& run : batch->runs_) {
    if (batch->waiting_runs_ == 0) break;
    Bench& bench = BenchOf(run);
    const size_t seat = bench.SeatOf(run.name);
    if (seat == Bench::kSeats || bench.waiting[seat].run != &run) continue;
    unmatched_[batch->role_].Raw(run.records);
    bench.names[seat] = 0;
    --batch->waiting_runs_;
  }
  bytes_ -= batch->bytes();
  batches_.erase(batch);
}

void RunMatcher::GiveUp() {
  while (!batches_.empty()) Release(batches_.begin());
  benches_ = std::vector<Bench>();
  has_given_up_ = true;
}

}  // namespace reckon
