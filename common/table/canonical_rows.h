#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "common/row/layout.h"
#include "common/source/row_batch.h"

namespace reckon {

// The canonical form of many stored rows, so that they can be hashed together. The rows that it is
// made of must outlive it.
class CanonicalRows {
 public:
  static absl::StatusOr<CanonicalRows> Of(std::vector<std::string_view> stored,
                                          const Layout& layout);
  CanonicalRows(CanonicalRows&&) = default;

  size_t size() const { return stored_.size(); }
  std::span<const std::string_view> stored() const { return stored_; }
  std::span<const std::string_view> canonical() const {
    return converted_.empty() ? stored_ : converted_;
  }

 private:
  CanonicalRows() = default;

  std::vector<std::string_view> stored_;
  // Both are empty where the layout converts nothing.
  std::vector<std::string_view> converted_;
  RowBatch storage_;
};

}  // namespace reckon
