#include "common/source/postgres/stream/table_decoder.h"

#include <algorithm>

#include "common/row/value.h"

namespace reckon::postgres {

const std::vector<size_t>& TableDecoder::PlacesIn(const Relation& relation) {
  const auto [known, added] = places_.try_emplace(relation.id);
  if (!added) return known->second;
  const Layout& layout = description().layout;
  for (const size_t column : layout.read_order()) {
    const auto place = std::ranges::find(relation.columns, layout.table().columns[column].name);
    // Outside of the replica identity, a key's column would not say what a row was called before.
    const bool is_key = known->second.size() < layout.key_width();
    const bool readable = place != relation.columns.end() &&
                          !description().table.columns[column].is_computed &&
                          (!is_key || std::ranges::count(relation.identity, *place) > 0);
    known->second.push_back(readable ? place - relation.columns.begin() : kAbsent);
  }
  return known->second;
}

absl::StatusOr<bool> TableDecoder::WriteRow(std::span<const size_t> places,
                                            std::span<const Field> fields,
                                            std::span<const Field> earlier) {
  const Layout& layout = description().layout;
  row_.Clear();
  for (size_t i = 0; i < places.size(); ++i) {
    Field field = places[i] < fields.size() ? fields[places[i]] : Field{Field::Form::kText};
    // An omitted value is never NULL. So a NULL in the earlier tuple is only a column that was not
    // sent there either.
    if (field.form == Field::Form::kOmitted && places[i] < earlier.size() &&
        earlier[places[i]].form == Field::Form::kBinary)
      field = earlier[places[i]];
    if (field.form == Field::Form::kNull) {
      WriteNull(row_);
    } else if (field.form != Field::Form::kBinary) {
      if (i >= layout.key_width()) return false;
      return Fail(Reason::kSchemaChanged, "the stream no longer carries the key");
    } else if (!DecodeField(description().table.columns[layout.read_order()[i]].format, field.bytes,
                            row_)) {
      return Fail(Reason::kSchemaChanged, "a column's type changed");
    }
  }
  return true;
}

absl::StatusOr<bool> TableDecoder::DecodeOrFail(const Relation& relation, const RowChange& change,
                                                ChangeSink& sink) {
  if (std::ranges::count(description().parents, relation.id) > 0 &&
      std::ranges::count(description().inspection.relations, relation.id) == 0) {
    return Fail(Reason::kSchemaChanged,
                "a publication sends the table's changes under the name of a partitioned table");
  }
  const std::span<const size_t> places = PlacesIn(relation);
  const size_t key_width = description().layout.key_width();
  if (!change.before.empty()) {
    RETURN_IF_ERROR(WriteRow(places.first(key_width), change.before, {}).status());
    sink.Remove(index_, row_.view());
  }
  if (change.after.empty()) return false;
  ASSIGN_OR_RETURN(const bool is_whole, WriteRow(places, change.after, change.before));
  if (is_whole) {
    sink.Put(index_, row_.view());
  } else {
    sink.Touch(index_, LeadingValues(row_.view(), key_width));
  }
  return !is_whole;
}

bool TableDecoder::Decode(const Relation& relation, const RowChange& change, ChangeSink& sink) {
  const absl::StatusOr<bool> needs_lookup = DecodeOrFail(relation, change, sink);
  if (!needs_lookup.ok()) sink.Spoil(index_, needs_lookup.status());
  return needs_lookup.value_or(false);
}

void TableDecoder::Decode(const Truncate& truncate, ChangeSink& sink) const {
  const std::vector<uint32_t>& relations = description().inspection.relations;
  const size_t emptied = std::ranges::count_if(
      relations, [&](uint32_t id) { return std::ranges::count(truncate.relations, id) > 0; });
  if (emptied == 0) return;
  if (emptied == relations.size()) return sink.Truncate(index_);
  // The state does not know which partition a row is in.
  sink.Spoil(index_, Fail(Reason::kInconsistentState, "a partition was truncated"));
}

}  // namespace reckon::postgres
