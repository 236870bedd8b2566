#include "common/source/files/file_database.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/base/text.h"
#include "common/row/blob_cells.h"
#include "common/source/files/byte_stream.h"
#include "common/source/files/listing.h"
#include "common/source/files/spool.h"

namespace reckon::files {
namespace {

// Such as ".csv" for "orders.CSV.gz".
std::string EndingOf(std::string_view name) {
  return FoldCase(std::filesystem::path(WithoutCompressionEnding(name)).extension().native());
}

std::string EndingsText(Formats formats) {
  std::vector<std::string_view> endings;
  for (const Format* format : formats)
    endings.insert(endings.end(), format->endings.begin(), format->endings.end());
  return fmt::format("{}", fmt::join(endings, ", "));
}

// Null for an empty part, which fits any.
absl::StatusOr<const Format*> FormatByContent(const Part& part, Formats formats) {
  constexpr size_t kStartBytes = 4096;
  ASSIGN_OR_RETURN(ByteStream stream, ByteStream::Open(part.path));
  std::string start;
  ASSIGN_OR_RETURN(const bool has_content, stream.ReadMore(kStartBytes, start));
  if (!has_content) return nullptr;
  return *std::ranges::find_if(formats,
                               [&](const Format* each) { return each->recognises(start); });
}

class FileDatabase final : public Database {
 public:
  FileDatabase(std::string path, Formats formats) : path_(std::move(path)), formats_(formats) {}

  absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& /*stop*/) override {
    return std::vector<TableName>{{.schema = "file", .name = NameOfTable()}};
  }

  absl::StatusOr<TableInfo> Describe(const TableView& table, const std::stop_token& stop) override {
    TableInfo info;
    ASSIGN_OR_RETURN(info.write_mark,
                     UseParts(table, stop, [&](const Format& format, std::span<const Part> parts) {
                       absl::StatusOr<TableInfo> found =
                           format.describe(parts, table.options, stop);
                       if (found.ok()) info = *found;
                       return found.status();
                     }));
    return info;
  }

  absl::StatusOr<PartEnd> Scan(const RowRequest& request, const TablePart& /*part*/,
                               const RowConsumer& consume, const std::stop_token& stop) override {
    RETURN_IF_ERROR(Read(request, nullptr, consume, stop));
    return PartEnd();
  }

  // It takes a pass over the files, but spares the work on all other rows.
  absl::StatusOr<bool> Lookup(const RowRequest& request, std::span<const std::string_view> keys,
                              const RowConsumer& consume, const std::stop_token& stop) override {
    // A converted key has many spellings.
    if (request.layout.converts_key() || keys.size() >= kManyKeys) return false;
    const KeySet only(keys);
    RETURN_IF_ERROR(Read(request, &only, consume, stop));
    return true;
  }

  absl::StatusOr<v1::Position> ReadPosition(const TableView& /*table*/,
                                            const std::stop_token& stop) override {
    v1::Position position;
    position.set_engine(v1::Position::ENGINE_FILE);
    position.set_write_mark(Mark(stop));
    return position;
  }

 private:
  // The last name in the path that has no wildcard, without its endings.
  std::string NameOfTable() const {
    if (path_ == "-") return "stdin";
    const bool is_glob = KindOf(path_) == PathKind::kGlob;
    std::string name = "files";
    for (const std::string each : std::filesystem::path(path_)) {
      if (is_glob && each.find_first_of("*?[") != std::string::npos) break;
      if (each.find_first_not_of("./") != std::string::npos) name = each;
    }
    return std::filesystem::path(WithoutCompressionEnding(name)).stem();
  }

  // Empty if there are no parts to be read.
  std::string Mark(const std::stop_token& stop) const {
    return ListParts(path_, stop).value_or(Listing()).mark;
  }

