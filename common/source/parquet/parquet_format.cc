#include "common/source/parquet/parquet_format.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "common/source/files/folder_columns.h"
#include "common/source/parquet/part_file.h"

namespace reckon {
namespace parquet {
namespace {

using files::Part;

bool HasNoType(const Column& column) { return column.form == Form::kJsonMember; }

// Parts may order their columns differently, and a part may have no type for one that is all NULL.
// Such a column of the table takes the part's type.
absl::Status Merge(const Schema& part, Schema& table) {
  for (const Column& column : part.columns) {
    const auto known = std::ranges::find(table.columns, column.name, &Column::name);
    if (known == table.columns.end()) return files::OtherColumns(column.name, /*has_it=*/true);
    if (HasNoType(*known)) *known = column;
    if (HasNoType(column) || *known == column) continue;
    const auto type = [](const Column& each) {
      return NameOf(each.type) + (each.zoneless ? " without a zone" : "");
    };
    return Fail(Reason::kBadInput, "its column {} is {}, and that of the parts before it is {}",
                Quoted(column.name), type(column), type(*known));
  }
  for (const Column& column : table.columns) {
    if (std::ranges::count(part.columns, column.name, &Column::name) == 0)
      return files::OtherColumns(column.name, /*has_it=*/false);
  }
  return absl::OkStatus();
}

absl::StatusOr<TableInfo> Describe(std::span<const Part> parts, const ReadOptions& reading,
                                   const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto session,
                   Within(parts.front().name, Session::Open(reading.memory_bytes)));
  TableInfo info;
  for (const Part& part : parts) {
    if (stop.stop_requested()) return Cancelled();
    ASSIGN_OR_RETURN(const PartFile open, Within(part.name, PartFile::Open(*session, part)));
    if (&part == &parts.front()) {
      info.schema = open.schema;
      info.estimated_rows = open.footer.rows * parts.size();
    }
    RETURN_IF_ERROR(Within(part.name, Merge(open.schema, info.schema)));
    // The other parts are checked as they are read.
    if (std::ranges::none_of(info.schema.columns, HasNoType)) break;
  }
  return info;
}

absl::Status Read(std::span<const Part> parts, const RowRequest& request, const files::KeySet* only,
                  const RowConsumer& consume, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(request.table.options.memory_bytes));
  for (const Part& part : parts) {
    ASSIGN_OR_RETURN(const PartFile open, Within(part.name, PartFile::Open(*session, part)));
    Schema table = request.layout.table();
    const absl::Status merged = Within(part.name, Merge(open.schema, table));
    // If the first part does not fit, the table has changed since it was described.
    if (!merged.ok() && &part == &parts.front()) return CheckUnchanged(request.layout, open.schema);
    RETURN_IF_ERROR(merged);
    RETURN_IF_ERROR(CheckUnchanged(request.layout, table));
    RETURN_IF_ERROR(Within(part.name, open.Read(*session, request, only, consume, stop)));
  }
  return absl::OkStatus();
}

constexpr std::array<std::string_view, 3> kEndings = {".parquet", ".parq", ".pq"};

}  // namespace
}  // namespace parquet

constinit const files::Format kParquetFormat = {
    .name = "Parquet",
    .endings = parquet::kEndings,
    // A text file may begin with the same letters, but not with a control character after them.
    .recognises = [](std::string_view start) { return start.starts_with("PAR1\x15"); },
    .describe = parquet::Describe,
    .read = parquet::Read,
};

}  // namespace reckon
