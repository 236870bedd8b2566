#include "common/source/mysql/stream/field_value.h"

#include <absl/time/civil_time.h>

#include <bit>

#include "common/base/text.h"
#include "common/source/mysql/stored_values.h"
#include "common/source/mysql/stream/log_numbers.h"

namespace reckon::mysql {
namespace {

using Meaning = LoggedColumn::Meaning;

// Whether the log's type is one that a column of this meaning has.
bool Fits(Meaning meaning, const FieldFormat& format) {
  using enum FieldType;
  const FieldType type = format.type;
  switch (meaning) {
    case Meaning::kOpaque:
      return false;
    case Meaning::kSigned:
    case Meaning::kUnsigned:
      return type == kTiny || type == kShort || type == kInt24 || type == kLong ||
             type == kLongLong;
    case Meaning::kYear:
      return type == kYear;
    case Meaning::kBits:
      return type == kBit && format.size <= sizeof(uint64_t);
    case Meaning::kDecimal:
      return type == kDecimal;
    case Meaning::kFloat:
      return (type == kFloat && format.size == 4) || (type == kDouble && format.size == 8);
    case Meaning::kDate:
      return type == kDate;
    case Meaning::kTime:
      return type == kTime;
    case Meaning::kDatetime:
      return type == kDatetime;
    case Meaning::kTimestamp:
      return type == kTimestamp;
    case Meaning::kBytes:
    case Meaning::kUtf8:
    case Meaning::kSingleByteText:
      return type == kChar || type == kVarchar || type == kBlob;
    case Meaning::kEnum:
      return type == kEnum;
    case Meaning::kSet:
      return type == kSet;
    case Meaning::kUuid:
      return type == kChar && format.size == kUuidBytes;
  }
  return false;
}

int64_t SignedNumber(std::string_view bytes) {
  const size_t unused_bits = 64 - 8 * bytes.size();
  return static_cast<int64_t>(LittleEndianNumber(bytes) << unused_bits) >> unused_bits;
}

// The digits are in groups of nine, counted outwards from the point. The first bit is set for a
// positive number, and a negative one has all bits inverted.
Decimal DecimalIn(const Field& field) {
  constexpr size_t kGroup = 9;
  std::string bytes(field.bytes);
  Decimal number{.negative = (bytes[0] & 0x80) == 0, .exponent = -field.format.scale};
  bytes[0] = static_cast<char>(bytes[0] ^ 0x80);
  for (char& byte : bytes) byte = static_cast<char>(number.negative ? ~byte : byte);
  ByteReader in(bytes);
  const auto add_group = [&](size_t digits) {
    if (digits > 0)
      number.digits += fmt::format("{:0{}}", BigEndianNumber(in.Raw(DecimalBytes(digits))), digits);
  };
  const size_t whole = field.format.precision - field.format.scale;
  add_group(whole % kGroup);
  for (size_t i = 0; i < whole / kGroup + field.format.scale / kGroup; ++i) add_group(kGroup);
  add_group(field.format.scale % kGroup);
  return number;
}

// Takes the lowest bits off a number.
unsigned TakeBits(uint64_t& number, size_t bits) {
  const auto taken = static_cast<unsigned>(number & ((uint64_t{1} << bits) - 1));
  number >>= bits;
  return taken;
}

// A time ends with a byte for every two digits of its fraction.
void TakeFraction(uint64_t& number, const FieldFormat& format, MYSQL_TIME& time) {
  const size_t bytes = (format.scale + 1) / 2;
  time.second_part = TakeBits(number, 8 * bytes);
  for (size_t i = bytes; i < 3; ++i) time.second_part *= 100;
}

MYSQL_TIME DateIn(const Field& field) {
  uint64_t number = LittleEndianNumber(field.bytes);
  MYSQL_TIME time{};
  time.day = TakeBits(number, 5);
  time.month = TakeBits(number, 4);
  time.year = TakeBits(number, 15);
  return time;
}

// TIME and DATETIME are signed numbers, moved up by half of their range.
MYSQL_TIME ClockIn(const Field& field) {
  const uint64_t zero = uint64_t{1} << (8 * field.bytes.size() - 1);
  uint64_t number = BigEndianNumber(field.bytes);
  MYSQL_TIME time{};
  time.neg = static_cast<my_bool>(number < zero);
  number = number < zero ? zero - number : number - zero;
  TakeFraction(number, field.format, time);
  time.second = TakeBits(number, 6);
  time.minute = TakeBits(number, 6);
  time.hour = TakeBits(number, field.format.type == FieldType::kTime ? 10 : 5);
  if (field.format.type == FieldType::kTime) return time;
  time.day = TakeBits(number, 5);
  time.month = static_cast<unsigned>(number % 13);
  time.year = static_cast<unsigned>(number / 13);
  return time;
}

MYSQL_TIME TimestampIn(const Field& field) {
  uint64_t number = BigEndianNumber(field.bytes);
  MYSQL_TIME time{};
  // Zero stands for the zero date, and not for 1970.
  if (number == 0) return time;
  TakeFraction(number, field.format, time);
  const absl::CivilSecond civil = absl::CivilSecond(1970) + static_cast<int64_t>(number);
  time.year = static_cast<unsigned>(civil.year());
  time.month = civil.month();
  time.day = civil.day();
  time.hour = civil.hour();
  time.minute = civil.minute();
  time.second = civil.second();
  return time;
}

// BINARY gets back the zeros that the log leaves out.
void WritePadded(Tag tag, const Field& field, ByteWriter& out) {
  std::string bytes(field.bytes);
  if (field.format.type == FieldType::kChar) bytes.resize(field.format.size);
  WriteValue({tag, bytes}, out);
}

std::optional<std::string> TextIn(const LoggedColumn& column, const Field& field) {
  std::string text;
  if (column.meaning == Meaning::kUtf8) {
    if (!IsUtf8(field.bytes)) return std::nullopt;
    text = field.bytes;
  } else {
    for (const char byte : field.bytes) {
      const auto code = static_cast<uint8_t>(byte);
      if (code >= column.labels.size() || column.labels[code].empty()) return std::nullopt;
      text += column.labels[code];
    }
  }
  if (field.format.type == FieldType::kChar) text.resize(text.find_last_not_of(' ') + 1);
  return text;
}

std::optional<std::string> LabelsIn(const LoggedColumn& column, const Field& field) {
  uint64_t number = LittleEndianNumber(field.bytes);
  if (column.meaning == Meaning::kEnum) {
    if (number > column.labels.size()) return std::nullopt;
    // Zero is what a lenient server stores for a value that is no member.
    return number == 0 ? "" : column.labels[number - 1];
  }
  std::string text;
  for (const std::string& label : column.labels) {
    if (TakeBits(number, 1) != 0) text += (text.empty() ? "" : ",") + label;
  }
  return number == 0 ? std::optional(text) : std::nullopt;
}

bool WriteIfAny(const std::optional<std::string>& text, ByteWriter& out) {
  if (text) WriteText(*text, out);
  return text.has_value();
}

}  // namespace

bool WriteField(const LoggedColumn& column, const Field& field, ByteWriter& out) {
  if (field.state == Field::State::kNull) {
    WriteNull(out);
    return true;
  }
  if (field.state == Field::State::kAbsent || !Fits(column.meaning, field.format)) return false;
  const std::string_view bytes = field.bytes;
  switch (column.meaning) {
    case Meaning::kOpaque:
      return false;
    case Meaning::kUtf8:
    case Meaning::kSingleByteText:
      return WriteIfAny(TextIn(column, field), out);
    case Meaning::kEnum:
    case Meaning::kSet:
      return WriteIfAny(LabelsIn(column, field), out);
    case Meaning::kSigned:
      WriteInteger(SignedNumber(bytes), out);
      break;
    case Meaning::kUnsigned:
      WriteUnsigned(LittleEndianNumber(bytes), out);
      break;
    case Meaning::kYear:
      WriteUnsigned(bytes[0] == 0 ? 0 : 1900 + LittleEndianNumber(bytes), out);
      break;
    case Meaning::kBits:
      WriteUnsigned(BigEndianNumber(bytes), out);
      break;
    case Meaning::kDecimal:
      WriteDecimal(DecimalIn(field), out);
      break;
    case Meaning::kFloat:
      bytes.size() == sizeof(float)
          ? WriteFloat(std::bit_cast<float>(Load<uint32_t>(bytes.data())), out)
          : WriteFloat(std::bit_cast<double>(Load<uint64_t>(bytes.data())), out);
      break;
    case Meaning::kDate:
      WriteTime(Kind::kDate, DateIn(field), out);
      break;
    case Meaning::kTime:
      WriteTime(Kind::kTime, ClockIn(field), out);
      break;
    case Meaning::kDatetime:
      WriteTime(Kind::kTimestamp, ClockIn(field), out);
      break;
    case Meaning::kTimestamp:
      WriteTime(Kind::kTimestamp, TimestampIn(field), out);
      break;
    case Meaning::kBytes:
      WritePadded(Tag::kBytes, field, out);
      break;
    case Meaning::kUuid:
      WritePadded(Tag::kUuid, field, out);
      break;
  }
  return true;
}

}  // namespace reckon::mysql