  // A glob or a pipe is the user's own choice, while a folder may hold anything.
  absl::StatusOr<const Format*> FormatOf(const Part& part) const {
    if (const Format* named = FormatNamed(part.path, formats_)) return named;
    if (EndingOf(part.path).empty() || KindOf(path_) != PathKind::kFolder)
      return Within(part.name, FormatByContent(part, formats_));
    return Fail(
        Reason::kBadInput,
        "{} ends in none of {}; pick the parts with a glob in quotes, such as 'FOLDER/*.csv'",
        part.name, EndingsText(formats_));
  }

  absl::StatusOr<const Format*> CommonFormat(std::span<const Part> parts) const {
    const Format* common = nullptr;
    for (const Part& part : parts) {
      ASSIGN_OR_RETURN(const Format* format, FormatOf(part));
      if (common == nullptr) common = format;
      if (format != nullptr && format != common) {
        return Fail(Reason::kBadInput, "{} is {}, and the parts before it are {}", part.name,
                    format->name, common->name);
      }
    }
    return common == nullptr ? formats_.back() : common;
  }

  // Returns the mark that the parts had throughout.
  absl::StatusOr<std::string> UseParts(
      const TableView& table, const std::stop_token& stop,
      absl::FunctionRef<absl::Status(const Format&, std::span<const Part>)> use) const {
    if (!table.options.filter.empty() || table.is_query()) {
      return Fail(Reason::kBadInput,
                  "{}: a file takes no filter or query; for the other side alone there are "
                  "--source-filter and --target-filter",
                  Inert(path_));
    }
    ASSIGN_OR_RETURN(const Listing listing, ListParts(path_, stop));
    const absl::StatusOr<const Format*> format = CommonFormat(listing.parts);
    const absl::Status status = format.ok() ? use(**format, listing.parts) : format.status();
    if (Mark(stop) != listing.mark) {
      if (stop.stop_requested()) return Cancelled();
      return Fail(Reason::kScanInterrupted, "{} is being written to", Inert(path_));
    }
    RETURN_IF_ERROR(status);
    return listing.mark;
  }

  absl::Status Read(const RowRequest& request, const KeySet* only, const RowConsumer& consume,
                    const std::stop_token& stop) const {
    BlobCells blobs(request.layout);
    // DuckDB writes no file with backslashes, and some rows alone say little of their column.
    const bool watches =
        !blobs.empty() && only == nullptr && request.table.options.escape != Escape::kBackslash;
    const RowConsumer watch = [&](const RowBatch& rows) {
      for (size_t i = 0; i < rows.size(); ++i) blobs.Note(rows[i]);
      return consume(rows);
    };
    const auto read = [&](const Format& format, std::span<const Part> parts) {
      return format.read(parts, request, only, watches ? watch : consume, stop);
    };
    RETURN_IF_ERROR(UseParts(request.table, stop, read).status());
    return Within(Inert(path_), blobs.Check());
  }

  std::string path_;
  Formats formats_;
};

}  // namespace

const Format* FormatNamed(std::string_view name, Formats formats) {
  const std::string ending = EndingOf(name);
  const auto named = std::ranges::find_if(formats, [&](const Format* format) {
    return std::ranges::count(format->endings, ending) > 0;
  });
  return named == formats.end() ? nullptr : *named;
}

absl::StatusOr<std::unique_ptr<Database>> OpenFiles(const std::string& path, Formats formats) {
  const PathKind kind = KindOf(path);
  if (kind == PathKind::kPipe) RETURN_IF_ERROR(CheckPipeAllowed(path));
  if (kind != PathKind::kFile || FormatNamed(path, formats) != nullptr)
    return std::make_unique<FileDatabase>(path, formats);
  std::error_code error;
  if (!std::filesystem::exists(std::filesystem::status(path, error))) {
    return Fail(Reason::kBadInput,
                "{}: {}; a source is a file, a folder, or a URL such as postgresql://... or "
                "mysql://...",
                Inert(path), error.message());
  }
  return Fail(Reason::kBadInput,
              "{} is no SQLite database, and ends in none of {}, with or without .gz or .zst; if "
              "it is in one of those formats, give it on standard input as `-`",
              Inert(path), EndingsText(formats));
}

}  // namespace reckon::files
