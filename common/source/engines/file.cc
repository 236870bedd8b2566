#include <array>
#include <filesystem>

#include "common/base/text.h"
#include "common/source/csv/csv_format.h"
#include "common/source/engines/rows.h"
#include "common/source/files/file_database.h"
#include "common/source/jsonl/jsonl_format.h"
#include "common/source/parquet/parquet_format.h"

namespace reckon {
namespace {

constexpr std::array kFormats = {&kParquetFormat, &kJsonLinesFormat, &kCsvFormat};

// Failures quote a path, so this leaves out what may be a mistyped URL with a password in it.
bool Takes(std::string_view url) {
  if (url.empty() || url.find("://") != std::string_view::npos) return false;
  const size_t at_sign = url.rfind('@');
  const bool may_hold_password = (at_sign != std::string_view::npos && url.find(':') < at_sign) ||
                                 FoldCase(url).find("password=") != std::string::npos;
  std::error_code ignored;
  return !may_hold_password || std::filesystem::exists(url, ignored);
}

absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& url) {
  return files::OpenFiles(url, kFormats);
}

}  // namespace

constinit const Engine kFileEngine = {
    .takes = Takes,
    .open = Open,
    .path_start = [](std::string_view) -> size_t { return 0; },
    .is_file = true,
};

}  // namespace reckon
