#include "common/report/report_row.h"

#include <algorithm>
#include <string>

#include "common/base/sha256.h"
#include "common/base/text.h"
#include "common/report/excerpt.h"
#include "common/row/format.h"

namespace reckon {
namespace {

// About two lines of a terminal.
constexpr size_t kExcerptBytes = 160;

// A malformed row from a peer reads as NULLs.
Value At(const std::vector<Value>& values, size_t place) {
  return place < values.size() ? values[place] : Value{};
}

void Set(Tag tag, std::string_view text, v1::Value& out) {
  out.set_kind(std::string(KindNameOf(tag)));
  if (tag != Tag::kNull) out.set_text(ValidUtf8(text));
}

void DescribeDifference(Value source, Value target, v1::ColumnDifference& out) {
  const std::string source_text = FormatValue(source);
  const std::string target_text = FormatValue(target);
  const size_t common = std::ranges::mismatch(source_text, target_text).in1 - source_text.begin();
  Set(source.tag, Excerpt(source_text, common, kExcerptBytes), *out.mutable_source());
  Set(target.tag, Excerpt(target_text, common, kExcerptBytes), *out.mutable_target());
}

}  // namespace

RowDescriber::RowDescriber(Schema schema)
    : schema_(std::move(schema)), places_(schema_.columns.size()) {
  const std::vector<size_t> order = schema_.EncodingOrder();
  for (size_t place = 0; place < order.size(); ++place) places_[order[place]] = place;
}

std::vector<std::pair<std::string_view, Value>> RowDescriber::NameOf(
    std::string_view key, std::string_view values) const {
  if (!has_key() && values.empty()) return {{"row_hash", At(SplitValues(key), 0)}};
  const std::vector<Value> split = SplitValues(has_key() ? key : values);
  std::vector<std::pair<std::string_view, Value>> name(has_key() ? schema_.key.size()
                                                                 : schema_.columns.size());
  for (size_t i = 0; i < name.size(); ++i) {
    const size_t column = has_key() ? schema_.key[i] : i;
    name[i] = {schema_.columns[column].name, At(split, places_[column])};
  }
  return name;
}

void RowDescriber::WriteOrder(std::string_view key, std::string_view values,
                              ByteWriter& out) const {
  for (const auto& [column, value] : NameOf(key, values)) WriteSortKey(value, out);
}

v1::Row RowDescriber::Describe(std::string_view key, const CurrentRow& source,
                               const CurrentRow& target) const {
  v1::Row row;
  const std::string_view values = std::max(source.values, target.values);
  // In a table with no key, `key` is a hash under a seed that the next run will not have.
  if (has_key()) {
    row.set_canonical_key(std::string(key));
  } else if (!values.empty()) {
    row.set_canonical_key(std::string(BytesOf(Sha256().Add(values).Finish()).substr(0, 16)));
  }
  for (const auto& [column, value] : NameOf(key, values)) {
    v1::KeyPart& part = *row.add_key();
    part.set_column(std::string(column));
    Set(value.tag, FormatValue(value), *part.mutable_value());
  }
  if (source.copies != target.copies) {
    row.set_change(source.copies > target.copies ? v1::CHANGE_MISSING : v1::CHANGE_EXTRA);
    const auto [fewer, more] = std::minmax(source.copies, target.copies);
    if (!has_key()) row.set_copies(more - fewer);
    return row;
  }
  row.set_change(v1::CHANGE_CHANGED);
  if (source.values.empty() || target.values.empty()) return row;
  const std::vector<Value> source_values = SplitValues(source.values);
  const std::vector<Value> target_values = SplitValues(target.values);
  for (size_t column = 0; column < places_.size(); ++column) {
    const Value source_value = At(source_values, places_[column]);
    const Value target_value = At(target_values, places_[column]);
    if (source_value == target_value) continue;
    v1::ColumnDifference& difference = *row.add_columns();
    difference.set_column(schema_.columns[column].name);
    DescribeDifference(source_value, target_value, difference);
  }
  return row;
}

}  // namespace reckon
