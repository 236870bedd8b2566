#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <bit>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/row/converters.h"
#include "common/row/format.h"
#include "common/row/json.h"
#include "common/row/json_parts.h"
#include "common/row/number.h"
#include "common/row/read_as.h"

namespace reckon {
namespace {

// No reference system, and then the start of a little-endian point in the well-known binary form.
constexpr std::string_view kPointHeader("\0\0\0\0\1\1\0\0\0", 9);

// Nothing unless it is an array whose first element has the number 1.
std::optional<std::vector<Value>> ElementsOf(Value array) {
  ByteReader in(array.payload);
  if (array.tag != Tag::kArray || UnZigZag(in.Varint()) != 1) return std::nullopt;
  return SplitValues(in.rest());
}

std::optional<std::vector<std::string>> NumeralsOf(Value array) {
  const auto elements = ElementsOf(array);
  if (!elements) return std::nullopt;
  std::vector<std::string> numerals;
  for (const Value element : *elements) {
    if (!IsNumber(element.tag)) return std::nullopt;
    numerals.push_back(FormatValue(element));
  }
  return numerals;
}

// `Bits` is the unsigned integer of the size of `Float`.
template <typename Float, typename Bits>
bool UnpackFloats(std::string_view packed, ByteWriter& out) {
  if (packed.size() % sizeof(Bits) != 0) return false;
  ByteWriter elements;
  for (ByteReader in(packed); !in.empty();)
    WriteFloat(std::bit_cast<Float>(in.Fixed<Bits>()), elements);
  WriteArray(1, elements.view(), out);
  return true;
}

template <typename Float, typename Bits>
bool PackFloats(std::string_view header, const std::vector<std::string>& numerals,
                ByteWriter& out) {
  ByteWriter packed;
  packed.Raw(header);
  for (const std::string& numeral : numerals) {
    const std::optional<Float> number = ParseWhole<Float>(numeral);
    if (!number) return false;
    packed.Fixed(std::bit_cast<Bits>(*number));
  }
  WriteValue({Tag::kBytes, packed.view()}, out);
  return true;
}

std::optional<std::string> JsonTextOf(Value value) {
  if (value.tag == Tag::kNull) return "null";
  if (value.tag == Tag::kText) return JsonQuoted(value.payload);
  if (DecimalOf(value)) return FormatValue(value);
  const auto elements = ElementsOf(value);
  if (!elements) return std::nullopt;
  std::vector<std::string> items;
  for (const Value element : *elements) {
    const std::optional<std::string> item = JsonTextOf(element);
    if (!item) return std::nullopt;
    items.push_back(*item);
  }
  return fmt::format("[{}]", fmt::join(items, ","));
}

bool WriteItems(std::string_view json, Kind kind, int depth, ByteWriter& out) {
  using Part = JsonPart::Kind;
  ByteWriter items;
  bool fits = depth <= kMaxArrayDimensions;
  const absl::Status parsed = ForEachJsonPart(json, Part::kArray, [&](const JsonPart& item) {
    if (item.kind == Part::kNull) {
      WriteNull(items);
    } else if (item.kind == Part::kArray) {
      fits = fits && WriteItems(item.source, kind, depth + 1, items);
    } else if (item.kind == (kind == Kind::kText ? Part::kString : Part::kNumber)) {
      return ReadAs({kind}, {Tag::kText, kind == Kind::kText ? item.text : item.source}, items);
    } else {
      fits = false;
    }
    return absl::OkStatus();
  });
  if (parsed.ok() && fits) WriteArray(1, items.view(), out);
  return parsed.ok() && fits;
}

}  // namespace

bool SetToArray(Value value, const Converting& /*where*/, ByteWriter& out) {
  if (value.tag != Tag::kText) return false;
  ByteWriter members;
  if (!value.payload.empty()) {
    for (const std::string& member :
         std::vector<std::string>(absl::StrSplit(std::string(value.payload), ',')))
      WriteText(member, members);
  }
  WriteArray(1, members.view(), out);
  return true;
}

bool ArrayToSet(Value value, const Converting& /*where*/, ByteWriter& out) {
  const auto elements = ElementsOf(value);
  if (!elements) return false;
  std::vector<std::string_view> members;
  for (const Value element : *elements) {
    if (element.tag != Tag::kText) return false;
    members.push_back(element.payload);
  }
  WriteText(fmt::format("{}", fmt::join(members, ",")), out);
  return true;
}

bool PointToArray(Value value, const Converting& /*where*/, ByteWriter& out) {
  const std::string_view text = value.payload;
  if (value.tag != Tag::kText || !text.starts_with('(') || !text.ends_with(')')) return false;
  const std::string literal = fmt::format("{{{}}}", text.substr(1, text.size() - 2));
  return ReadAs({Kind::kNumber, true}, {Tag::kText, literal}, out).ok();
}

bool ArrayToPoint(Value value, const Converting& /*where*/, ByteWriter& out) {
  const auto numerals = NumeralsOf(value);
  if (!numerals || numerals->size() != 2) return false;
  ByteWriter packed;
  std::vector<std::string> coordinates;
  // The server rounds each to a double, so that is what has to be read back.
  for (const std::string& numeral : *numerals) {
    const std::optional<double> coordinate = ParseWhole<double>(numeral);
    if (!coordinate) return false;
    packed.Clear();
    WriteFloat(*coordinate, packed);
    coordinates.push_back(FormatValue(FirstValue(packed.view())));
  }
  WriteText(fmt::format("({})", fmt::join(coordinates, ",")), out);
  return true;
}

bool ArrayToPrintedVector(Value value, const Converting& /*where*/, ByteWriter& out) {
  const auto numerals = NumeralsOf(value);
  if (numerals) WriteText(fmt::format("[{}]", fmt::join(*numerals, ",")), out);
  return numerals.has_value();
}

bool GeometryToArray(Value value, const Converting& /*where*/, ByteWriter& out) {
  return value.payload.starts_with(kPointHeader) &&
         UnpackFloats<double, uint64_t>(value.payload.substr(kPointHeader.size()), out);
}

bool ArrayToGeometry(Value value, const Converting& /*where*/, ByteWriter& out) {
  const auto numerals = NumeralsOf(value);
  return numerals && numerals->size() == 2 &&
         PackFloats<double, uint64_t>(kPointHeader, *numerals, out);
}

bool VectorToArray(Value value, const Converting& /*where*/, ByteWriter& out) {
  return UnpackFloats<float, uint32_t>(value.payload, out);
}

bool ArrayToVector(Value value, const Converting& /*where*/, ByteWriter& out) {
  const auto numerals = NumeralsOf(value);
  return numerals && PackFloats<float, uint32_t>("", *numerals, out);
}

bool ArrayToJson(Value value, const Converting& /*where*/, ByteWriter& out) {
  const std::optional<std::string> text = JsonTextOf(value);
  return text && WriteJson(*text, out);
}

bool JsonToArray(Value value, const Converting& where, ByteWriter& out) {
  return value.tag == Tag::kJson && WriteItems(value.payload, where.column.type.kind, 1, out);
}

}  // namespace reckon
