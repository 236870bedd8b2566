#include "server/ingest/json_row.h"

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/row/converters.h"
#include "common/row/json.h"
#include "common/row/json_parts.h"
#include "common/row/number.h"
#include "common/row/read_as.h"

namespace reckon {
namespace {

using JsonKind = JsonPart::Kind;

// Whether a value, or an element of it, was left as text for want of a reading as the type. JSON
// that is too deep or large is text on every side.
bool IsUnread(Type type, Value value) {
  if (value.tag == Tag::kText)
    return type.array || (type.kind != Kind::kText && type.kind != Kind::kJson);
  if (value.tag != Tag::kArray) return false;
  ByteReader payload(value.payload);
  payload.Varint();
  return std::ranges::any_of(SplitValues(payload.rest()),
                             [type](Value element) { return IsUnread({type.kind}, element); });
}

// Writes the JSON values of one column as its type.
struct PartWriter {
  const ValueRules& rules;
  std::optional<EpochUnit> epoch;

  absl::Status Write(Type type, const JsonPart& part, int depth, ByteWriter& out) const {
    if (part.kind == JsonKind::kNull) {
      WriteNull(out);
      return absl::OkStatus();
    }
    if (type == Type{Kind::kJson}) return ReadAs(type, {Tag::kText, part.source}, out);
    if (type == Type{Kind::kTimestamp} &&
        (part.kind == JsonKind::kString || (epoch && part.kind == JsonKind::kNumber))) {
      const Model model{{.type = type}, /*stated=*/true, epoch};
      const Value text{Tag::kText, part.kind == JsonKind::kString ? part.text : part.source};
      return (epoch ? EpochToTimestamp : SpelledToTyped)(text, {model.column, model, rules}, out);
    }
    if (part.kind == JsonKind::kString) return ReadAs(type, {Tag::kText, part.text}, out, rules);
    if (part.kind == JsonKind::kArray && type.array)
      return WriteItems(type, part.source, depth, out);
    // JSON has one decimal mark, whatever the rules say of text.
    if (type == Type{Kind::kNumber} &&
        (part.kind == JsonKind::kNumber || part.kind == JsonKind::kBool)) {
      return ReadAs(type, {Tag::kText, part.source}, out);
    }
    return Fail(Reason::kBadInput, "it is declared as {}, which takes {}", NameOf(type),
                type.array                      ? "an array"
                : type.kind == Kind::kNumber    ? "a number"
                : type.kind == Kind::kTimestamp ? "a string, or with `epoch` a number"
                                                : "a string");
  }

  absl::Status WriteItems(Type type, std::string_view array, int depth, ByteWriter& out) const {
    if (depth > kMaxArrayDimensions)
      return Fail(Reason::kBadInput, "an array has more than {} dimensions", kMaxArrayDimensions);
    ByteWriter items;
    RETURN_IF_ERROR(ForEachJsonPart(array, JsonKind::kArray, [&](const JsonPart& item) {
      const bool nested = item.kind == JsonKind::kArray && type.kind != Kind::kJson;
      return Write({type.kind, nested}, item, depth + 1, items);
    }));
    WriteArray(1, items.view(), out);
    return absl::OkStatus();
  }
};

}  // namespace

JsonRowReader::JsonRowReader(const Schema& schema, const Rules& rules)
    : key_width_(schema.key.size()), value_rules_(rules.values), values_(schema.columns.size()) {
  for (const std::string& name : rules.exclude) places_[FoldCase(name)] = kIgnored;
  const std::vector<std::string> match_names = schema.MatchNames();
  for (const size_t column : schema.EncodingOrder()) {
    for (const std::string& name : {schema.columns[column].name, match_names[column]})
      places_[name] = columns_.size();
    columns_.push_back(schema.columns[column]);
    std::optional<EpochUnit>& epoch = epochs_.emplace_back();
    for (const auto& [name, unit] : rules.epochs) {
      if (schema.Find(name) == column) epoch = unit;
    }
  }
}

absl::StatusOr<std::string_view> JsonRowReader::ReadRow(std::string_view json) {
  ASSIGN_OR_RETURN(const std::string_view row, Read(json, columns_.size()));
  RETURN_IF_ERROR(CheckTypes(row));
  return row;
}

absl::Status JsonRowReader::CheckTypes(std::string_view values) const {
  ByteReader in(values);
  for (auto column = columns_.begin(); !in.empty(); ++column) {
    if (IsUnread(column->type, ReadValue(in))) {
      return Fail(Reason::kBadInput,
                  "column {}: it is declared as {}, and the value does not read as one",
                  Quoted(column->name), NameOf(column->type));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> JsonRowReader::ReadKey(std::string_view json) {
  return Read(json, key_width_);
}

std::optional<size_t> JsonRowReader::PlaceOf(std::string_view name) const {
  auto found = places_.find(absl::string_view(name.data(), name.size()));
  if (found == places_.end()) found = places_.find(FoldCase(name));
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

absl::StatusOr<std::string_view> JsonRowReader::Read(std::string_view json, size_t width) {
  for (ByteWriter& value : values_) value.Clear();
  RETURN_IF_ERROR(ForEachJsonPart(json, JsonKind::kObject, [&](const JsonPart& member) {
    const std::optional<size_t> place = PlaceOf(member.name);
    if (!place)
      return Fail(Reason::kBadInput, "{} is not among the dataset's `columns` or `exclude`",
                  Quoted(member.name));
    if (*place >= width) return absl::OkStatus();
    if (values_[*place].size() > 0)
      return Fail(Reason::kBadInput, "column {} comes twice", Quoted(member.name));
    const absl::Status written = PartWriter{value_rules_, epochs_[*place]}.Write(
        columns_[*place].type, member, 1, values_[*place]);
    return written.ok() ? written : Within("column " + Quoted(member.name), written);
  }));
  row_.Clear();
  for (size_t place = 0; place < width; ++place) {
    if (values_[place].size() == 0)
      return Fail(Reason::kBadInput, "column {} is missing", Quoted(columns_[place].name));
    ByteReader value(values_[place].view());
    value_rules_.Apply(ReadValue(value), row_);
  }
  return row_.view();
}

}  // namespace reckon
