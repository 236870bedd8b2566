#include <absl/strings/ascii.h>

#include <algorithm>
#include <optional>
#include <string>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/row/blob_cells.h"
#include "common/row/converters.h"
#include "common/row/instants.h"
#include "common/row/json.h"
#include "common/row/json_member.h"
#include "common/row/json_parts.h"
#include "common/row/number.h"
#include "common/row/read_as.h"

namespace reckon {
namespace {

absl::Status Keep(Value stored, ByteWriter& out) {
  WriteValue(stored, out);
  return absl::OkStatus();
}

std::optional<Decimal> NumberIn(Value value) {
  return value.tag == Tag::kText ? ParseDecimal(value.payload) : DecimalOf(value);
}

// DuckDB prints the bytes that are printable ASCII as they are, and each other one as \xNN.
// Other programs print all of them as they are.
std::optional<std::string> UnescapeBytes(std::string_view text) {
  if (text.find("\\x") == std::string_view::npos) return std::string(text);
  std::string bytes;
  while (!text.empty()) {
    if (text.front() != '\\') {
      if (!absl::ascii_isprint(text.front())) return std::nullopt;
      bytes += text.front();
      text.remove_prefix(1);
      continue;
    }
    const auto byte =
        text.starts_with("\\x") && text.size() >= 4 ? FromHex(text.substr(2, 2)) : std::nullopt;
    if (!byte) return std::nullopt;
    bytes += *byte;
    text.remove_prefix(4);
  }
  return bytes;
}

bool HoldsJsonContainer(Value string, ByteWriter& document) {
  const size_t first = string.payload.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos &&
         (string.payload[first] == '{' || string.payload[first] == '[') &&
         WriteJson(string.payload, document);
}

absl::Status MemberToJson(Value stored, bool parses_strings, ByteWriter& out) {
  if (stored.tag == Tag::kJson && !IsCanonicalMember(stored))
    return Keep({Tag::kText, MemberSource(stored)}, out);
  if (stored.tag != Tag::kText) return ReadAs({Kind::kJson}, stored, out);
  if (parses_strings && HoldsJsonContainer(stored, out)) return absl::OkStatus();
  return ReadAs({Kind::kJson}, {Tag::kText, JsonQuoted(stored.payload)}, out);
}

// A string is read as a file's cell is. Its quotes declare it as text, so 0171 is an identifier.
absl::Status StringToTyped(Value stored, const Converting& where, ByteWriter& out) {
  const Column& model = where.model.column;
  const bool is_number = model.type == Type{Kind::kNumber} && model.form == Form::kPlain;
  const Column text{.form = is_number ? Form::kDeclared : Form::kPlain};
  const Conversion* const conversion = FindConversion(text, where.model);
  if (conversion == nullptr) return Keep(stored, out);
  return conversion->read(stored, {text, where.model, where.rules}, out);
}

absl::Status ItemsToArray(std::string_view array, const Converting& where, int depth,
                          ByteWriter& out) {
  Model element = where.model;
  element.column.type.array = false;
  // Within an array of documents, a string is never one.
  element.stated = element.stated && element.column.type.kind != Kind::kJson;
  ByteWriter items;
  ByteWriter member;
  const auto add = [&](const JsonPart& item) {
    if (item.kind == JsonPart::Kind::kArray && element.column.type.kind != Kind::kJson &&
        depth < kMaxArrayDimensions)
      return ItemsToArray(item.source, where, depth + 1, items);
    if (item.kind == JsonPart::Kind::kNull) return Keep({}, items);
    member.Clear();
    WriteMember(item, member);
    return MemberToTyped(FirstValue(member.view()), {where.column, element, where.rules}, items);
  };
  RETURN_IF_ERROR(ForEachJsonPart(array, JsonPart::Kind::kArray, add, JsonNumbers::kAlsoNonFinite));
  WriteArray(1, items.view(), out);
  return absl::OkStatus();
}

absl::Status CheckItemsOfBytes(std::string_view array, const Converting& where) {
  return ForEachJsonPart(array, JsonPart::Kind::kArray, [&](const JsonPart& item) {
    return item.kind == JsonPart::Kind::kArray
               ? CheckItemsOfBytes(item.source, where)
               : CheckCellOfBytes({Tag::kText, item.text}, {}, where);
  });
}

}  // namespace

absl::Status EpochToTimestamp(Value stored, const Converting& where, ByteWriter& out) {
  const std::optional<Decimal> count = NumberIn(stored);
  if (!count) return SpelledToTyped(stored, where, out);
  if (!WriteEpochTimestamp(*count, *where.model.epoch, where.rules, out)) WriteValue(stored, out);
  return absl::OkStatus();
}

bool TimestampToEpoch(Value value, Value like, const Converting& where, ByteWriter& out) {
  const bool holds_counts = like.tag == Tag::kNull ? where.column.type.kind == Kind::kNumber ||
                                                         where.column.form == Form::kUntypedNumber
                                                   : NumberIn(like).has_value();
  if (!holds_counts && where.column.type.is_text()) return TypedToSpelled(value, like, where, out);
  const std::optional<Decimal> count = EpochCountOf(value, *where.model.epoch);
  if (!count) return false;
  like.tag == Tag::kText ? WriteText(PlainText(*count), out) : WriteDecimal(*count, out);
  return true;
}

absl::Status CellToBytes(Value stored, const Converting& where, ByteWriter& out) {
  const std::string_view text = stored.payload;
  const bool is_hex = text.starts_with("\\x") && FromHex(text.substr(2));
  const auto bytes = stored.tag == Tag::kText && !is_hex ? UnescapeBytes(text) : std::nullopt;
  return bytes ? Keep({Tag::kBytes, *bytes}, out) : SpelledToTyped(stored, where, out);
}

absl::Status CheckCellOfBytes(Value stored, Value replaced, const Converting& where) {
  if (stored.tag != Tag::kText || stored.payload.empty()) return absl::OkStatus();
  if (stored.payload.find("\\x") == std::string_view::npos) {
    return Fail(
        Reason::kIncompatible,
        R"(the file's text may be the bytes, or their hex or base64; export them as \x00ff)");
  }
  ByteWriter read;
  RETURN_IF_ERROR(CellToBytes(stored, where, read));
  return CheckNotEscaped(FirstValue(read.view()), replaced);
}

void WriteMember(const JsonPart& part, ByteWriter& out) {
  if (part.kind == JsonPart::Kind::kNull) return WriteNull(out);
  if (part.kind == JsonPart::Kind::kString) return WriteText(part.text, out);
  if (part.kind == JsonPart::Kind::kBool) return WriteValue({Tag::kJson, part.source}, out);
  if (part.kind == JsonPart::Kind::kNumber) {
    if (const auto whole = ParseWhole<int64_t>(part.source)) return WriteInteger(*whole, out);
    // No JSON number has two readings.
    return ReadAs({Kind::kNumber}, {Tag::kText, part.source}, out).IgnoreError();
  }
  if (!WriteJson(part.source, out)) WriteValue({Tag::kJson, " " + std::string(part.source)}, out);
}

absl::Status MemberToTyped(Value stored, const Converting& where, ByteWriter& out) {
  const Type type = where.model.column.type;
  if (type == Type{Kind::kJson}) return MemberToJson(stored, where.model.stated, out);
  if (stored.tag == Tag::kText) return StringToTyped(stored, where, out);
  if (stored.tag == Tag::kJson) {
    const std::string_view source = MemberSource(stored);
    if (type.array && source.starts_with('[')) return ItemsToArray(source, where, 1, out);
    if (type.is_text()) return Keep({Tag::kText, source}, out);
    const bool is_boolean = source == "true" || source == "false";
    return is_boolean && type == Type{Kind::kNumber} ? ReadAs(type, {Tag::kText, source}, out)
                                                     : Keep(stored, out);
  }
  if (type == Type{Kind::kTimestamp} || type == Type{Kind::kDate}) {
    return Fail(Reason::kAmbiguousValue,
                "it holds a number, which may count seconds or parts of one; say which with "
                "--epoch COLUMN=s, ms or us (epoch in a config)");
  }
  return type.is_text() ? TypedToCell(stored, where, out) : Keep(stored, out);
}

absl::Status CheckMember(Value stored, Value replaced, const Converting& where) {
  const Type type = where.model.column.type;
  if (type == Type{Kind::kBytes}) return CheckCellOfBytes(stored, replaced, where);
  if (type.kind == Kind::kBytes && stored.tag == Tag::kJson)
    return CheckItemsOfBytes(MemberSource(stored), where);
  if (type != Type{Kind::kJson}) return absl::OkStatus();
  if (stored.tag == Tag::kNull && replaced == Value{Tag::kJson, "null"})
    return Fail(Reason::kIncompatible, "the file's null may be JSON's as well as SQL's");
  ByteWriter document;
  if (stored.tag != Tag::kText || where.model.stated || !HoldsJsonContainer(stored, document))
    return absl::OkStatus();
  return Fail(Reason::kIncompatible,
              "the file's string holds JSON; if that is the document, give --type COLUMN=json");
}

}  // namespace reckon
