#include "common/source/jsonl/row_parser.h"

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

RowParser::RowParser(const RowRequest& request, const files::Part& part) : request_(request) {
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
    field.is_spelled =
        layout.conversion(place) != nullptr && model.type.is_text() && model.form != Form::kUntyped;
  }
  for (const size_t column : request.verbatim) fields_[column].is_verbatim = true;
}

absl::Status RowParser::ReadMembers(std::string_view line, Row& row) const {
  size_t next = 0;
  return ForEachMember(line, [&](const JsonPart& member) {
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
    return absl::OkStatus();
  });
}

absl::StatusOr<RowBatch> RowParser::Parse(const Lines& lines) {
  const Escape escape = request_.table.options.escape;
  if (!request_.verbatim.empty() && escape == Escape::kUnknown) {
    if (lines.text.find('\\') != std::string::npos) has_backslash_ = true;
    if (!MayBeCopied(lines.text)) may_be_copied_ = false;
  }
  RowBatch rows;
  rows.values().Room(lines.text.size());
  Row row{std::vector<ByteWriter>(fields_.size()), std::vector<ByteWriter>(fields_.size())};
  const auto take = [&](std::span<const size_t> columns, std::vector<ByteWriter>& values) {
    for (const size_t column : columns) {
      rows.values().Raw(values[column].size() > 0 ? values[column].view() : fields_[column].absent);
      values[column].Clear();
    }
  };
  RETURN_IF_ERROR(ForEachLine(lines, escape, [&](std::string_view line) -> absl::Status {
    RETURN_IF_ERROR(ReadMembers(line, row));
    take(request_.layout.read_order(), row.values);
    if (!request_.verbatim.empty()) WriteNull(rows.values());
    take(request_.verbatim, row.verbatim);
    rows.EndRow();
    return absl::OkStatus();
  }));
  return rows;
}

absl::Status RowParser::Finish() const {
  if (!has_backslash_ || !may_be_copied_) return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "all of its backslashes come in pairs, as they do where COPY has doubled them; give "
              "--escape backslash if COPY wrote it, or else --escape quote (escape in a config)");
}

}  // namespace reckon::jsonl
