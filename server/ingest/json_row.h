#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/row/layout.h"
#include "common/row/schema.h"

namespace reckon {

// Turns JSON objects into canonical rows. Not thread-safe.
class JsonRowReader {
 public:
  // Members that the rules exclude are passed over.
  JsonRowReader(const Schema& schema, const Rules& rules);

  // Each result is valid until the next call. A row has every column and nothing unknown, since a
  // member that went unread could hide a difference.
  absl::StatusOr<std::string_view> ReadRow(std::string_view json);
  // A value that does not read as its column's type stays text here, while ReadRow() refuses it.
  absl::StatusOr<std::string_view> ReadKey(std::string_view json);

  // Fails if a value of a canonical row or key did not read as its column's type.
  absl::Status CheckTypes(std::string_view values) const;

 private:
  static constexpr size_t kIgnored = SIZE_MAX;

  // Reads the first `width` columns.
  absl::StatusOr<std::string_view> Read(std::string_view json, size_t width);
  std::optional<size_t> PlaceOf(std::string_view name) const;

  size_t key_width_;
  ValueRules value_rules_;
  // In the order of a canonical row.
  std::vector<Column> columns_;
  std::vector<std::optional<EpochUnit>> epochs_;
  // By name and by match name.
  absl::flat_hash_map<std::string, size_t> places_;
  std::vector<ByteWriter> values_;
  ByteWriter row_;
};

}  // namespace reckon
