#include "client/commands.h"
#include "common/config/config.h"
#include "common/source/engine.h"
#include "common/source/postgres/sessions.h"
#include "common/source/postgres/stream/publication.h"

namespace reckon {
namespace {

// Without a config, what any node made is removed.
absl::Status Remove(const std::string& url, const Config* config, bool& any,
                    const std::stop_token& stop) {
  postgres::Sessions sessions(url);
  std::string name;
  if (config != nullptr) {
    ASSIGN_OR_RETURN(name, sessions.Once(stop, [&](postgres::Connection& connection) {
      return NameFor(connection, config->node, config->seed);
    }));
  }
  ASSIGN_OR_RETURN(const auto lines, sessions.Once(stop, [&](postgres::Connection& connection) {
    return RemoveFollowing(connection, name);
  }));
  for (const std::string& line : lines) WriteOutput(line + '\n');
  any = any || !lines.empty();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunUnfollow(const std::string& url, const std::filesystem::path& config_file,
                         const std::stop_token& stop) {
  bool any = false;
  if (config_file.empty()) {
    if (!EngineOf(url).can_follow)
      return Fail(Reason::kBadInput, "give a postgresql:// URL, or --config");
    RETURN_IF_ERROR(postgres::CheckUrl(url));
    RETURN_IF_ERROR(Remove(url, nullptr, any, stop));
  } else {
    ASSIGN_OR_RETURN(const Config config, LoadConfig(config_file));
    for (const auto& [name, dataset] : config.datasets) {
      if (EngineOf(dataset.url).can_follow)
        RETURN_IF_ERROR(Within("dataset " + name, Remove(dataset.url, &config, any, stop)));
    }
  }
  if (!any) WriteOutput("There was nothing to remove.\n");
  return FlushOutput();
}

}  // namespace reckon
