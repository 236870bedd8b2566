#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/row/converters.h"
#include "common/row/format.h"
#include "common/row/instants.h"
#include "common/row/number.h"
#include "common/row/read_as.h"
#include "common/row/respelling.h"

namespace reckon {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kNowhere = std::string_view::npos;

absl::Status Keep(Value stored, ByteWriter& out) {
  WriteValue(stored, out);
  return absl::OkStatus();
}

// Such as a postcode, 0171, or a telephone number, +4930123.
bool IsIdentifier(std::string_view text) {
  const size_t first = text.find_first_of("0123456789.,");
  if (first == kNowhere) return false;
  return text.substr(0, first).find('+') != kNowhere ||
         (text[first] == '0' && first + 1 < text.size() && absl::ascii_isdigit(text[first + 1]));
}

// Text such as -$1,234.50 or 1.234,50 €, taken apart.
struct Amount {
  // Empty if the text has no such form.
  std::string currency;
  std::string number;
};

Amount SplitAmount(std::string_view text) {
  const size_t first = text.find_first_of(kDigits);
  if (first == kNowhere) return {};
  const size_t end = text.find_last_of(kDigits) + 1;
  std::string before(text.substr(0, first));
  std::string after(text.substr(end));
  size_t minus_signs = 0;
  if (before.starts_with('(') && after.ends_with(')')) {
    before.front() = '-';
    after.pop_back();
  }
  for (std::string* side : {&before, &after}) {
    minus_signs += std::erase(*side, '-');
    absl::StrReplaceAll({{" ", ""}, {"\u00a0", ""}, {"\u202f", ""}}, side);
  }
  if (minus_signs > 1 || before.empty() == after.empty()) return {};
  return {before + after,
          (minus_signs > 0 ? "-" : "") + std::string(text.substr(first, end - first))};
}

// As the column's text would be read against an ordinary number.
absl::Status ReadPlainNumber(Value stored, const Converting& where, ByteWriter& out) {
  return (where.column.is_declared_text() ? DeclaredToNumber : SpelledToTyped)(stored, where, out);
}

}  // namespace

absl::Status SpelledToTyped(Value stored, const Converting& where, ByteWriter& out) {
  const Column& model = where.model.column;
  if (model.type == Type{Kind::kTimestamp} && stored.tag == Tag::kText &&
      WriteFineTimestamp(stored.payload, where.rules, out))
    return absl::OkStatus();
  if (!model.type.array || stored.tag != Tag::kText)
    return ReadAs(model.type, stored, out, where.rules);
  std::string literal(stored.payload);
  // Vectors are printed in square brackets.
  if (model.type.kind == Kind::kNumber && literal.starts_with('[') && literal.ends_with(']')) {
    literal = '{' + literal.substr(1, literal.size() - 2) + '}';
    absl::RemoveExtraAsciiWhitespace(&literal);
    absl::StrReplaceAll({{" , ", ","}, {", ", ","}, {" ,", ","}, {"{ ", "{"}, {" }", "}"}},
                        &literal);
    // Spaces that are left may divide elements or group digits.
    if (literal.find(' ') != kNowhere) return Keep(stored, out);
  }
  if (model.type.kind == Kind::kNumber && where.column.is_declared_text() && !where.model.stated &&
      std::ranges::any_of(std::vector<std::string>(absl::StrSplit(literal, ',')), IsIdentifier))
    return Keep(stored, out);
  ByteWriter read;
  RETURN_IF_ERROR(ReadAs(model.type, {Tag::kText, literal}, read, where.rules));
  const Value array = FirstValue(read.view());
  if (array.tag != Tag::kArray) return Keep(stored, out);
  ValueRules{.trim_spaces = model.form == Form::kPadded}.Apply(array, out);
  return absl::OkStatus();
}

bool TypedToSpelled(Value value, Value like, const Converting& where, ByteWriter& out) {
  if (value.tag == Tag::kUuid && like.tag == Tag::kBytes) return UuidToBytes(value, where, out);
  // SQLite keeps a number as one, unless the column holds its numbers as text.
  if (IsNumber(value.tag) && where.column.is_untyped() && like.tag != Tag::kText)
    return Unchanged(value, like, where, out);
  WriteText(SpellLike(value, like.tag == Tag::kText ? like.payload : "", where.rules), out);
  return true;
}

absl::Status DeclaredToNumber(Value stored, const Converting& where, ByteWriter& out) {
  if (!where.model.stated && stored.tag == Tag::kText && IsIdentifier(stored.payload))
    return Keep(stored, out);
  return SpelledToTyped(stored, where, out);
}

// Only the database's own currency is read. Any other sign or word makes it another amount.
absl::Status SpelledToMoney(Value stored, const Converting& where, ByteWriter& out) {
  const auto [currency, amount] = stored.tag == Tag::kText ? SplitAmount(stored.payload) : Amount();
  const Amount zero = SplitAmount(where.model.column.money_zero);
  if (currency.empty() || currency != zero.currency) return ReadPlainNumber(stored, where, out);
  ValueRules rules = where.rules;
  if (rules.decimal_mark == 0) {
    // In a currency with no decimals, any mark is between thousands.
    const bool has_comma =
        zero.number.size() > 1 ? zero.number[1] == ',' : amount.find('.') != kNowhere;
    rules.decimal_mark = has_comma ? ',' : '.';
  }
  ByteWriter read;
  RETURN_IF_ERROR(ReadAs({Kind::kNumber}, {Tag::kText, amount}, read, rules));
  const Value number = FirstValue(read.view());
  return Keep(IsNumber(number.tag) ? number : stored, out);
}

