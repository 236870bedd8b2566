#include "common/source/parquet/values.h"

#include <fmt/format.h>
#include <openssl/bn.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <memory>

#include "common/row/format.h"
#include "common/row/instants.h"
#include "common/row/json.h"
#include "common/row/json_parts.h"
#include "common/row/number.h"
#include "common/row/respelling.h"
#include "common/row/verbatim.h"

namespace reckon::parquet {
namespace {

using Sort = Leaf::Sort;

// How DuckDB lays out its values.
struct Int128 {
  uint64_t low;
  int64_t high;
};
struct DuckInterval {
  int32_t months;
  int32_t days;
  int64_t micros;
};
struct ListEntry {
  uint64_t offset;
  uint64_t length;
};
// A string is its length, and then either its bytes or its first four and a pointer.
constexpr size_t kStringBytes = 16;
constexpr size_t kMaxInlineBytes = 12;
// A time with a zone has its offset in these low bits. In Parquet that is always UTC's.
constexpr int kOffsetBits = 24;

constexpr int64_t kNanosPerMicro = 1000;
constexpr int64_t kJulianDayOfUnixZero = 2'440'588;
// Any more would overflow, when counted in microseconds.
constexpr int64_t kMaxDays = 100'000'000;

void WriteShifted(int64_t value, int scale, ByteWriter& out) {
  const auto bits = static_cast<uint64_t>(value);
  WriteScaled(value < 0, value < 0 ? -bits : bits, -scale, out);
}

// The bytes are a big-endian integer in two's complement.
void WriteWideDecimal(std::string bytes, int scale, ByteWriter& out) {
  const bool is_negative = !bytes.empty() && (bytes.front() & 0x80) != 0;
  if (is_negative)
    std::ranges::for_each(bytes, [](char& byte) { byte = static_cast<char>(~byte); });
  const std::unique_ptr<BIGNUM, decltype(&BN_free)> magnitude(
      BN_bin2bn(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()),
                nullptr),
      BN_free);
  if (is_negative) BN_add_word(magnitude.get(), 1);
  char* const digits = BN_bn2dec(magnitude.get());
  WriteDecimal({is_negative, digits, -scale}, out);
  OPENSSL_free(digits);
}

std::string BigEndianBytes(Int128 value) {
  std::string bytes(BytesOf(value));
  std::ranges::reverse(bytes);
  return bytes;
}

void WriteInt128(Int128 value, int scale, ByteWriter& out) {
  const auto low = static_cast<int64_t>(value.low);
  if (value.high == (low < 0 ? -1 : 0)) return WriteShifted(low, scale, out);
  WriteWideDecimal(BigEndianBytes(value), scale, out);
}

// DuckDB's infinities are the largest value and its negative.
template <typename T>
bool WriteIfInfinite(Tag tag, T ticks, ByteWriter& out) {
  constexpr T kLargest = std::numeric_limits<T>::max();
  if (ticks < kLargest && ticks > -kLargest) return false;
  WriteTicks(tag, ticks > 0 ? kEndOfTime : kStartOfTime, out);
  return true;
}

// `unit` is a power of ten of a second. A duration that no interval holds exactly is text.
void WriteDuration(int64_t count, int unit, ByteWriter& out) {
  constexpr int kMicrosecond = -6;
  __int128_t micros = unit < kMicrosecond ? count / kNanosPerMicro : count;
  for (int power = kMicrosecond; power < unit; ++power) micros *= 10;
  const Interval interval{static_cast<int64_t>(micros), 0, 0};
  if (interval.micros != micros || (unit < kMicrosecond && count % kNanosPerMicro != 0))
    return WriteText(fmt::format("{}e{} seconds", count, unit), out);
  WriteValue({Tag::kInterval, BytesOf(interval)}, out);
}

}  // namespace

Values::Values(const Library& library, Handle vector, const Shape& shape, const ValueRules& rules)
    : shape_(shape),
      rules_(rules),
      data_(static_cast<const char*>(library.vector_data(vector))),
      validity_(library.vector_validity(vector)) {
  for (size_t i = 0; i < shape.children.size(); ++i) {
    Handle child = shape.type == DuckType::kStruct ? library.struct_child(vector, i)
                                                   : library.list_child(vector);
    children_.emplace_back(library, child, shape.children[i], rules);
  }
}

