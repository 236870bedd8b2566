#include "common/source/csv/csv_database.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/source/csv/header.h"
#include "common/source/csv/records.h"
#include "common/source/csv/row_parser.h"
#include "common/source/csv/text_file.h"
#include "common/source/file_mark.h"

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
    if (!reading.filter.empty() || !reading.query.empty())
      return Fail(Reason::kBadInput,
                  "a file takes no filter or query; for the other side alone there are "
                  "--source-filter and --target-filter");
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

class CsvDatabase final : public Database {
 public:
  explicit CsvDatabase(std::string path) : path_(std::move(path)) {}

  absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& /*stop*/) override {
    return std::vector<TableName>{{.schema = "file", .name = std::filesystem::path(path_).stem()}};
  }

  absl::StatusOr<TableInfo> Describe(const TableView& table,
                                     const std::stop_token& /*stop*/) override {
    const std::string mark = FileMark(path_);
    ASSIGN_OR_RETURN(OpenFile open, Within(Inert(path_), OpenFile::Open(path_, table.options)));
    const uint64_t rows = open.file.size() * CountLineEnds(open.text) / (open.text.size() + 1);
    return TableInfo{std::move(open.header.schema), rows, mark};
  }

  absl::StatusOr<PartEnd> Scan(const RowRequest& request, const TablePart& /*part*/,
                               const RowConsumer& consume, const std::stop_token& stop) override {
    RETURN_IF_ERROR(ReadUnchanged([&] { return Read(request, nullptr, consume, stop); }));
    return PartEnd();
  }

  // It takes a pass over the file, but spares the work on all other rows.
  absl::StatusOr<bool> Lookup(const RowRequest& request, std::span<const std::string_view> keys,
                              const RowConsumer& consume, const std::stop_token& stop) override {
    // A converted key has many spellings.
    if (request.layout.converts_key() || keys.size() >= kManyKeys) return false;
    const KeySet only(keys.begin(), keys.end());
    RETURN_IF_ERROR(ReadUnchanged([&] { return Read(request, &only, consume, stop); }));
    return true;
  }

  absl::StatusOr<v1::Position> ReadPosition(const TableView& /*table*/,
                                            const std::stop_token& /*stop*/) override {
    v1::Position position;
    position.set_engine(v1::Position::ENGINE_FILE);
    position.set_write_mark(FileMark(path_));
    return position;
  }

 private:
  absl::Status ReadUnchanged(absl::FunctionRef<absl::Status()> read) const {
    const std::string mark = FileMark(path_);
    const absl::Status status = Within(Inert(path_), read());
    if (FileMark(path_) == mark) return status;
    return Fail(Reason::kScanInterrupted, "{} is being written to", Inert(path_));
  }

  // This thread only cuts the file into whole records. Workers parse them, and run the consumer.
  absl::Status Read(const RowRequest& request, const KeySet* only, const RowConsumer& consume,
                    const std::stop_token& stop) const {
    ASSIGN_OR_RETURN(OpenFile open, OpenFile::Open(path_, request.table.options));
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
      const size_t whole =
          more ? WholeRecordBytes(open.text, open.header.dialect) : open.text.size();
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

  std::string path_;
};

}  // namespace
}  // namespace csv

std::unique_ptr<Database> OpenCsv(std::string path) {
  return std::make_unique<csv::CsvDatabase>(std::move(path));
}

}  // namespace reckon
