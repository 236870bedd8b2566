#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <deque>
#include <future>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/index/tape.h"

namespace reckon {

// Puts any number of records in the order of their sort keys' bytes, within a pool's budget.
// Not thread-safe.
class Sorter {
 public:
  using Visitor = absl::FunctionRef<absl::Status(std::string_view record)>;

  // `run_bytes` are sorted at a time, outside of the pool, while as many more are added.
  explicit Sorter(PagePool& pool, size_t run_bytes = 16 << 20)
      : pool_(pool), run_bytes_(run_bytes) {}
  // Another thread refers to it, so it stays where it is.
  Sorter(const Sorter&) = delete;
  Sorter& operator=(const Sorter&) = delete;

  absl::Status Add(std::string_view sort_key, std::string_view record);
  // Visits the records in order, and ends this object's use.
  absl::Status Drain(Visitor visit);

  uint64_t size() const { return size_; }

 private:
  // Records that are in no order yet.
  class Pile {
   public:
    void Add(std::string_view sort_key, std::string_view record);
    // Appends them in order, and is then empty.
    absl::Status MoveTo(Tape& run);

    size_t bytes() const { return items_.size() + handles_.size() * sizeof(Handle); }

   private:
    // The start of the sort key, which settles most comparisons, and where the item is.
    struct Handle {
      __uint128_t prefix;
      size_t offset;
    };

    // Sized items, each a sized sort key and then the record.
    ByteWriter items_;
    std::vector<Handle> handles_;
  };

  absl::Status AwaitRun() { return sorting_.valid() ? sorting_.get() : absl::OkStatus(); }

  PagePool& pool_;
  size_t run_bytes_;
  uint64_t size_ = 0;
  Pile filling_;
  // Until AwaitRun(), another thread has this pile and the last run.
  Pile full_;
  std::deque<Tape> runs_;
  // It comes last, since its destructor waits for that thread.
  std::future<absl::Status> sorting_;
};

}  // namespace reckon
