#include "common/repair/column_model.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "common/base/status.h"
#include "common/base/units.h"
#include "common/row/format.h"
#include "common/row/json_parts.h"
#include "common/row/number.h"
#include "common/row/read_as.h"
#include "common/row/verbatim.h"

namespace reckon::repair {
namespace {

using Storage = WritableColumn::Storage;

bool IsNumeral(Value value) { return value.tag == kNumeral || IsNumber(value.tag); }

// Each Store function is PredictStoredValue() for one kind of column.

bool StoreUntyped(Storage affinity, Value given, ByteWriter& out) {
  if (given.tag == Tag::kBytes) {
    WriteValue(given, out);
    return true;
  }
  const std::string text = SqlText(given);
  const bool looks_numeric =
      affinity != Storage::kAnyClass && ParseDecimal(std::string(absl::StripAsciiWhitespace(text)));
  if (affinity == Storage::kText || (!IsNumeral(given) && !looks_numeric)) {
    WriteText(text, out);
    return true;
  }
  WriteValue({kNumeral, text}, out);
  return text != "NaN" && ParseWhole<double>(text);
}

bool StoreNumber(const WritableColumn& column, Value given, ByteWriter& out) {
  if (!IsNumeral(given) && (given.tag != Tag::kText || !ParseDecimal(given.payload))) return false;
  const std::string spelled =
      SqlText(given).erase(0, given.payload.starts_with('+') && !IsNumber(given.tag) ? 1 : 0);
  ByteWriter number;
  WriteAsStored({Kind::kNumber}, {kNumeral, spelled}, number);
  ByteWriter rounded;
  column.rounding.Apply(FirstValue(number.view()), rounded);
  const Value value = FirstValue(rounded.view());
  // A column with a fixed scale does not keep the source's spelling, and may be unable to read it.
  const std::string text = column.rounding.number_scale ? FormatValue(value) : spelled;
  WriteValue({kNumeral, text}, out);
  if (value.tag == Tag::kNaN) return column.takes_nan;
  const double size = std::strtod(text.c_str(), nullptr);
  // Too small a number would become zero.
  if ((column.storage == Storage::kFloat && !ParseWhole<float>(text)) ||
      (column.storage == Storage::kDouble && !ParseWhole<double>(text)))
    return false;
  return (size >= column.least && size <= column.most) || (size == 0 && column.takes_zero);
}

bool StoreSized(const WritableColumn& column, Value value, ByteWriter& out) {
  const auto begins_character = [&](char byte) {
    return value.tag == Tag::kBytes || (byte & 0xC0) != 0x80;
  };
  const uint64_t length = std::ranges::count_if(value.payload, begins_character);
  column.rounding.Apply(value, out);
  return length >= column.min_length && length <= column.max_length &&
         (column.takes_zero_bytes || value.payload.find('\0') == std::string_view::npos);
}

// Whether every number in the document survives a column of typed JSON, which holds a number as a
// 64-bit integer or else as a double.
bool HasOnlyDoubles(std::string_view json) {
  using Part = JsonPart::Kind;
  const auto check = [](const JsonPart& part) {
    bool fits = true;
    if (part.kind == Part::kArray || part.kind == Part::kObject) fits = HasOnlyDoubles(part.source);
    if (part.kind == Part::kNumber && !ParseWhole<int64_t>(part.source) &&
        !ParseWhole<uint64_t>(part.source)) {
      std::array<ByteWriter, 2> read;
      WriteAsStored({Kind::kNumber}, {kNumeral, part.source}, read[0]);
      WriteFloat(ParseWhole<double>(part.source).value_or(0), read[1]);
      fits = read[0].view() == read[1].view();
    }
    return fits ? absl::OkStatus() : Cancelled();
  };
  if (json.starts_with('{')) return ForEachJsonPart(json, Part::kObject, check).ok();
  if (json.starts_with('[')) return ForEachJsonPart(json, Part::kArray, check).ok();
  return ForEachJsonPart("[" + std::string(json) + "]", Part::kArray, check).ok();
}

// Whether the text has the shape of a date, even of an impossible one such as 0000-00-00.
bool IsDateShaped(std::string_view text) {
  return text.size() >= 10 && text[4] == '-' && text[7] == '-' &&
         text.find_first_not_of("0123456789-:. ") == std::string_view::npos;
}

// A set would sort its members and drop those that repeat.
bool AreMembersInOrder(const std::string& text, const std::vector<std::string>& members) {
  auto next = members.begin();
  for (const std::string& member : std::vector<std::string>(absl::StrSplit(text, ','))) {
    next = std::find(next, members.end(), member);
    if (next == members.end()) return false;
    ++next;
  }
  return true;
}

bool StoreText(const Column& named, const WritableColumn& column, const Column& origin, Value given,
               ByteWriter& out) {
  if (given.tag == Tag::kBytes) {
    WriteValue(given, out);
    return !named.lossy_charset.empty() && named.lossy_charset == origin.lossy_charset;
  }
  std::string text = SqlText(given);
  // The leading zeros of a bit string are those that the column's width calls for.
  if (named.form == Form::kBitString && text.size() < column.min_length)
    text.insert(0, column.min_length - text.size(), '0');
  if (named.form == Form::kBitString && text.size() > column.max_length)
    text.erase(0, std::min(text.find('1'), text.size() - column.max_length));
  if (!StoreSized(column, {Tag::kText, text}, out)) return false;
  switch (named.form) {
    case Form::kBitString:
      return text.find_first_not_of("01") == std::string::npos;
    case Form::kSet:
      return text.empty() || column.members.empty() || AreMembersInOrder(text, column.members);
    case Form::kEnum:
      // An enum holds the empty text in place of a value that it once refused. That error value is
      // copied only from another enum.
      if (text.empty() && origin.form == Form::kEnum) return true;
      if (!column.members.empty()) return std::ranges::count(column.members, text) > 0;
      // Digits that are no member would be taken for a member's number.
      return !text.empty() && (origin.form == Form::kEnum || !ParseWhole<uint64_t>(text));
    default:
      return true;
  }
}

}  // namespace

bool PredictStoredValue(const Column& named, const WritableColumn& column, const Column& origin,
                        Value given, ByteWriter& out) {
  if (given.tag == Tag::kNull) {
    WriteNull(out);
    return column.nullable;
  }
  if (given.payload.size() > column.max_bytes) return false;
  const Type type = named.type;
  if (column.storage >= Storage::kAnyClass) return StoreUntyped(column.storage, given, out);
  if (type == Type{Kind::kNumber}) return StoreNumber(column, given, out);
  if (type.is_text()) return StoreText(named, column, origin, given, out);
  ByteWriter read;
  if (!ReadAs(type, given.tag == kNumeral ? Value{Tag::kText, given.payload} : given, read).ok())
    return false;
  const Value value = FirstValue(read.view());
  if (value.tag == Tag::kText) {
    WriteValue(value, out);
    return column.takes_impossible_dates && IsDateShaped(value.payload);
  }
  if (KindNameOf(value.tag) != (type.array ? "array" : NameOf(type))) return false;
  if (value.tag == Tag::kBytes) return StoreSized(column, value, out);
  if (named.form == Form::kTypedJson && origin.form != Form::kTypedJson &&
      !HasOnlyDoubles(value.payload))
    return false;
  if (value.tag == Tag::kJson || value.tag == Tag::kArray) {
    WriteText(SqlText(given), out);
  } else {
    column.rounding.Apply(value, out);
  }
  return true;
}

}  // namespace reckon::repair
