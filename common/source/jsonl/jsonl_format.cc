#include "common/source/jsonl/jsonl_format.h"

#include <algorithm>
#include <array>

#include "common/source/jsonl/row_parser.h"
#include "common/source/jsonl/survey.h"

namespace reckon {
namespace {

constexpr std::array<std::string_view, 3> kEndings = {".jsonl", ".ndjson", ".json"};

// A cell of CSV that holds a quote begins with one, so no such file begins as an object does.
bool Recognises(std::string_view start) {
  const auto skip = [&](std::string_view characters) {
    start.remove_prefix(std::min(start.find_first_not_of(characters), start.size()));
  };
  // The last three bytes are a byte-order mark.
  skip(" \t\r\n\xEF\xBB\xBF");
  if (!start.starts_with('{')) return false;
  skip("{ \t\r\n");
  return start.starts_with('"');
}

absl::Status Read(std::span<const files::Part> parts, const RowRequest& request,
                  const files::KeySet* only, const RowConsumer& consume,
                  const std::stop_token& stop) {
  // A line that lacks a member has NULL there, so the lines alone would not show a lost column.
  ASSIGN_OR_RETURN(const TableInfo now, jsonl::Survey(parts, request.table.options, stop));
  RETURN_IF_ERROR(CheckUnchanged(request.layout, now.schema));
  for (const files::Part& part : parts) {
    const jsonl::RowParser parser(request, part, only);
    const auto deliver = [&](const jsonl::Lines& lines) -> absl::Status {
      ASSIGN_OR_RETURN(const RowBatch rows, parser.Parse(lines));
      return consume(rows);
    };
    RETURN_IF_ERROR(jsonl::ReadLines(part, deliver, stop));
  }
  return absl::OkStatus();
}

}  // namespace

constinit const files::Format kJsonLinesFormat = {
    .name = "JSON Lines",
    .endings = kEndings,
    .recognises = Recognises,
    .describe = jsonl::Survey,
    .read = Read,
};

}  // namespace reckon
