#include <algorithm>

#include "common/row/converters.h"
#include "common/row/number.h"

namespace reckon {
namespace {

// Changing the base takes quadratic time. No number column holds more bits.
constexpr size_t kMaxBits = 4096;

// Digits in base `from` as digits in base `to`, without leading zeros. Neither base is above ten.
std::string Rebase(std::string_view digits, int from, int to) {
  std::string reversed;
  for (const char digit : digits) {
    int carry = digit - '0';
    for (size_t i = 0; i < reversed.size() || carry > 0; ++i) {
      if (i == reversed.size()) reversed += '0';
      carry += (reversed[i] - '0') * from;
      reversed[i] = static_cast<char>('0' + carry % to);
      carry /= to;
    }
  }
  return {reversed.rbegin(), reversed.rend()};
}

// With leading zeros up to `width`.
bool WriteBinaryDigits(Value value, size_t width, ByteWriter& out) {
  const std::optional<Decimal> number = DecimalOf(value);
  if (!number || number->negative || number->exponent < 0 ||
      number->digits.size() + number->exponent > kMaxBits)
    return false;
  std::string digits = Rebase(PlainText(*number), 10, 2);
  digits.insert(0, std::max({width, digits.size(), size_t{1}}) - digits.size(), '0');
  WriteText(digits, out);
  return true;
}

bool IsInfinite(int64_t ticks) { return ticks == kEndOfTime || ticks == kStartOfTime; }

bool Retag(Value value, Tag from, Tag to, ByteWriter& out) {
  if (value.tag != from || value.payload.size() != kUuidBytes) return false;
  WriteValue({to, value.payload}, out);
  return true;
}

}  // namespace

bool BitsToText(Value value, const Converting& where, ByteWriter& out) {
  return WriteBinaryDigits(value, where.column.bits, out);
}

bool TextToBits(Value value, const Converting& /*where*/, ByteWriter& out) {
  const std::string_view digits = value.payload;
  if (value.tag != Tag::kText || digits.empty() || digits.size() > kMaxBits ||
      digits.find_first_not_of("01") != std::string_view::npos)
    return false;
  WriteDecimal({.digits = Rebase(digits, 2, 10)}, out);
  return true;
}

bool NumberToBitString(Value value, Value like, const Converting& where, ByteWriter& out) {
  const size_t width = like.tag == Tag::kText ? like.payload.size() : where.model.column.bits;
  return WriteBinaryDigits(value, width, out);
}

bool TimeToInterval(Value value, const Converting& /*where*/, ByteWriter& out) {
  if (value.tag != Tag::kTime) return false;
  WriteValue({Tag::kInterval, BytesOf(Interval{Load<int64_t>(value.payload.data())})}, out);
  return true;
}

bool IntervalToTime(Value value, const Converting& /*where*/, ByteWriter& out) {
  if (value.tag != Tag::kInterval) return false;
  const auto interval = Load<Interval>(value.payload.data());
  if (interval.days != 0 || interval.months != 0) return false;
  WriteTicks(Tag::kTime, interval.micros, out);
  return true;
}

bool DateToTimestamp(Value value, const Converting& where, ByteWriter& out) {
  if (value.tag != Tag::kDate) return false;
  const auto days = Load<int64_t>(value.payload.data());
  if (!IsInfinite(days) && std::abs(days) >= kEndOfTime / kMicrosPerDay) return false;
  WriteTicks(Tag::kTimestamp, IsInfinite(days) ? days : where.rules.InZone(days * kMicrosPerDay),
             out);
  return true;
}

bool TimestampToDate(Value value, const Converting& where, ByteWriter& out) {
  if (value.tag != Tag::kTimestamp) return false;
  const auto instant = Load<int64_t>(value.payload.data());
  const int64_t local = where.rules.AsLocal(instant);
  // Where the clocks are set back over midnight, only one of the two is the date's.
  if (!IsInfinite(local) && (local % kMicrosPerDay != 0 || where.rules.InZone(local) != instant))
    return false;
  WriteTicks(Tag::kDate, IsInfinite(local) ? local : local / kMicrosPerDay, out);
  return true;
}

bool BytesToUuid(Value value, const Converting& /*where*/, ByteWriter& out) {
  return Retag(value, Tag::kBytes, Tag::kUuid, out);
}

bool UuidToBytes(Value value, const Converting& /*where*/, ByteWriter& out) {
  return Retag(value, Tag::kUuid, Tag::kBytes, out);
}

}  // namespace reckon
