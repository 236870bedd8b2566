#include "common/source/engine.h"

#include "common/source/writer.h"

namespace reckon {

absl::StatusOr<std::unique_ptr<Writer>> OpenWriter(const std::string& url,
                                                   const WriterOptions& options) {
  const Engine& engine = EngineOf(url);
  RETURN_IF_ERROR(engine.open(url).status());
  if (engine.open_writer == nullptr)
    return Fail(Reason::kBadInput, "a file cannot be repaired, only a database");
  return engine.open_writer(url, options);
}

std::string AnchorUrl(const std::string& url, const std::filesystem::path& folder) {
  const Engine& engine = EngineOf(url);
  if (engine.path_start == nullptr || url == "-") return url;
  const size_t start = engine.path_start(url);
  return url.substr(0, start) + (folder / url.substr(start)).string();
}

}  // namespace reckon
