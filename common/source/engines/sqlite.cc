#include <sqlite3.h>

#include <filesystem>

#include "common/source/engines/rows.h"
#include "common/source/sqlite/sqlite_database.h"
#include "common/source/sqlite/sqlite_writer.h"

namespace reckon {
namespace {

constexpr std::string_view kScheme = "sqlite:";

// Closing a descriptor drops every lock that this process has on the file. SQLite knows to put
// that off, so it is SQLite that opens the file.
bool HasSqliteHeader(const std::filesystem::path& path) {
  constexpr std::string_view kHeader = "SQLite format 3";
  sqlite3* handle = nullptr;
  sqlite3_file* file = nullptr;
  std::string start(kHeader.size(), '\0');
  if (sqlite3_open_v2(("." / path).c_str(), &handle, SQLITE_OPEN_READONLY, nullptr) == SQLITE_OK &&
      sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK &&
      file->pMethods != nullptr)
    file->pMethods->xRead(file, start.data(), static_cast<int>(start.size()), 0);
  sqlite3_close(handle);
  return start == kHeader;
}

bool Takes(std::string_view url) {
  if (url.starts_with(kScheme)) return url != kScheme;
  std::error_code ignored;
  return std::filesystem::is_regular_file(url, ignored) && HasSqliteHeader(url);
}

size_t PathStart(std::string_view url) { return url.starts_with(kScheme) ? kScheme.size() : 0; }

absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& url) {
  return OpenSqlite(url.substr(PathStart(url)));
}

absl::StatusOr<std::unique_ptr<Writer>> OpenToWrite(const std::string& url,
                                                    const WriterOptions& options) {
  return OpenSqliteWriter(url.substr(PathStart(url)), options);
}

}  // namespace

constinit const Engine kSqliteEngine = {
    .takes = Takes,
    .open = Open,
    .open_writer = OpenToWrite,
    .path_start = PathStart,
};

}  // namespace reckon
