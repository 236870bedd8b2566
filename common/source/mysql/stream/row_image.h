// Splits the rows of the binary log into their columns' bytes. No I/O.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

#include "common/base/status.h"
#include "common/source/mysql/stream/log_entry.h"

namespace reckon::mysql {

// The servers' numbers for the types of columns. The client library lacks several of them.
enum class FieldType : uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kNull = 6,
  kOldTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kOldTime = 11,
  kOldDatetime = 12,
  kYear = 13,
  kNewDate = 14,
  kVarchar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDatetime = 18,
  kTime = 19,
  kCompressedBlob = 140,
  kCompressedVarchar = 141,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kChar = 254,
  kGeometry = 255,
};

// How the log holds the values of one column.
struct FieldFormat {
  FieldType type = FieldType::kNull;
  // The bytes of the length that precedes each value. Zero if all values have `size` bytes.
  uint8_t length_bytes = 0;
  // For CHAR and BINARY, the size with the padding that the log leaves out.
  uint16_t size = 0;
  // The digits of a decimal, and how many of them, or of a time's, follow the point.
  uint8_t precision = 0;
  uint8_t scale = 0;
};

// One column of one image of a row.
struct Field {
  // A column is absent under `binlog_row_image` MINIMAL or NOBLOB.
  enum class State : uint8_t { kAbsent, kNull, kValue };

  State state = State::kAbsent;
  FieldFormat format;
  std::string_view bytes;
};

// Each has a field for every column of the table. An insert has none before, and a delete none
// after.
struct RowImages {
  std::vector<Field> before;
  std::vector<Field> after;
};

// The bytes that so many digits on one side of a decimal's point take.
size_t DecimalBytes(size_t digits);

// Keeps its buffers from call to call. Not thread-safe.
class RowSplitter {
 public:
  // Fails on a column of an unknown type, since it could not tell where that ends.
  absl::Status Split(const Rows& rows, absl::FunctionRef<absl::Status(const RowImages&)> visit);

 private:
  absl::Status ReadFormats(const TableMap& table);

  std::vector<FieldFormat> formats_;
  RowImages images_;
};

}  // namespace reckon::mysql
