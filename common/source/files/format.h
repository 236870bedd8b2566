// What a format of files has to supply. The rest is the same for all: see file_database.h.
#pragma once

#include <span>
#include <stop_token>
#include <string_view>

#include "common/source/database.h"
#include "common/source/files/key_set.h"
#include "common/source/files/part.h"

namespace reckon::files {

// Immutable. Its functions get at least one part, any of which may be empty, and they name the
// part in a failure. They are never given a filter or a query.
struct Format {
  // For messages, such as "Parquet".
  std::string_view name;
  // In lower case, such as ".csv".
  std::span<const std::string_view> endings;
  // For a pipe, or a part whose name does not tell: whether its first bytes, once decompressed, are
  // of this format. The formats are asked in their order.
  bool (*recognises)(std::string_view start) = nullptr;
  // Leaves the write mark empty.
  absl::StatusOr<TableInfo> (*describe)(std::span<const Part> parts, const ReadOptions& reading,
                                        const std::stop_token& stop) = nullptr;
  // As Database::Scan() of the whole table. Unless `only` is null, rows with other keys may be left
  // out. Fails for a part whose columns are not those of the others.
  absl::Status (*read)(std::span<const Part> parts, const RowRequest& request, const KeySet* only,
                       const RowConsumer& consume, const std::stop_token& stop) = nullptr;
};

}  // namespace reckon::files
