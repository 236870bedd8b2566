#include "common/index/sorter.h"

#include <algorithm>
#include <array>

namespace reckon {
namespace {

// Sorted items lie all over a pile, so each is fetched into the cache before its turn.
constexpr size_t kItemsAhead = 8;

__uint128_t PrefixOf(std::string_view sort_key) {
  std::array<uint64_t, 2> halves{};
  sort_key.copy(reinterpret_cast<char*>(halves.data()), sizeof halves);
  return __uint128_t{BigEndian(halves[0])} << 64 | BigEndian(halves[1]);
}

struct RunCursor {
  TapeReader reader;
  __uint128_t prefix = 0;
  std::string_view sort_key;
  std::string_view record;

  absl::Status Advance() {
    ASSIGN_OR_RETURN(const std::string_view item, reader.Next());
    ByteReader in(item);
    sort_key = in.Sized();
    prefix = PrefixOf(sort_key);
    record = in.rest();
    return absl::OkStatus();
  }
};

}  // namespace

void Sorter::Pile::Add(std::string_view sort_key, std::string_view record) {
  handles_.push_back({PrefixOf(sort_key), items_.size()});
  items_.Varint(VarintBytes(sort_key.size()) + sort_key.size() + record.size());
  items_.Sized(sort_key);
  items_.Raw(record);
}

absl::Status Sorter::Pile::MoveTo(Tape& run) {
  const auto item_at = [this](const Handle& handle) {
    return ByteReader(items_.view().substr(handle.offset)).Sized();
  };
  const auto is_key_before = [&](const Handle& left, const Handle& right)
      __attribute__((noinline)) {
    return ByteReader(item_at(left)).Sized() < ByteReader(item_at(right)).Sized();
  };
  std::ranges::sort(handles_, [&](const Handle& left, const Handle& right) {
    return left.prefix != right.prefix ? left.prefix < right.prefix : is_key_before(left, right);
  });
  for (size_t i = 0; i < handles_.size(); ++i) {
    if (i + kItemsAhead < handles_.size())
      __builtin_prefetch(items_.view().data() + handles_[i + kItemsAhead].offset);
    const size_t size = item_at(handles_[i]).size();
    RETURN_IF_ERROR(run.Append(items_.view().substr(handles_[i].offset, VarintBytes(size) + size)));
  }
  handles_.clear();
  items_.Clear();
  return absl::OkStatus();
}

absl::Status Sorter::Add(std::string_view sort_key, std::string_view record) {
  ++size_;
  filling_.Add(sort_key, record);
  if (filling_.bytes() < run_bytes_) return absl::OkStatus();
  RETURN_IF_ERROR(AwaitRun());
  std::swap(filling_, full_);
  // Where no thread can be had, the work is done once it is awaited.
  sorting_ = std::async(std::launch::async | std::launch::deferred, &Pile::MoveTo, &full_,
                        std::ref(runs_.emplace_back(pool_)));
  return absl::OkStatus();
}

absl::Status Sorter::Drain(Visitor visit) {
  RETURN_IF_ERROR(AwaitRun());
  if (filling_.bytes() > 0) RETURN_IF_ERROR(filling_.MoveTo(runs_.emplace_back(pool_)));
  // Whoever takes the records may need this memory.
  filling_ = Pile();
  full_ = Pile();
  std::vector<RunCursor> cursors;
  cursors.reserve(runs_.size());
  std::vector<RunCursor*> heap;
  for (const Tape& run : runs_) {
    heap.push_back(&cursors.emplace_back(RunCursor{TapeReader(run)}));
    RETURN_IF_ERROR(heap.back()->Advance());
  }
  const auto is_later = [](const RunCursor* left, const RunCursor* right) {
    return left->prefix != right->prefix ? left->prefix > right->prefix
                                         : left->sort_key > right->sort_key;
  };
  std::ranges::make_heap(heap, is_later);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, is_later);
    RETURN_IF_ERROR(visit(heap.back()->record));
    if (heap.back()->reader.done()) {
      heap.pop_back();
      continue;
    }
    RETURN_IF_ERROR(heap.back()->Advance());
    std::ranges::push_heap(heap, is_later);
  }
  return absl::OkStatus();
}

}  // namespace reckon
