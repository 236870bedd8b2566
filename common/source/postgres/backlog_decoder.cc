#include "common/source/postgres/backlog_decoder.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"
#include "common/row/element.h"
#include "common/source/postgres/reading.h"

namespace reckon::postgres {
namespace {

using Kind = LoggedChange::Kind;

// A NULL or a text, encoded. Nothing if the row lacks the field.
std::optional<std::string> TextOf(const std::vector<Field>& row, std::optional<size_t> place) {
  if (!place || *place >= row.size()) return std::nullopt;
  const Field& field = row[*place];
  if (field.form == Field::Form::kOmitted || field.bytes.size() > kMaxKeyBytes) return std::nullopt;
  ByteWriter value;
  WriteValue({field.form == Field::Form::kNull ? Tag::kNull : Tag::kText, field.bytes}, value);
  return std::string(value.view());
}

}  // namespace

absl::Status BacklogDecoder::Take(std::string_view message) {
  if (has_ended()) return absl::OkStatus();
  must_write_ = must_write_ || message.starts_with('I') || message.starts_with('T');
  if (message.size() == 1) {
    changes_other_table_ = true;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const StreamMessage parsed, ParseOutputMessage(message));
  if (const auto* relation = std::get_if<Relation>(&parsed)) TakeRelation(*relation, message);
  if (const auto* change = std::get_if<RowChange>(&parsed)) TakeChange(message.front(), *change);
  if (const auto* truncate = std::get_if<Truncate>(&parsed)) {
    if (std::ranges::any_of(truncate->relations,
                            [this](uint32_t id) { return watched_.contains(id); }))
      gap_ = "the changes that wait include a TRUNCATE";
  }
  if (std::holds_alternative<Commit>(parsed)) {
    has_ended_ = request_.only_stopped && must_write_;
    if (std::exchange(changes_other_table_, false) && !has_ended_)
      changes_.push_back({.kind = Kind::kElsewhere});
    is_new_transaction_ = true;
  }
  return absl::OkStatus();
}

void BacklogDecoder::TakeRelation(const Relation& relation, std::string_view message) {
  const auto watched = watched_.find(relation.id);
  if (watched == watched_.end()) {
    // The subscriber goes by the name, which follows the message's letter and the id.
    const std::string name = request_.table.schema + '\0' + request_.table.name + '\0';
    if (message.substr(1 + sizeof(relation.id)).starts_with(name))
      gap_ = "the changes that wait include some of an earlier table with this name";
    return;
  }
  watched->second.columns.clear();
  for (const size_t column : request_.columns) {
    const std::string& name = table_.info.schema.columns[column].name;
    const size_t place = std::ranges::find(relation.columns, name) - relation.columns.begin();
    watched->second.columns.emplace_back(
        place < relation.columns.size() ? std::optional(place) : std::nullopt,
        std::ranges::count(relation.identity, name) > 0);
  }
}

void BacklogDecoder::TakeChange(char letter, const RowChange& change) {
  const auto watched = watched_.find(change.relation);
  if (watched == watched_.end()) return;
  if (watched->second.is_ancestor) {
    gap_ = "the partition's changes are published as those of its parent";
    return;
  }
  LoggedChange& logged = changes_.emplace_back();
  logged.kind = letter == 'I' ? Kind::kInsert : letter == 'U' ? Kind::kUpdate : Kind::kDelete;
  logged.begins_transaction = std::exchange(is_new_transaction_, false);
  // Only the replica identity of the old row is logged, and only if an update has changed it.
  const std::vector<Field>& old_row = change.before.empty() ? change.after : change.before;
  for (const auto& [place, identifies] : watched->second.columns) {
    logged.before.push_back(identifies && logged.kind != Kind::kInsert ? TextOf(old_row, place)
                                                                       : std::nullopt);
    logged.after.push_back(TextOf(change.after, place));
  }
}

absl::Status BacklogDecoder::ConvertColumn(Connection& connection, size_t place) {
  std::vector<std::string*> values;
  std::vector<std::string> texts;
  for (LoggedChange& change : changes_) {
    for (LoggedChange::Values* image : {&change.before, &change.after}) {
      if (place >= image->size() || !(*image)[place]) continue;
      std::string& value = *(*image)[place];
      if (FirstValue(value).tag == Tag::kNull) continue;
      values.push_back(&value);
      texts.emplace_back(FirstValue(value).payload);
    }
  }
  if (values.empty()) return absl::OkStatus();
  const size_t column = request_.columns[place];
  const ColumnAccess& access = table_.columns[column];
  const Selection selection{fmt::format("SELECT {} FROM pg_catalog.unnest($1::pg_catalog.text[]) "
                                        "WITH ORDINALITY u(value, place), "
                                        "LATERAL (SELECT u.value::{} AS {}) t ORDER BY u.place",
                                        access.expression, access.base_type,
                                        SqlIdentifier(table_.info.schema.columns[column].name)),
                            {access.format}};
  size_t converted = 0;
  RETURN_IF_ERROR(StreamRows(connection, selection, {ArrayOf(texts)}, [&](const RowBatch& rows) {
    for (size_t i = 0; i < rows.size() && converted < values.size(); ++i)
      *values[converted++] = rows[i];
    return absl::OkStatus();
  }));
  return converted == values.size() ? absl::OkStatus() : MalformedData();
}

absl::Status BacklogDecoder::Deliver(Connection& connection, ChangeVisitor visit) {
  for (size_t place = 0; place < request_.columns.size(); ++place)
    RETURN_IF_ERROR(ConvertColumn(connection, place));
  for (const LoggedChange& change : std::exchange(changes_, {})) {
    if (BacklogGap gap = visit(change); !gap.empty()) {
      gap_ = std::move(gap);
      break;
    }
  }
  return absl::OkStatus();
}

}  // namespace reckon::postgres
