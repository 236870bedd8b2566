#include "server/follow/write_ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace reckon {
namespace {

// A count is judged as soon as the stream has passed it. So a table that is written seldom forgets
// all but a few entries once the log has moved on this far, which keeps thousands of tables small.
constexpr uint64_t kRememberedLogBytes = 64 << 20;
constexpr size_t kMinEntries = 128;

}  // namespace

void WriteLedger::Add(Entry entry) {
  entries_.push_back(std::move(entry));
  // The first entry serves for the positions up to the second.
  const auto is_first_outdated = [this] {
    return order_->BytesBetween(entries_[1].transaction, entries_.back().transaction) >
           kRememberedLogBytes;
  };
  while (entries_.size() > kMaxEntries || (entries_.size() > kMinEntries && is_first_outdated())) {
    entries_.pop_front();
    has_forgotten_ = true;
  }
}

std::optional<Writes> WriteLedger::TotalAt(const LogPosition& position) const {
  const auto later = std::ranges::partition_point(
      entries_, [&](const Entry& entry) { return order_->Includes(position, entry.transaction); });
  if (later != entries_.begin()) return std::prev(later)->total;
  return has_forgotten_ ? std::nullopt : std::optional(Writes());
}

Baseline WriteLedger::MakeBaseline(const WriteCount& count) const {
  if (!count.obstacle.empty()) return {.doubt = count.obstacle};
  const std::optional<Writes> logged = TotalAt(count.position);
  // The writes of an open transaction would go into the surplus, and after its commit they would
  // hide as many unlogged ones.
  if (!count.is_at_rest || !logged)
    return {.doubt = "writers never paused before its last scan, so its writes cannot be counted"};
  return {count.counter, count.writes - *logged, count.accesses};
}

WriteLedger::Verdict WriteLedger::Judge(const Baseline& baseline, const WriteCount& count) const {
  if (!baseline.doubt.empty()) return {baseline.doubt, /*is_final=*/true};
  if (!count.obstacle.empty()) return {count.obstacle, /*is_final=*/true};
  const std::optional<Writes> logged = TotalAt(count.position);
  if (!logged) return {"it is written faster than its writes can be counted"};
  const Writes excess = count.writes - *logged - baseline.surplus;
  const bool falls_short =
      static_cast<int64_t>(excess.rows) < 0 || static_cast<int64_t>(excess.locks) < 0;
  if (count.counter != baseline.counter || count.accesses < baseline.accesses || falls_short)
    return {"the server's count of its writes has started again or may have missed some",
            /*is_final=*/true};
  if (excess == Writes()) return {};
  return {fmt::format("the log lacks writes that the server has counted, which were {}",
                      count.is_at_rest ? "rolled back, without effect or not logged"
                                       : "rolled back, without effect, not logged or still open"),
          /*is_final=*/count.is_at_rest};
}

}  // namespace reckon