inline bool Values::IsNull(uint64_t row) const {
  return shape_.sort == Sort::kNull ||
         (validity_ != nullptr && (validity_[row / 64] >> (row % 64) & 1) == 0);
}

inline std::string_view Values::StringAt(uint64_t row) const {
  const char* const string = data_ + row * kStringBytes;
  const auto length = Load<uint32_t>(string);
  const char* start = string + sizeof length;
  if (length > kMaxInlineBytes) std::memcpy(&start, string + kStringBytes / 2, sizeof start);
  return {start, length};
}

void Values::Write(uint64_t row, Type type, ByteWriter& out) const {
  if (IsNull(row)) return WriteNull(out);
  if (children_.empty()) return WriteScalar(row, out);
  if (!type.array) {
    std::string json;
    AppendJson(row, json);
    return WriteJsonOrText(json, out);
  }
  const auto [offset, length] = At<ListEntry>(row);
  ByteWriter items;
  for (uint64_t i = 0; i < length; ++i) children_.front().Write(offset + i, type, items);
  WriteArray(1, items.view(), out);
}

void Values::WriteVerbatim(uint64_t row, Type type, ByteWriter& out) const {
  if (shape_.scale <= 0 || IsNull(row)) return Write(row, type, out);
  ByteWriter number;
  WriteScalar(row, number);
  std::string numeral = PlainText(DecimalOf(FirstValue(number.view())).value_or(Decimal()));
  const size_t decimals = DecimalsIn(numeral, '.');
  if (decimals == 0) numeral += '.';
  WriteValue({kNumeral, numeral.append(shape_.scale - decimals, '0')}, out);
}

void Values::WriteScalar(uint64_t row, ByteWriter& out) const {
  if (shape_.sort != Sort::kOther) return WriteByFooter(row, out);
  const int scale = shape_.scale;
  switch (shape_.type) {
    using enum DuckType;
    case kInt8:
      return WriteInteger(At<int8_t>(row), out);
    case kInt16:
      return WriteShifted(At<int16_t>(row), scale, out);
    case kInt32:
      return WriteShifted(At<int32_t>(row), scale, out);
    case kInt64:
      return WriteShifted(At<int64_t>(row), scale, out);
    case kInt128:
      return WriteInt128(At<Int128>(row), scale, out);
    case kBoolean:
    case kUint8:
      return WriteInteger(At<uint8_t>(row), out);
    case kUint16:
      return WriteInteger(At<uint16_t>(row), out);
    case kUint32:
      return WriteInteger(At<uint32_t>(row), out);
    case kUint64:
      return WriteInt128({At<uint64_t>(row), 0}, 0, out);
    case kFloat:
      return WriteFloat(std::bit_cast<float>(At<uint32_t>(row)), out);
    case kDouble:
      return WriteFloat(std::bit_cast<double>(At<uint64_t>(row)), out);
    case kTimestamp:
    case kTimestampWithZone:
      if (!WriteIfInfinite(Tag::kTimestamp, At<int64_t>(row), out))
        WriteTimestamp(At<int64_t>(row), 0, out);
      return;
    case kDate:
      if (!WriteIfInfinite(Tag::kDate, At<int32_t>(row), out))
        WriteTicks(Tag::kDate, At<int32_t>(row) - kUnixDaysAtZero, out);
      return;
    case kTime:
      return WriteTicks(Tag::kTime, At<int64_t>(row), out);
    case kTimeWithZone:
      return WriteTicks(Tag::kTime, At<int64_t>(row) >> kOffsetBits, out);
    case kInterval: {
      const auto [months, days, micros] = At<DuckInterval>(row);
      return WriteValue({Tag::kInterval, BytesOf(Interval{micros, days, months})}, out);
    }
    case kUuid: {
      // DuckDB flips the first bit, so that UUIDs sort as signed integers.
      std::string bytes = BigEndianBytes(At<Int128>(row));
      bytes.front() = static_cast<char>(bytes.front() ^ 0x80);
      return WriteValue({Tag::kUuid, bytes}, out);
    }
    default:
      return WriteValue({shape_.type == kText ? Tag::kText : Tag::kBytes, StringAt(row)}, out);
  }
}

