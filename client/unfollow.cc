#include "client/commands.h"
#include "common/config/config.h"
#include "common/source/change_stream.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

// Prints what became of each thing that following had left, and returns whether there was any.
absl::StatusOr<bool> RemoveTraces(const std::string& url, const FollowerSettings& follower,
                                  const std::stop_token& stop) {
  RETURN_IF_ERROR(OpenDatabase(url).status());
  ASSIGN_OR_RETURN(const std::vector<std::string> lines,
                   EngineOf(url).open_change_log(url, follower)->RemoveTraces(stop));
  for (const std::string& line : lines) WriteOutput(line + '\n');
  return !lines.empty();
}

}  // namespace

absl::Status RunUnfollow(const std::string& url, const std::filesystem::path& config_file,
                         const std::stop_token& stop) {
  bool any = false;
  if (config_file.empty()) {
    if (EngineOf(url).open_change_log == nullptr)
      return Fail(Reason::kBadInput,
                  "give the URL of a database that can be followed, or --config");
    ASSIGN_OR_RETURN(any, RemoveTraces(url, /*follower=*/{}, stop));
  } else {
    ASSIGN_OR_RETURN(const Config config, LoadConfig(config_file));
    for (const auto& [name, dataset] : config.datasets) {
      if (EngineOf(dataset.url).open_change_log == nullptr) continue;
      ASSIGN_OR_RETURN(
          const bool found,
          Within("dataset " + name, RemoveTraces(dataset.url, {config.node, config.seed}, stop)));
      any = any || found;
    }
  }
  if (!any) WriteOutput("There was nothing to remove.\n");
  return FlushOutput();
}

}  // namespace reckon
