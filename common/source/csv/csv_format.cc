#include "common/source/csv/csv_format.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/source/csv/header.h"
#include "common/source/csv/records.h"
#include "common/source/csv/row_parser.h"
#include "common/source/csv/text_file.h"

namespace reckon {
namespace csv {
namespace {

constexpr size_t kMaxRecordBytes = 256 << 20;

// A file whose header has been read.
struct OpenFile {
  TextFile file;
  Header header;
  // What has been read after the header, and the line on which that begins.
  std::string text;
  uint64_t line = 1;

  static absl::StatusOr<OpenFile> Open(const std::string& path, const ReadOptions& reading) {
    ASSIGN_OR_RETURN(TextFile file, TextFile::Open(path, reading.encoding));
    std::string text;
    if (const auto read = file.ReadMore(text); !read.ok())
      return AtLine(1 + CountLineEnds(text), read.status());
    const size_t lines_end = text.find_last_of("\r\n");
    RETURN_IF_ERROR(CheckEncoding(std::string_view(text).substr(0, lines_end), 1));
    ASSIGN_OR_RETURN(Header header, FindHeader(text, reading));
    const uint64_t line = 1 + CountLineEnds(std::string_view(text).substr(0, header.end));
    text.erase(0, header.end);
    return OpenFile{std::move(file), std::move(header), std::move(text), line};
  }
};

absl::StatusOr<TableInfo> Describe(std::span<const files::Part> parts, const ReadOptions& reading,
                                   const std::stop_token& /*stop*/) {
  ASSIGN_OR_RETURN(OpenFile open, Within(parts[0].name, OpenFile::Open(parts[0].path, reading)));
  const uint64_t rows =
      open.file.EstimateBytes() * CountLineEnds(open.text) / (open.text.size() + 1);
  return TableInfo{std::move(open.header.schema), rows * parts.size()};
}

// This thread only cuts the file into whole records. Workers parse them, and run the consumer.
absl::Status ReadPart(const files::Part& file, const RowRequest& request, const KeySet* only,
                      const RowConsumer& consume, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(OpenFile open, OpenFile::Open(file.path, request.table.options));
  RETURN_IF_ERROR(CheckUnchanged(request.layout, open.header.schema));
  RowParser parser(open.header, request, only);
  Workers workers;
  for (bool more = true; more;) {
    if (stop.stop_requested()) return Cancelled();
    // What is left over is searched again, so a long record is read in ever larger steps.
    for (const size_t enough = std::min(2 * open.text.size(), kMaxRecordBytes);
         more && open.text.size() <= enough;) {
      const absl::StatusOr<bool> read = open.file.ReadMore(open.text);
      if (!read.ok()) return AtLine(open.line + CountLineEnds(open.text), read.status());
      more = *read;
    }
    const size_t whole = more ? WholeRecordBytes(open.text, open.header.dialect) : open.text.size();
    if (open.text.size() - whole > kMaxRecordBytes) {
      return AtLine(open.line, Fail(Reason::kLimitExceeded,
                                    "a row is longer than 256 MiB, or a quote is never closed"));
    }
    std::string records = std::exchange(open.text, open.text.substr(whole));
    records.resize(whole);
    const uint64_t lines = CountLineEnds(records);
    RETURN_IF_ERROR(
        workers.Submit([&, part = std::move(records), line = open.line]() -> absl::Status {
          ASSIGN_OR_RETURN(const RowBatch rows, parser.Parse(part, line));
          return consume(rows);
        }));
    open.line += lines;
  }
  RETURN_IF_ERROR(workers.Finish());
  return parser.Finish();
}

absl::Status Read(std::span<const files::Part> parts, const RowRequest& request, const KeySet* only,
                  const RowConsumer& consume, const std::stop_token& stop) {
  for (const files::Part& part : parts)
    RETURN_IF_ERROR(Within(part.name, ReadPart(part, request, only, consume, stop)));
  return absl::OkStatus();
}

constexpr auto kEndings = std::to_array<std::string_view>({".csv", ".tsv", ".psv", ".tab", ".txt"});

}  // namespace
}  // namespace csv

constinit const files::Format kCsvFormat = {
    .name = "delimited text",
    .endings = csv::kEndings,
    .recognises = [](std::string_view) { return true; },
    .describe = csv::Describe,
    .read = csv::Read,
};

}  // namespace reckon
