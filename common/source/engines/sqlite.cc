#include "common/source/engines/rows.h"
#include "common/source/sqlite/sqlite_database.h"
#include "common/source/sqlite/sqlite_writer.h"

namespace reckon {
namespace {

constexpr std::string_view kScheme = "sqlite:";

bool Takes(std::string_view url) { return url.starts_with(kScheme) && url != kScheme; }

absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& url) {
  return OpenSqlite(url.substr(kScheme.size()));
}

absl::StatusOr<std::unique_ptr<Writer>> OpenToWrite(const std::string& url,
                                                    const WriterOptions& options) {
  return OpenSqliteWriter(url.substr(kScheme.size()), options);
}

}  // namespace

constinit const Engine kSqliteEngine = {
    .takes = Takes,
    .open = Open,
    .open_writer = OpenToWrite,
    .path_start = kScheme.size(),
};

}  // namespace reckon
