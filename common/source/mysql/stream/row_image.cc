#include "common/source/mysql/stream/row_image.h"

#include <algorithm>
#include <array>
#include <optional>

#include "common/source/mysql/stream/compression.h"
#include "common/source/mysql/stream/log_numbers.h"

namespace reckon::mysql {
namespace {

using enum FieldType;

constexpr uint8_t kMaxTimeDigits = 6;

bool IsSet(std::string_view bits, size_t place) {
  return place / 8 < bits.size() && (bits[place / 8] >> (place % 8) & 1) != 0;
}

FieldFormat Fixed(FieldType type, size_t size) {
  return {.type = type, .size = static_cast<uint16_t>(size)};
}

FieldFormat UpTo(FieldType type, uint16_t size) {
  return {.type = type, .length_bytes = static_cast<uint8_t>(size > 255 ? 2 : 1), .size = size};
}

// CHAR, BINARY, ENUM and SET share one type. The real one is in the first byte, of which two bits
// also hold the upper bits of a long size, inverted.
std::optional<FieldFormat> ReadCharFormat(ByteReader& metadata) {
  const auto first = metadata.Fixed<uint8_t>();
  const auto size = static_cast<uint16_t>(metadata.Fixed<uint8_t>() | (~first & 0x30) << 4);
  const auto type = static_cast<FieldType>(first | 0x30);
  if (type == kEnum || type == kSet) return Fixed(type, size);
  return type == kChar ? std::optional(UpTo(type, size)) : std::nullopt;
}

std::optional<FieldFormat> ReadTimeFormat(FieldType type, size_t whole_bytes,
                                          ByteReader& metadata) {
  const auto digits = metadata.Fixed<uint8_t>();
  if (digits > kMaxTimeDigits) return std::nullopt;
  FieldFormat format = Fixed(type, whole_bytes + (digits + 1) / 2);
  format.scale = digits;
  return format;
}

std::optional<FieldFormat> ReadDecimalFormat(ByteReader& metadata) {
  const auto precision = metadata.Fixed<uint8_t>();
  const auto scale = metadata.Fixed<uint8_t>();
  if (precision == 0 || scale > precision) return std::nullopt;
  FieldFormat format = Fixed(kDecimal, DecimalBytes(precision - scale) + DecimalBytes(scale));
  format.precision = precision;
  format.scale = scale;
  return format;
}

// Takes what the table map's metadata says of one column.
std::optional<FieldFormat> ReadFormat(FieldType type, ByteReader& metadata) {
  switch (type) {
    case kNull:
      return Fixed(type, 0);
    case kTiny:
    case kYear:
      return Fixed(type, 1);
    case kShort:
      return Fixed(type, 2);
    case kInt24:
    case kOldTime:
      return Fixed(type, 3);
    case kDate:
    case kNewDate:
      return Fixed(kDate, 3);
    case kLong:
    case kOldTimestamp:
      return Fixed(type, 4);
    case kLongLong:
    case kOldDatetime:
      return Fixed(type, 8);
    case kFloat:
    case kDouble:
      return Fixed(type, metadata.Fixed<uint8_t>());
    case kBit: {
      const size_t odd_bits = metadata.Fixed<uint8_t>();
      return Fixed(type, metadata.Fixed<uint8_t>() + (odd_bits > 0 ? 1 : 0));
    }
    case kTime:
      return ReadTimeFormat(type, 3, metadata);
    case kTimestamp:
      return ReadTimeFormat(type, 4, metadata);
    case kDatetime:
      return ReadTimeFormat(type, 5, metadata);
    case kDecimal:
      return ReadDecimalFormat(metadata);
    case kVarchar:
    case kCompressedVarchar:
      return UpTo(type, metadata.Fixed<uint16_t>());
    case kChar:
      return ReadCharFormat(metadata);
    case kBlob:
    case kCompressedBlob:
    case kGeometry:
    case kJson:
    case kVector: {
      const auto length_bytes = metadata.Fixed<uint8_t>();
      if (length_bytes < 1 || length_bytes > 4) return std::nullopt;
      return FieldFormat{.type = type, .length_bytes = length_bytes};
    }
    default:
      return std::nullopt;
  }
}

// An image is a bit for each column that it holds, set for NULL, and then the other values.
void ReadImage(std::span<const FieldFormat> formats, std::string_view columns, ByteReader& in,
               std::vector<Field>& fields) {
  size_t held = 0;
  for (size_t i = 0; i < formats.size(); ++i) held += IsSet(columns, i) ? 1 : 0;
  const std::string_view nulls = in.Raw((held + 7) / 8);
  fields.resize(formats.size());
  for (size_t i = 0, place = 0; i < formats.size(); ++i) {
    const FieldFormat& format = formats[i];
    if (!IsSet(columns, i)) {
      fields[i] = {Field::State::kAbsent, format};
    } else if (IsSet(nulls, place++)) {
      fields[i] = {Field::State::kNull, format};
    } else {
      const size_t size =
          format.length_bytes == 0 ? format.size : LittleEndianNumber(in.Raw(format.length_bytes));
      fields[i] = {Field::State::kValue, format, in.Raw(size)};
    }
  }
}

// The options may say which JSON columns hold a difference in place of a value. Either has a length
// of four bytes before it.
bool SkipValueOptions(std::span<const FieldFormat> formats, ByteReader& in) {
  constexpr uint64_t kPartialJson = 1;
  const uint64_t options = ReadPacked(in);
  if (options == kPartialJson)
    in.Raw((std::ranges::count(formats, kJson, &FieldFormat::type) + 7) / 8);
  return options <= kPartialJson;
}

}  // namespace

size_t DecimalBytes(size_t digits) {
  constexpr auto kBytesOfFewDigits = std::to_array<size_t>({0, 1, 1, 2, 2, 3, 3, 4, 4});
  return digits / 9 * 4 + kBytesOfFewDigits[digits % 9];
}

absl::Status RowSplitter::ReadFormats(const TableMap& table) {
  formats_.clear();
  ByteReader metadata(table.metadata);
  for (const char byte : table.types) {
    const auto type = static_cast<uint8_t>(byte);
    const std::optional<FieldFormat> format = ReadFormat(static_cast<FieldType>(type), metadata);
    if (!format) {
      return Fail(Reason::kIncompatible, "the binary log has a column of the unknown type {}",
                  type);
    }
    formats_.push_back(*format);
  }
  return metadata.ok() && metadata.empty() ? absl::OkStatus() : Malformed("table map");
}

absl::Status RowSplitter::Split(const Rows& rows,
                                absl::FunctionRef<absl::Status(const RowImages&)> visit) {
  RETURN_IF_ERROR(ReadFormats(*rows.table));
  std::string inflated;
  if (rows.is_compressed) {
    ASSIGN_OR_RETURN(inflated, Inflate(rows.images));
  }
  ByteReader in(rows.is_compressed ? inflated : rows.images);
  images_.before.clear();
  images_.after.clear();
  // A minimal image of a row that has only default values takes no bytes at all.
  do {
    const size_t left = in.rest().size();
    if (rows.operation != Operation::kInsert)
      ReadImage(formats_, rows.before_columns, in, images_.before);
    if (rows.has_value_options && !SkipValueOptions(formats_, in)) return Malformed("row");
    if (rows.operation != Operation::kDelete)
      ReadImage(formats_, rows.after_columns, in, images_.after);
    if (!in.ok() || (left > 0 && in.rest().size() == left)) return Malformed("row");
    RETURN_IF_ERROR(visit(images_));
  } while (!in.empty());
  return absl::OkStatus();
}

}  // namespace reckon::mysql
