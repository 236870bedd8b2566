// Finds the keys in the rows of the binary log. No I/O.
#pragma once

#include <absl/functional/function_ref.h>

#include "common/source/mysql/stream/logged_table.h"
#include "common/source/mysql/stream/row_image.h"

namespace reckon::mysql {

// One row's write. Its views last only for the call that it is passed to.
struct RowChange {
  Operation operation = Operation::kInsert;
  // Stored keys, byte for byte as a scan gives them. An insert has none before, and a delete none
  // after.
  std::string_view key_before;
  std::string_view key_after;
  // The images that they were taken from. WriteField() decodes their other columns.
  const RowImages& images;
};

// Not thread-safe.
class KeyReader {
 public:
  // Fails with kIncompatible, and says why, if the layout has no key or the log's form of one of
  // its columns cannot be read with certainty.
  static absl::StatusOr<KeyReader> Make(LoggedTable table, const Layout& layout);

  // Visits the rows in their order. They must be of this table. It fails, rather than guess, if
  // they do not fit its description or an image lacks part of the key.
  absl::Status Read(const Rows& rows, absl::FunctionRef<absl::Status(const RowChange&)> visit);

  const LoggedTable& table() const { return table_; }

 private:
  KeyReader(LoggedTable table, std::vector<size_t> key)
      : table_(std::move(table)), key_(std::move(key)) {}

  // Takes the columns that `image` lacks from `earlier`.
  absl::Status WriteKey(std::span<const Field> image, std::span<const Field> earlier,
                        ByteWriter& out) const;

  LoggedTable table_;
  // Indexes into the table's columns.
  std::vector<size_t> key_;
  RowSplitter splitter_;
  ByteWriter before_;
  ByteWriter after_;
};

}  // namespace reckon::mysql
