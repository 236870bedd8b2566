#include "common/index/page_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace reckon {
namespace {

constexpr uint64_t kMaxMemoryPages = UINT32_MAX / 2;

// A sixteenth of the budget is left for the last pages of tapes, which fill up outside of the pool.
uint64_t PagesWithin(uint64_t memory_bytes) {
  return std::min((memory_bytes - memory_bytes / 16) / PagePool::kPageBytes, kMaxMemoryPages);
}

}  // namespace

PagePool::PagePool(uint64_t memory_bytes, std::filesystem::path spill_folder)
    : memory_pages_(static_cast<Page>(PagesWithin(memory_bytes))),
      spill_folder_(std::move(spill_folder)) {}

PagePool::~PagePool() {
  if (memory_ != nullptr) munmap(memory_, memory_pages_ * kPageBytes);
}

absl::StatusOr<PagePool::Page> PagePool::Allocate() {
  absl::MutexLock lock(&mutex_);
  for (std::vector<Page>* free : {&free_in_memory_, &free_on_disk_}) {
    if (free->empty()) continue;
    const Page page = free->back();
    free->pop_back();
    return page;
  }
  if (next_unused_ == UINT32_MAX)
    return Fail(Reason::kLimitExceeded, "scratch space ends at 32 TiB");
  if (next_unused_ >= memory_pages_) {
    if (!file_.valid()) {
      ASSIGN_OR_RETURN(file_, CreateTemporaryFile(spill_folder_));
    }
    peak_spilled_bytes_ = std::max<uint64_t>(peak_spilled_bytes_, FileOffset(next_unused_ + 1));
  } else if (memory_ == nullptr) {
    // Only address space: a page takes memory once it is written.
    void* mapped = mmap(nullptr, memory_pages_ * kPageBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return FailFromErrno("reserve the memory budget");
    madvise(mapped, memory_pages_ * kPageBytes, MADV_HUGEPAGE);
    memory_ = static_cast<char*>(mapped);
  }
  return next_unused_++;
}

absl::StatusOr<PagePool::Page> PagePool::Store(std::string_view content) {
  ASSIGN_OR_RETURN(const Page page, Allocate());
  if (page < memory_pages_) {
    std::memcpy(memory_ + page * kPageBytes, content.data(), kPageBytes);
    return page;
  }
  errno = ENOSPC;  // What a short write means.
  if (pwrite(file_.get(), content.data(), kPageBytes, FileOffset(page)) == kPageBytes) return page;
  const absl::Status failure = FailFromErrno("write a temporary file in " + spill_folder_.string());
  Free({page});
  return failure;
}

absl::Status PagePool::Read(Page page, size_t offset, size_t bytes, char* out) const {
  if (page < memory_pages_) {
    std::memcpy(out, memory_ + page * kPageBytes + offset, bytes);
    return absl::OkStatus();
  }
  errno = EIO;  // What a short read means.
  const off_t place = FileOffset(page) + static_cast<off_t>(offset);
  if (pread(file_.get(), out, bytes, place) == static_cast<ssize_t>(bytes)) return absl::OkStatus();
  return FailFromErrno("read a temporary file in " + spill_folder_.string());
}

void PagePool::Free(const std::vector<Page>& pages) {
  if (pages.empty()) return;
  absl::MutexLock lock(&mutex_);
  for (const Page page : pages) {
    (page < memory_pages_ ? free_in_memory_ : free_on_disk_).push_back(page);
  }
  if (free_in_memory_.size() + free_on_disk_.size() < next_unused_) return;
  if (memory_ != nullptr) munmap(std::exchange(memory_, nullptr), memory_pages_ * kPageBytes);
  file_ = Descriptor();
  free_in_memory_.clear();
  free_on_disk_.clear();
  next_unused_ = 0;
}

uint64_t PagePool::peak_spilled_bytes() const {
  absl::MutexLock lock(&mutex_);
  return peak_spilled_bytes_;
}

}  // namespace reckon