absl::Status SpelledToBits(Value stored, const Converting& where, ByteWriter& out) {
  const std::string_view text = stored.payload;
  if (stored.tag != Tag::kText || text.size() < 2 || text.find_first_not_of("01") != kNowhere)
    return ReadPlainNumber(stored, where, out);
  // A decimal number has no leading zero, and needs more than three bits for each further digit.
  const bool may_be_decimal =
      text.front() == '1' && 3 * std::ssize(text) - 3 < where.model.column.bits;
  if (!may_be_decimal) return Reads<TextToBits>(stored, where, out);
  return Fail(Reason::kAmbiguousValue,
              "against {0} bits, digits like 110 may be binary or decimal; export all {0} binary "
              "digits, or say with --type COLUMN=number that they are decimal",
              where.model.column.bits);
}

bool BitsToSpelled(Value value, Value like, const Converting& where, ByteWriter& out) {
  if (!where.column.is_declared_text() && like.tag != Tag::kText)
    return Unchanged(value, like, where, out);
  const Converting as_bits{where.model.column, where.model, where.rules};
  const bool is_binary = like.tag != Tag::kText || std::ssize(like.payload) == as_bits.column.bits;
  return is_binary && like.payload.find_first_not_of("01") == kNowhere
             ? BitsToText(value, as_bits, out)
             : TypedToSpelled(value, like, where, out);
}

absl::Status WithoutPadding(Value stored, const Converting& /*where*/, ByteWriter& out) {
  if (stored.tag == Tag::kText)
    stored.payload = stored.payload.substr(0, stored.payload.find_last_not_of(' ') + 1);
  return Keep(stored, out);
}

bool Unchanged(Value value, Value /*like*/, const Converting& /*where*/, ByteWriter& out) {
  WriteValue(value, out);
  return true;
}

bool Utf8ToBytes(Value value, const Converting& where, ByteWriter& out) {
  // A file has only the digits of a number that SQLite keeps among blobs.
  if (const auto number = where.column.imports_as ? DecimalOf(value) : std::nullopt) {
    WriteValue({Tag::kBytes, PlainText(*number)}, out);
    return true;
  }
  if (value.tag != Tag::kText && value.tag != Tag::kBytes) return false;
  WriteValue({Tag::kBytes, value.payload}, out);
  return true;
}

bool BytesToSpelled(Value value, Value like, const Converting& where, ByteWriter& out) {
  if (value.tag != Tag::kBytes) return false;
  const bool prefers_text =
      like.tag == Tag::kText || (like.tag != Tag::kBytes && where.column.is_declared_text());
  const bool as_text = (prefers_text || !where.column.is_untyped()) && IsUtf8(value.payload);
  if (!as_text && !where.column.is_untyped()) return false;
  WriteValue({as_text ? Tag::kText : Tag::kBytes, value.payload}, out);
  return true;
}

absl::Status TypedToText(Value stored, const Converting& where, ByteWriter& out) {
  if (stored.tag != Tag::kBytes) return TypedToCell(stored, where, out);
  return Keep({IsUtf8(stored.payload) ? Tag::kText : Tag::kBytes, stored.payload}, out);
}

absl::Status TypedToCell(Value stored, const Converting& /*where*/, ByteWriter& out) {
  return stored.tag == Tag::kText ? Keep(stored, out) : ReadAs({Kind::kText}, stored, out);
}

bool TextToTyped(Value value, Value /*like*/, const Converting& where, ByteWriter& out) {
  return ReadAs(where.column.type, {Tag::kText, FormatValue(value)}, out).ok();
}

bool TextToUntyped(Value value, Value like, const Converting& where, ByteWriter& out) {
  if (value.tag != Tag::kText) return Unchanged(value, like, where, out);
  const bool in_hex = where.model.column.form == Form::kPlain;
  if (like.tag == Tag::kBytes && !in_hex) return Utf8ToBytes(value, where, out);
  if (like.tag == Tag::kBytes) return ReadAs({Kind::kBytes}, value, out).ok();
  const std::optional<Decimal> number = ParseDecimal(value.payload);
  if (!IsNumber(like.tag) || !number) return Unchanged(value, like, where, out);
  WriteDecimal(*number, out);
  return true;
}

absl::Status BytesToJson(Value stored, const Converting& /*where*/, ByteWriter& out) {
  return ReadAs({Kind::kJson}, {Tag::kText, stored.payload}, out);
}

bool JsonToBytes(Value value, Value /*like*/, const Converting& where, ByteWriter& out) {
  return Utf8ToBytes({Tag::kText, value.payload}, where, out);
}

}  // namespace reckon
