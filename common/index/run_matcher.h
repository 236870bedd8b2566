#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <list>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/bytes.h"
#include "common/source/role.h"

namespace reckon {

// Finds entries that both sides bring. Replicas mostly deliver their rows in a similar order. So
// entries are cut into short runs, at places that their fingerprints choose, and a run waits a
// while for the same bytes from the other side. The order affects only how much is found, and where
// that is little, the search is soon given up. Not thread-safe.
class RunMatcher {
 public:
  // Some records that WriteEntryBody() wrote, and their runs. Moving it leaves those in place.
  class Batch {
   public:
    // It takes a copy, which has no spare room.
    Batch(Role role, const ByteWriter& records);

   private:
    friend class RunMatcher;

    struct Run {
      // From its last fingerprint, and never zero.
      uint64_t name;
      std::string_view records;
      size_t rows;
    };

    size_t bytes() const { return records_.size() + runs_.capacity() * sizeof(Run); }

    Role role_;
    ByteWriter records_;
    std::vector<Run> runs_;
    // After the last run.
    std::string_view tail_;
    size_t waiting_runs_ = 0;
    uint64_t matches_before_ = 0;
  };

  // The batches that wait take about `max_bytes` at most.
  explicit RunMatcher(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Returns those of its records that cancel with earlier ones of the other side.
  ByteWriter Add(Batch batch);
  // The side's records that will never cancel, and have not been taken yet.
  ByteWriter TakeUnmatched(Role role) { return std::exchange(unmatched_[role], {}); }
  // Ends all waits, now and for later batches.
  void GiveUp();

  bool has_given_up() const { return has_given_up_; }
  // On each side.
  uint64_t cancelled_rows() const { return cancelled_rows_; }

 private:
  using Place = std::list<Batch>::iterator;
  struct Waiting {
    Place batch;
    const Batch::Run* run = nullptr;
  };
  // For the runs whose names end alike. Zero is the name of a free seat. A table of fixed size,
  // which may turn a run away, is several times as quick as a map, and never has to grow.
  struct alignas(64) Bench {
    static constexpr size_t kSeats = 8;

    // kSeats if there is none.
    size_t SeatOf(uint64_t name) const { return std::ranges::find(names, name) - names.begin(); }

    std::array<uint64_t, kSeats> names{};
    std::array<Waiting, kSeats> waiting{};
  };

  Bench& BenchOf(const Batch::Run& run) { return benches_[run.name & (benches_.size() - 1)]; }
  // Returns whether the run has cancelled. Otherwise it now waits, or is among the unmatched.
  bool Offer(Place batch, const Batch::Run& run);
  // Ends the waits of its runs, and forgets it.
  void Release(Place batch);

  size_t max_bytes_;
  // Those with a run that waits, from the oldest on.
  std::list<Batch> batches_;
  size_t bytes_ = 0;
  // Empty until there is a batch.
  std::vector<Bench> benches_;
  std::array<ByteWriter, 2> unmatched_;
  // Of runs that met with one name: how many were equal, and lately how many more than were not.
  uint64_t matches_ = 0;
  int likeness_ = 0;
  uint64_t cancelled_rows_ = 0;
  bool has_given_up_ = false;
};

}  // namespace reckon
