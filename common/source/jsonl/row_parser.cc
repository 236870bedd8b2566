#include "common/source/jsonl/row_parser.h"

#include <algorithm>
#include <span>

#include "common/base/text.h"
#include "common/row/json_member.h"
#include "common/row/verbatim.h"
#include "common/source/files/folder_columns.h"

namespace reckon::jsonl {
namespace {

using JsonKind = JsonPart::Kind;

void WriteSpelled(const JsonPart& member, ByteWriter& out) {
  if (member.kind == JsonKind::kNull) return WriteNull(out);
  WriteText(member.kind == JsonKind::kString ? member.text : member.source, out);
}

void WriteVerbatim(const JsonPart& member, ByteWriter& out) {
  member.kind == JsonKind::kNumber ? WriteValue({kNumeral, member.source}, out)
                                   : WriteSpelled(member, out);
}

}  // namespace

RowParser::RowParser(const RowRequest& request, const files::Part& part, const files::KeySet* only)
    : request_(request), only_(only) {
  const Layout& layout = request.layout;
  ByteWriter null;
  WriteNull(null);
  for (const Column& column : layout.table().columns) {
    const bool is_member = column.form == Form::kJsonMember;
    if (is_member) by_name_[column.name] = fields_.size();
    const std::string of_folder = files::FolderValueOf(part, column.name);
    fields_.push_back(
        {.name = column.name, .absent = of_folder.empty() ? std::string(null.view()) : of_folder});
  }
  for (size_t place = 0; place < layout.read_order().size(); ++place) {
    Field& field = fields_[layout.read_order()[place]];
    const Column& model = layout.model(place).column;
    field.is_read = true;
    field.is_key = place < layout.key_width();
    field.is_spelled =
        layout.conversion(place) != nullptr && model.type.is_text() && model.form != Form::kUntyped;
  }
  for (const size_t column : request.verbatim) fields_[column].is_verbatim = true;
}

std::string_view RowParser::ValueOf(const std::vector<ByteWriter>& values, size_t column) const {
  return values[column].size() > 0 ? values[column].view() : fields_[column].absent;
}

bool RowParser::IsWanted(Row& row) const {
  row.key.Clear();
  for (const size_t column :
       std::span(request_.layout.read_order()).first(request_.layout.key_width()))
    row.key.Raw(ValueOf(row.values, column));
  return only_->contains(row.key.view());
}

absl::StatusOr<bool> RowParser::ReadMembers(std::string_view line, Row& row) const {
  size_t next = 0;
  size_t key_members = 0;
  bool is_wanted = true;
  const absl::Status status = ForEachMember(line, [&](const JsonPart& member) {
    // Most lines have the table's names in the table's order.
    if (next == fields_.size() || fields_[next].name != member.name) {
      const auto found = by_name_.find(member.name);
      if (found == by_name_.end())
        return Fail(Reason::kSchemaChanged, "column {} is new", Quoted(member.name));
      next = found->second;
    }
    const size_t index = next++;
    const Field& field = fields_[index];
    if (!field.is_read) return absl::OkStatus();
    // Readers disagree on which of the two counts.
    if (row.values[index].size() > 0)
      return Fail(Reason::kBadInput, "it has the name {} twice", Quoted(member.name));
    (field.is_spelled ? WriteSpelled : WriteMember)(member, row.values[index]);
    if (field.is_verbatim) WriteVerbatim(member, row.verbatim[index]);
    if (only_ != nullptr && field.is_key && ++key_members == request_.layout.key_width())
      is_wanted = IsWanted(row);
    return is_wanted ? absl::OkStatus() : absl::CancelledError();
  });
  if (!is_wanted) return false;
  RETURN_IF_ERROR(status);
  return true;
}

absl::StatusOr<RowBatch> RowParser::Parse(const Lines& lines) const {
  const Escape escape = request_.table.options.escape;
  RowBatch rows;
  if (only_ == nullptr) rows.values().Room(lines.text.size());
  Row row{std::vector<ByteWriter>(fields_.size()), std::vector<ByteWriter>(fields_.size())};
  const auto take = [&](std::span<const size_t> columns, std::vector<ByteWriter>& values) {
    for (const size_t column : columns) {
      rows.values().Raw(ValueOf(values, column));
      values[column].Clear();
    }
  };
  RETURN_IF_ERROR(ForEachLine(lines, escape, [&](std::string_view line) -> absl::Status {
    ASSIGN_OR_RETURN(const bool is_wanted, ReadMembers(line, row));
    if (!is_wanted) {
      std::ranges::for_each(row.values, &ByteWriter::Clear);
      std::ranges::for_each(row.verbatim, &ByteWriter::Clear);
      return absl::OkStatus();
    }
    take(request_.layout.read_order(), row.values);
    if (!request_.verbatim.empty()) WriteNull(rows.values());
    take(request_.verbatim, row.verbatim);
    rows.EndRow();
    return absl::OkStatus();
  }));
  return rows;
}

}  // namespace reckon::jsonl
