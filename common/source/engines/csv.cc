#include "common/base/text.h"
#include "common/source/csv/csv_database.h"
#include "common/source/engines/rows.h"

namespace reckon {
namespace {

bool Takes(std::string_view url) {
  const std::string folded = FoldCase(url);
  return (folded.ends_with(".csv") || folded.ends_with(".tsv")) &&
         url.find("://") == std::string_view::npos;
}

absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& url) { return OpenCsv(url); }

}  // namespace

constinit const Engine kCsvEngine = {
    .takes = Takes,
    .open = Open,
    .path_start = 0,
    .is_file = true,
};

}  // namespace reckon
