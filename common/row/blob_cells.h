// A file's cell such as \x00ff is two bytes in hex, as PostgreSQL prints them and as Reckon reads
// it. But DuckDB, which escapes only the bytes that it cannot print, means a zero and "ff" by it.
#pragma once

#include <absl/status/status.h>

#include <atomic>
#include <deque>
#include <string_view>

#include "common/row/layout.h"

namespace reckon {

// Fails if DuckDB would print `other` as a cell that, in hex, is `read`.
absl::Status CheckNotEscaped(Value read, Value other);

// Looks for signs that such cells are DuckDB's. The layout must outlive it. Thread-safe.
class BlobCells {
 public:
  explicit BlobCells(const Layout& layout);

  // Whether no column is a file's text that is read as bytes.
  bool empty() const { return columns_.empty(); }

  // Takes each stored row of the file.
  void Note(std::string_view row);
  // Then: fails for a column that has such a cell, and whose others are not in hex.
  absl::Status Check() const;

  // Takes a canonical row of the file, and the other side's. Fails if they differ in such a cell,
  // and would not if it were DuckDB's.
  absl::Status CheckAgainst(std::string_view row, std::string_view other) const;

 private:
  struct Watched {
    size_t place = 0;
    std::atomic<bool> has_hex = false;
    std::atomic<bool> has_other = false;
    std::atomic<bool> has_either = false;
  };

  absl::Status InColumn(const Watched& column, const absl::Status& status) const;

  const Layout& layout_;
  std::deque<Watched> columns_;
};

}  // namespace reckon
