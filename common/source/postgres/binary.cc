#include "common/source/postgres/binary.h"

#include <algorithm>
#include <array>
#include <bit>

#include "common/row/json.h"
#include "common/row/number.h"
#include "common/row/value.h"
#include "common/row/verbatim.h"

namespace reckon::postgres {
namespace {

// Digits in base 10,000, of which the first has the given weight.
bool DecodeNumeric(std::string_view field, ByteWriter& out) {
  ByteReader in(field);
  enum Sign : uint16_t { kMinus = 0x4000, kNaN = 0xC000, kPlusInf = 0xD000, kMinusInf = 0xF000 };
  const auto groups = ReadBig<uint16_t>(in);
  const auto weight = ReadBig<int16_t>(in);
  const auto sign = ReadBig<uint16_t>(in);
  ReadBig<uint16_t>(in);  // How many decimals to display.
  if (!in.ok() || in.rest().size() != groups * sizeof(uint16_t)) return false;
  if (sign == kNaN || sign == kPlusInf || sign == kMinusInf) {
    const Tag infinity = sign == kPlusInf ? Tag::kInfinity : Tag::kNegativeInfinity;
    WriteValue({sign == kNaN ? Tag::kNaN : infinity, {}}, out);
    return true;
  }
  const int64_t exponent = 4 * (int64_t{weight} + 1 - groups);
  if (groups <= 4) {
    uint64_t magnitude = 0;
    while (!in.empty()) magnitude = magnitude * 10'000 + ReadBig<uint16_t>(in);
    WriteScaled(sign == kMinus, magnitude, exponent, out);
    return true;
  }
  Decimal number{.negative = sign == kMinus, .exponent = exponent};
  while (!in.empty()) {
    const auto group = ReadBig<uint16_t>(in);
    for (int unit = 1000; unit > 0; unit /= 10) {
      number.digits += static_cast<char>('0' + group / unit % 10);
    }
  }
  WriteDecimal(number, out);
  return true;
}

int64_t WidenDate(int32_t days) {
  if (days == INT32_MAX) return kEndOfTime;
  return days == INT32_MIN ? kStartOfTime : days;
}

// Inlined into the loops over a row's fields and an array's elements, where a call would cost as
// much as the work.
[[gnu::always_inline]] inline bool DecodeScalar(Format format, std::string_view field,
                                                ByteWriter& out) {
  ByteReader in(field);
  switch (format) {
    case Format::kBool:
      WriteInteger(in.Fixed<uint8_t>(), out);
      break;
    case Format::kInt2:
      WriteInteger(ReadBig<int16_t>(in), out);
      break;
    case Format::kInt4:
      WriteInteger(ReadBig<int32_t>(in), out);
      break;
    case Format::kInt8:
      WriteInteger(ReadBig<int64_t>(in), out);
      break;
    case Format::kFloat4:
      WriteFloat(std::bit_cast<float>(ReadBig<uint32_t>(in)), out);
      break;
    case Format::kFloat8:
      WriteFloat(std::bit_cast<double>(ReadBig<uint64_t>(in)), out);
      break;
    case Format::kNumeric:
      return DecodeNumeric(field, out);
    case Format::kText:
      WriteText(field, out);
      return true;
    case Format::kNumeral:
      WriteValue({kNumeral, field}, out);
      return true;
    case Format::kPaddedText:
      WriteText(field.substr(0, field.find_last_not_of(' ') + 1), out);
      return true;
    case Format::kBytea:
      WriteValue({Tag::kBytes, field}, out);
      return true;
    case Format::kTimestamp:
      WriteTicks(Tag::kTimestamp, ReadBig<int64_t>(in), out);
      break;
    case Format::kDate:
      WriteTicks(Tag::kDate, WidenDate(ReadBig<int32_t>(in)), out);
      break;
    case Format::kTime:
      WriteTicks(Tag::kTime, ReadBig<int64_t>(in), out);
      break;
    case Format::kInterval: {
      const Interval interval{ReadBig<int64_t>(in), ReadBig<int32_t>(in), ReadBig<int32_t>(in)};
      WriteValue({Tag::kInterval, BytesOf(interval)}, out);
      break;
    }
    case Format::kUuid:
      WriteValue({Tag::kUuid, in.Raw(kUuidBytes)}, out);
      break;
    case Format::kJson:
      WriteJsonOrText(field, out);
      return true;
    case Format::kJsonb:
      if (in.Fixed<uint8_t>() != 1) return false;  // The format's version.
      WriteJsonOrText(in.rest(), out);
      return true;
  }
  return in.ok() && in.empty();
}

bool DecodeArray(Format format, std::string_view field, ByteWriter& out);

// A length, which is -1 for NULL, and then the field.
[[gnu::always_inline]] inline bool DecodeSized(FieldFormat format, ByteReader& in,
                                               ByteWriter& out) {
  const auto size = ReadBig<int32_t>(in);
  if (size == -1) {
    WriteNull(out);
    return true;
  }
  const std::string_view field = in.Raw(static_cast<uint32_t>(size));
  return in.ok() && (format.array ? DecodeArray(format.format, field, out)
                                  : DecodeScalar(format.format, field, out));
}

struct Dimension {
  int32_t length = 0;
  int32_t lower_bound = 1;
};

bool DecodeSlice(Format format, std::span<const Dimension> dimensions, ByteReader& in,
                 ByteWriter& out) {
  const std::span<const Dimension> inner = dimensions.subspan(1);
  ByteWriter elements;
  // Enough for numbers. The length is only claimed, so the bytes that are there limit it.
  constexpr size_t kElementBytes = 12;
  elements.Room(std::min(in.rest().size(), kElementBytes * dimensions.front().length));
  for (int32_t i = 0; i < dimensions.front().length; ++i) {
    if (!(inner.empty() ? DecodeSized({format}, in, elements)
                        : DecodeSlice(format, inner, in, elements)))
      return false;
  }
  WriteArray(dimensions.front().lower_bound, elements.view(), out);
  return true;
}

bool DecodeArray(Format format, std::string_view field, ByteWriter& out) {
  ByteReader in(field);
  const auto count = ReadBig<uint32_t>(in);
  // A flag, and the elements' type id, which for an enum differs from server to server.
  in.Raw(2 * sizeof(uint32_t));
  if (count > kMaxArrayDimensions) return false;
  std::array<Dimension, kMaxArrayDimensions> dimensions;
  for (uint32_t i = 0; i < count; ++i) {
    dimensions[i] = {ReadBig<int32_t>(in), ReadBig<int32_t>(in)};
    if (i > 0 && dimensions[i].length <= 0) return false;
  }
  // An empty array has no dimensions, and is written as one of length zero.
  return DecodeSlice(format, std::span(dimensions).first(std::max(count, 1U)), in, out) &&
         in.ok() && in.empty();
}

}  // namespace

Kind KindOf(Format format) {
  switch (format) {
    case Format::kText:
    case Format::kPaddedText:
      return Kind::kText;
    case Format::kBytea:
      return Kind::kBytes;
    case Format::kTimestamp:
      return Kind::kTimestamp;
    case Format::kDate:
      return Kind::kDate;
    case Format::kTime:
      return Kind::kTime;
    case Format::kInterval:
      return Kind::kInterval;
    case Format::kUuid:
      return Kind::kUuid;
    case Format::kJson:
    case Format::kJsonb:
      return Kind::kJson;
    default:
      return Kind::kNumber;
  }
}

bool DecodeField(FieldFormat format, std::string_view field, ByteWriter& out) {
  return format.array ? DecodeArray(format.format, field, out)
                      : DecodeScalar(format.format, field, out);
}

absl::Status DecodeCopyTuples(std::span<const FieldFormat> formats, std::string_view tuples,
                              RowBatch& out) {
  for (ByteReader in(tuples); !in.empty(); out.EndRow()) {
    const auto fields = ReadBig<int16_t>(in);
    if (fields == -1 && in.empty()) break;
    if (!in.ok() || fields != std::ssize(formats)) return MalformedData();
    for (const FieldFormat format : formats) {
      if (!DecodeSized(format, in, out.values())) return MalformedData();
    }
  }
  return absl::OkStatus();
}

absl::Status MalformedData() {
  return Fail(Reason::kDatabaseError, "PostgreSQL sent a row in a form that cannot be read");
}

}  // namespace reckon::postgres
