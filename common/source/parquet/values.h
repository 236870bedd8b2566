#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/row/value_rules.h"
#include "common/source/parquet/shape.h"

namespace reckon::parquet {

// One column of a chunk of rows. It only refers to what it is given, and the shape must be known.
class Values {
 public:
  // The rules say what becomes of nanoseconds.
  Values(const Library& library, Handle vector, const Shape& shape, const ValueRules& rules);

  // As a stored value of the column's `type`.
  void Write(uint64_t row, Type type, ByteWriter& out) const;
  // The same, except that a decimal keeps its trailing zeros.
  void WriteVerbatim(uint64_t row, Type type, ByteWriter& out) const;

 private:
  template <typename T>
  T At(uint64_t row) const {
    return Load<T>(data_ + row * sizeof(T));
  }

  bool IsNull(uint64_t row) const;
  std::string_view StringAt(uint64_t row) const;
  void WriteScalar(uint64_t row, ByteWriter& out) const;
  // For a type that DuckDB delivers as a plain integer or plain bytes.
  void WriteByFooter(uint64_t row, ByteWriter& out) const;
  void WriteTimestamp(int64_t unix_micros, int nanos, ByteWriter& out) const;
  void AppendJson(uint64_t row, std::string& json) const;
  void AppendJsonScalar(uint64_t row, bool as_name, std::string& json) const;

  const Shape& shape_;
  const ValueRules& rules_;
  const char* data_;
  // A bit for each row. Null if none is NULL.
  const uint64_t* validity_;
  std::vector<Values> children_;
};

}  // namespace reckon::parquet
