#include "common/index/sorter.h"

#include <algorithm>
#include <array>

namespace reckon {
namespace {

__uint128_t PrefixOf(std::string_view sort_key) {
  std::array<uint64_t, 2> halves{};
  sort_key.copy(reinterpret_cast<char*>(halves.data()), sizeof halves);
  return __uint128_t{BigEndian(halves[0])} << 64 | BigEndian(halves[1]);
}

struct RunCursor {
  TapeReader reader;
  std::string_view sort_key;
  std::string_view record;

  absl::Status Advance() {
    ASSIGN_OR_RETURN(const std::string_view item, reader.Next());
    ByteReader in(item);
    sort_key = in.Sized();
    record = in.rest();
    return absl::OkStatus();
  }
};

}  // namespace

absl::Status Sorter::Add(std::string_view sort_key, std::string_view record) {
  ++size_;
  handles_.push_back({PrefixOf(sort_key), items_.size()});
  items_.Varint(VarintBytes(sort_key.size()) + sort_key.size() + record.size());
  items_.Sized(sort_key);
  items_.Raw(record);
  const bool full = items_.size() + handles_.size() * sizeof(Handle) >= run_bytes_;
  return full ? EndRun() : absl::OkStatus();
}

absl::Status Sorter::EndRun() {
  if (handles_.empty()) return absl::OkStatus();
  const auto item_at = [this](const Handle& handle) {
    return ByteReader(items_.view().substr(handle.offset)).Sized();
  };
  std::ranges::sort(handles_, [&](const Handle& left, const Handle& right) {
    if (left.prefix != right.prefix) return left.prefix < right.prefix;
    return ByteReader(item_at(left)).Sized() < ByteReader(item_at(right)).Sized();
  });
  Tape& run = runs_.emplace_back(pool_);
  for (const Handle& handle : handles_) {
    const size_t size = item_at(handle).size();
    RETURN_IF_ERROR(run.Append(items_.view().substr(handle.offset, VarintBytes(size) + size)));
  }
  handles_.clear();
  items_.Clear();
  return absl::OkStatus();
}

absl::Status Sorter::Drain(Visitor visit) {
  RETURN_IF_ERROR(EndRun());
  // Whoever takes the records may need this memory.
  items_ = ByteWriter();
  handles_.shrink_to_fit();
  std::vector<RunCursor> cursors;
  cursors.reserve(runs_.size());
  std::vector<RunCursor*> heap;
  for (const Tape& run : runs_) {
    heap.push_back(&cursors.emplace_back(RunCursor{TapeReader(run)}));
    RETURN_IF_ERROR(heap.back()->Advance());
  }
  std::ranges::make_heap(heap, std::greater<>(), &RunCursor::sort_key);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, std::greater<>(), &RunCursor::sort_key);
    RETURN_IF_ERROR(visit(heap.back()->record));
    if (heap.back()->reader.done()) {
      heap.pop_back();
      continue;
    }
    RETURN_IF_ERROR(heap.back()->Advance());
    std::ranges::push_heap(heap, std::greater<>(), &RunCursor::sort_key);
  }
  return absl::OkStatus();
}

}  // namespace reckon
