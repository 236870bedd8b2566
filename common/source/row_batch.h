#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "common/base/status.h"
#include "common/row/integer.h"
#include "common/row/layout.h"
#include "common/row/number.h"

namespace reckon {

struct RowVersion {
  // Changes with each write to the row.
  uint64_t version = 0;
  // Some transaction has locked, changed or deleted it, and may not have ended.
  bool touched = false;
};

// Takes apart one row of a read. Its bytes are the layout's values; then, if the RowRequest asked
// for either, its version or a NULL; then its verbatim values.
class DeliveredRow {
 public:
  DeliveredRow(std::string_view bytes, const Layout& layout)
      : values_(LeadingValues(bytes, layout.read_order().size())),
        extras_(bytes.substr(values_.size())) {}

  // Those of the layout's read_order(), as the database holds them.
  std::string_view values() const { return values_; }
  std::string_view verbatim() const { return extras_.substr(LeadingValues(extras_, 1).size()); }

  // A row without a version counts as touched. A version is packed as twice its number, plus one
  // if the row is touched.
  RowVersion version() const {
    const auto packed = extras_.empty() ? std::nullopt : IntegerOf(FirstValue(extras_));
    if (!packed) return {.touched = true};
    return {static_cast<uint64_t>(*packed) >> 1, (*packed & 1) != 0};
  }

 private:
  std::string_view values_;
  std::string_view extras_;
};

// Some rows of a read, one after the other in memory.
class RowBatch {
 public:
  // Large enough that handing one to a thread costs nothing, and small enough to stay in cache.
  static constexpr size_t kFullBytes = 128 << 10;

  // Write a row's values here, and then call EndRow().
  ByteWriter& values() { return values_; }
  void EndRow() { ends_.push_back(values_.size()); }

  // Says that a file's reader keeps its lock or snapshot until the whole read has been consumed, so
  // that any delay is felt by the file's writers.
  void MarkUrgent() { is_urgent_ = true; }
  bool is_urgent() const { return is_urgent_; }

  size_t size() const { return ends_.size(); }
  size_t bytes() const { return values_.size(); }
  bool full() const { return values_.size() + size() * sizeof(size_t) >= kFullBytes; }

  // A row's bytes. Where the read asked for no more than the values, they are just those.
  std::string_view operator[](size_t row) const {
    const size_t start = row == 0 ? 0 : ends_[row - 1];
    return {values_.view().data() + start, ends_[row] - start};
  }

 private:
  ByteWriter values_;
  std::vector<size_t> ends_;
  bool is_urgent_ = false;
};

// May be called from several threads at once. A failure stops the reading.
using RowConsumer = std::function<absl::Status(const RowBatch&)>;

}  // namespace reckon
