#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/base/status.h"

namespace reckon {

inline constexpr uint64_t kDefaultMemoryBytes = 512'000'000;

// Scratch space in pages of one size: in memory up to a budget, and beyond it in a temporary file
// that has no name and so leaves nothing behind. Thread-safe, and must outlive its pages.
class PagePool {
 public:
  using Page = uint32_t;
  static constexpr size_t kPageBytes = 8 << 10;

  PagePool(uint64_t memory_bytes, std::filesystem::path spill_folder);
  PagePool(const PagePool&) = delete;
  PagePool& operator=(const PagePool&) = delete;
  ~PagePool();

  // `content` is kPageBytes long.
  absl::StatusOr<Page> Store(std::string_view content);
  absl::Status Read(Page page, size_t offset, size_t bytes, char* out) const;
  // Once no page is in use, the memory and the file go back to the system.
  void Free(const std::vector<Page>& pages);

  // The most that was ever on disk.
  uint64_t peak_spilled_bytes() const;

 private:
  absl::StatusOr<Page> Allocate();
  off_t FileOffset(Page page) const { return off_t{page - memory_pages_} * off_t{kPageBytes}; }

  // Pages with lower numbers are in memory.
  const Page memory_pages_;
  const std::filesystem::path spill_folder_;
  // Each is set up, under the mutex, before the first page in it is handed out.
  char* memory_ = nullptr;
  Descriptor file_;

  mutable absl::Mutex mutex_;
  Page next_unused_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Page> free_in_memory_ ABSL_GUARDED_BY(mutex_);
  std::vector<Page> free_on_disk_ ABSL_GUARDED_BY(mutex_);
  uint64_t peak_spilled_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace reckon
