// The table of engines. Code outside of common/source asks it what a URL can do, and never tests a
// URL or names an engine itself.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/source/database.h"

namespace reckon {

class ChangeLog;
class Writer;
struct FollowerSettings;
struct WriterOptions;

// One kind of source. A null function is an ability that it lacks. Immutable.
struct Engine {
  bool (*takes)(std::string_view url) = nullptr;
  // Checks the URL, and does not connect yet. A failure quotes no password.
  absl::StatusOr<std::unique_ptr<Database>> (*open)(const std::string& url) = nullptr;
  // Connects at once.
  absl::StatusOr<std::unique_ptr<Writer>> (*open_writer)(const std::string& url,
                                                         const WriterOptions& options) = nullptr;
  // For following. The URL is one that `open` accepts, and it does not connect yet.
  std::unique_ptr<ChangeLog> (*open_change_log)(const std::string& url,
                                                const FollowerSettings& settings) = nullptr;
  // Where the rest of the URL is a path on this machine, how many characters come before it.
  size_t (*path_start)(std::string_view url) = nullptr;
  // It holds one table, which takes no SQL and has no name or key of its own.
  bool is_file = false;
  // One URL reaches tables in several schemas.
  bool has_schemas = false;
  // Its server cannot shut down gracefully while a connection is open, even an idle one.
  bool waits_for_idle_connections = false;
};

// A path is judged by what is there now.
// For a URL that no engine takes, it is one without abilities, whose `open` lists the right forms.
const Engine& EngineOf(std::string_view url);

inline absl::StatusOr<std::unique_ptr<Database>> OpenDatabase(const std::string& url) {
  return EngineOf(url).open(url);
}

// Connects at once. Fails for an engine that cannot be written to.
absl::StatusOr<std::unique_ptr<Writer>> OpenWriter(const std::string& url,
                                                   const WriterOptions& options);

// The same URL, with a relative file path taken from `folder`.
std::string AnchorUrl(const std::string& url, const std::filesystem::path& folder);

}  // namespace reckon
