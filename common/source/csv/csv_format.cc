#include "common/source/csv/csv_format.h"

#include <algorithm>
#include <array>
#include <optional>

#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/row/names.h"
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
};

absl::Status AddFolderColumns(const files::Part& part, const ReadOptions& reading, Header& header) {
  for (const files::FolderValue& value : part.folder_values) {
    if (header.schema.Find(value.column)) continue;
    if (value.text == "NULL" && reading.null_text.empty()) {
      return Fail(Reason::kAmbiguousValue,
                  "NULL in its folder's name may be NULL or text; give --null NULL for the first, "
                  "or write the column into the files");
    }
    header.schema.columns.push_back({value.column});
    header.folder_values.push_back(value.text);
  }
  return absl::OkStatus();
}

// With `may_be_empty`, gives nothing for a part that lacks even a header, as jobs leave them.
absl::StatusOr<std::optional<OpenFile>> Open(const files::Part& part, ReadOptions reading,
                                             bool may_be_empty) {
  ASSIGN_OR_RETURN(TextFile file, TextFile::Open(part.path, reading.encoding));
  std::string text;
  if (const auto read = file.ReadMore(text); !read.ok())
    return AtLine(1 + CountLineEnds(text), read.status());
  if (may_be_empty && text.empty()) return std::nullopt;
  // Below its header, a file from mysql may hold a blob's own bytes.
  const size_t lines_end =
      reading.escape == Escape::kBackslash ? text.find('\n') : text.find_last_of("\r\n");
  if (reading.columns.empty())
    RETURN_IF_ERROR(CheckEncoding(std::string_view(text).substr(0, lines_end), 1));
  for (const files::FolderValue& value : part.folder_values) {
    std::erase_if(reading.header_columns, [&](const std::string& name) {
      return Unstyled(name) == Unstyled(value.column);
    });
  }
  ASSIGN_OR_RETURN(Header header, FindHeader(text, reading));
  RETURN_IF_ERROR(AddFolderColumns(part, reading, header));
  const uint64_t line = 1 + CountLineEnds(std::string_view(text).substr(0, header.end));
  text.erase(0, header.end);
  return OpenFile{std::move(file), std::move(header), std::move(text), line};
}

// Opens the first part that is not empty, or else the last, and drops those before it from `parts`.
absl::StatusOr<OpenFile> OpenFirst(std::span<const files::Part>& parts,
                                   const ReadOptions& reading) {
  for (;; parts = parts.subspan(1)) {
    ASSIGN_OR_RETURN(std::optional<OpenFile> open,
                     Within(parts[0].name, Open(parts[0], reading, parts.size() > 1)));
    if (open) return *std::move(open);
  }
}

absl::StatusOr<TableInfo> Describe(std::span<const files::Part> parts, const ReadOptions& reading,
                                   const std::stop_token& /*stop*/) {
  ASSIGN_OR_RETURN(OpenFile open, OpenFirst(parts, reading));
  double bytes = 0;
  for (const files::Part& part : parts) bytes += static_cast<double>(part.bytes);
  const uint64_t rows_in_first =
      open.file.EstimateBytes() * CountLineEnds(open.text) / (open.text.size() + 1);
  const double rows =
      static_cast<double>(rows_in_first) * (bytes + 1) / static_cast<double>(parts[0].bytes + 1);
  return TableInfo{.schema = std::move(open.header.schema),
                   .estimated_rows = static_cast<uint64_t>(rows),
                   .line_end = open.header.line_end};
}

// Names must be spelled alike, since a line that differs in any way may be a row and no header.
absl::Status CheckSameColumns(const Schema& part, const Schema& table, const std::string& first) {
  const bool is_spelled_otherwise =
      !part.rules.empty() && !table.rules.empty() && part.rules != table.rules;
  if (!is_spelled_otherwise &&
      std::ranges::equal(part.columns, table.columns, {}, &Column::name, &Column::name))
    return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "its columns are not those of {}; every part needs the same header, or else none "
              "and --columns",
              first);
}

// This thread only cuts the file into whole records. Workers parse them, and run the consumer.
absl::Status ReadRecords(OpenFile& open, RowParser& parser, const RowConsumer& consume,
                         const std::stop_token& stop) {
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
  const ReadOptions& reading = request.table.options;
  ASSIGN_OR_RETURN(OpenFile first, OpenFirst(parts, reading));
  RETURN_IF_ERROR(Within(parts[0].name, CheckUnchanged(request.layout, first.header.schema)));
  RowParser first_parser(first.header, first.text, request, only);
  RETURN_IF_ERROR(Within(parts[0].name, ReadRecords(first, first_parser, consume, stop)));
  SpellingClues spellings = first_parser.spellings();
  const auto read_next = [&](const files::Part& part) -> absl::Status {
    ASSIGN_OR_RETURN(std::optional<OpenFile> open, Open(part, reading, /*may_be_empty=*/true));
    if (!open) return absl::OkStatus();
    RETURN_IF_ERROR(CheckSameColumns(open->header.schema, first.header.schema, parts[0].name));
    // The delimiter says how numbers may be spelled, and the first part's stands for all.
    if (open->header.schema.columns != first.header.schema.columns)
      return Fail(Reason::kBadInput, "its delimiter is not that of {}", parts[0].name);
    RowParser parser(open->header, open->text, request, only);
    RETURN_IF_ERROR(ReadRecords(*open, parser, consume, stop));
    spellings.Merge(parser.spellings());
    return Within("together with the parts before it", spellings.Check());
  };
  for (const files::Part& part : parts.subspan(1))
    RETURN_IF_ERROR(Within(part.name, read_next(part)));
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
