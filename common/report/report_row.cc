#include "common/report/report_row.h"

#include <absl/container/inlined_vector.h>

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

// The values of a key or a row. Most have so few that nothing is allocated.
class Values {
 public:
  explicit Values(std::string_view encoded) {
    for (ByteReader in(encoded); !in.empty();) {
      // In place: a copy of a value that has just been written stalls the CPU.
      Value& value = values_.emplace_back();
      value.tag = in.Fixed<Tag>();
      value.payload = in.Sized();
    }
  }

  // A malformed row from a peer reads as NULLs.
  Value operator[](size_t place) const { return place < values_.size() ? values_[place] : Value{}; }

 private:
  absl::InlinedVector<Value, 32> values_;
};

void Set(Tag tag, std::string text, v1::Value& out) {
  *out.mutable_kind() = KindNameOf(tag);
  if (tag == Tag::kNull) return;
  const bool is_ascii = std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
  out.set_text(is_ascii ? std::move(text) : ValidUtf8(text));
}

void DescribeDifference(Value source, Value target, v1::ColumnDifference& out) {
  const std::string source_text = FormatValue(source);
  const std::string target_text = FormatValue(target);
  const size_t common = std::ranges::mismatch(source_text, target_text).in1 - source_text.begin();
  Set(source.tag, Excerpt(source_text, common, kExcerptBytes), *out.mutable_source());
  Set(target.tag, Excerpt(target_text, common, kExcerptBytes), *out.mutable_target());
}

}  // namespace

RowDescriber::RowDescriber(Schema schema, bool shows_values)
    : schema_(std::move(schema)), shows_values_(shows_values), places_(schema_.columns.size()) {
  const std::vector<size_t> order = schema_.EncodingOrder();
  for (size_t place = 0; place < order.size(); ++place) places_[order[place]] = place;
}

template <typename Visitor>
void RowDescriber::VisitName(std::string_view key, std::string_view values, Visitor visit) const {
  if (!has_key() && values.empty()) return visit("row_hash", FirstValue(key));
  const Values split(has_key() ? key : values);
  for (size_t i = 0; i < (has_key() ? schema_.key.size() : schema_.columns.size()); ++i) {
    const size_t column = has_key() ? schema_.key[i] : i;
    visit(schema_.columns[column].name, split[places_[column]]);
  }
}

void RowDescriber::WriteOrder(std::string_view key, std::string_view values,
                              ByteWriter& out) const {
  VisitName(key, values, [&](std::string_view, Value value) { WriteSortKey(value, out); });
}

v1::Row RowDescriber::Describe(std::string_view key, const CurrentRow& source,
                               const CurrentRow& target) const {
  v1::Row row;
  Describe(key, source, target, row);
  return row;
}

void RowDescriber::Describe(std::string_view key, const CurrentRow& source,
                            const CurrentRow& target, v1::Row& row) const {
  const std::string_view values = std::max(source.values, target.values);
  // In a table with no key, `key` is a hash under a seed that the next run will not have.
  if (has_key()) {
    *row.mutable_canonical_key() = key;
  } else if (!values.empty()) {
    row.set_canonical_key(std::string(BytesOf(Sha256().Add(values).Finish()).substr(0, 16)));
  }
  VisitName(key, values, [&](std::string_view column, Value value) {
    v1::KeyPart& part = *row.add_key();
    *part.mutable_column() = column;
    Set(value.tag, FormatValue(value), *part.mutable_value());
  });
  row.set_change(ChangeBetween(source, target));
  const auto [fewer, more] = std::minmax(source.copies, target.copies);
  if (!has_key()) row.set_copies(more - fewer);
  if (fewer != more || source.values.empty() || target.values.empty()) return;
  const Values source_values(source.values);
  const Values target_values(target.values);
  for (size_t column = 0; column < places_.size(); ++column) {
    const Value source_value = source_values[places_[column]];
    const Value target_value = target_values[places_[column]];
    if (source_value == target_value) continue;
    v1::ColumnDifference& difference = *row.add_columns();
    difference.set_column(schema_.columns[column].name);
    if (shows_values_) DescribeDifference(source_value, target_value, difference);
  }
}

}  // namespace reckon
