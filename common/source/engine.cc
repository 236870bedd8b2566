#include "common/source/engine.h"

#include "common/source/engines.h"
#include "common/source/writer.h"

namespace reckon {
namespace {

constexpr Engine kNoEngine = {
    .open = [](const std::string&) -> absl::StatusOr<std::unique_ptr<Database>> {
      return Fail(
          Reason::kBadInput,
          "a database URL has the form postgresql://..., mysql://..., sqlite:PATH or PATH.csv");
    }};

}  // namespace

const Engine& EngineOf(std::string_view url) {
  // Files come last, since a database's own name may end like one.
  for (const Engine* engine : {&kPostgresEngine, &kMysqlEngine, &kSqliteEngine, &kCsvEngine}) {
    if (engine->takes(url)) return *engine;
  }
  return kNoEngine;
}

absl::StatusOr<std::unique_ptr<Writer>> OpenWriter(const std::string& url,
                                                   const WriterOptions& options) {
  const Engine& engine = EngineOf(url);
  RETURN_IF_ERROR(engine.open(url).status());
  if (engine.open_writer == nullptr)
    return Fail(Reason::kBadInput, "a file cannot be repaired, only a database");
  return engine.open_writer(url, options);
}

std::string AnchorUrl(const std::string& url, const std::filesystem::path& folder) {
  const std::optional<size_t> start = EngineOf(url).path_start;
  return start ? url.substr(0, *start) + (folder / url.substr(*start)).string() : url;
}

}  // namespace reckon