void Values::WriteByFooter(uint64_t row, ByteWriter& out) const {
  if (shape_.sort == Sort::kJson) return WriteJsonOrText(StringAt(row), out);
  if (shape_.sort == Sort::kDuration) return WriteDuration(At<int64_t>(row), shape_.scale, out);
  if (shape_.sort == Sort::kWideDecimal)
    return WriteWideDecimal(std::string(StringAt(row)), shape_.scale, out);
  int64_t days = 0;
  int64_t all_nanos = 0;
  if (shape_.sort == Sort::kInt96) {
    ByteReader in(StringAt(row));
    all_nanos = in.Fixed<int64_t>();
    days = in.Fixed<int32_t>() - kJulianDayOfUnixZero;
    if (std::abs(days) > kMaxDays) return WriteValue({Tag::kBytes, StringAt(row)}, out);
  } else {
    all_nanos = At<int64_t>(row);
    if (WriteIfInfinite(Tag::kTimestamp, all_nanos, out)) return;
  }
  const int64_t borrow = all_nanos % kNanosPerMicro < 0 ? 1 : 0;
  const int64_t micros = days * kMicrosPerDay + all_nanos / kNanosPerMicro - borrow;
  const auto nanos = static_cast<int>(all_nanos % kNanosPerMicro + borrow * kNanosPerMicro);
  if (shape_.sort == Sort::kTimeNanos)
    return WriteWithNanos(Tag::kTime, micros, nanos, rules_, out);
  WriteTimestamp(micros, nanos, out);
}

inline void Values::WriteTimestamp(int64_t unix_micros, int nanos, ByteWriter& out) const {
  // Only a time some 290,000 years ago wraps around, and so still differs from every other.
  auto micros = static_cast<int64_t>(static_cast<uint64_t>(unix_micros) - kUnixMicrosAtZero);
  if (nanos == 0) return WriteTicks(Tag::kTimestamp, micros, out);
  // The layout applies the zone to timestamps, but not to what becomes text.
  if (shape_.sort == Sort::kLocalNanos && !rules_.timestamp_precision)
    micros = rules_.InZone(micros);
  WriteWithNanos(Tag::kTimestamp, micros, nanos, rules_, out);
}

void Values::AppendJson(uint64_t row, std::string& json) const {
  if (children_.empty() || IsNull(row)) return AppendJsonScalar(row, /*as_name=*/false, json);
  const bool is_struct = shape_.type == DuckType::kStruct;
  const bool is_list = shape_.type == DuckType::kList;
  const auto [offset, length] = is_struct ? ListEntry{0, children_.size()} : At<ListEntry>(row);
  json += is_list ? '[' : '{';
  for (uint64_t i = offset; i < offset + length; ++i) {
    if (i > offset) json += ',';
    if (is_struct) {
      json += JsonQuoted(children_[i].shape_.name) + ':';
      children_[i].AppendJson(row, json);
    } else if (is_list) {
      children_.front().AppendJson(i, json);
    } else {
      const std::vector<Values>& key_and_value = children_.front().children_;
      key_and_value.front().AppendJsonScalar(i, /*as_name=*/true, json);
      json += ':';
      key_and_value.back().AppendJson(i, json);
    }
  }
  json += is_list ? ']' : '}';
}

// What JSON has no type for is a string, spelled as reports spell it.
void Values::AppendJsonScalar(uint64_t row, bool as_name, std::string& json) const {
  ByteWriter written;
  Write(row, {Kind::kJson}, written);
  const Value value = FirstValue(written.view());
  const bool is_boolean = shape_.type == DuckType::kBoolean && value.tag != Tag::kNull;
  std::string text = value.tag == Tag::kNull ? "null" : FormatValue(value);
  if (is_boolean) text = At<uint8_t>(row) != 0 ? "true" : "false";
  const bool is_bare = value.tag == Tag::kNull || value.tag == Tag::kJson || DecimalOf(value);
  json += is_bare && !as_name ? text : JsonQuoted(text);
}

}  // namespace reckon::parquet
