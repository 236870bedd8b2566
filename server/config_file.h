#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "common/config/config.h"

namespace reckon {

// Keeps SIGHUP from ending the process, and saves it for ConfigFile. Call it before any thread
// starts.
void BlockHangups();

// The daemon's config file, and the wait for a reason to read it again. Not thread-safe.
class ConfigFile {
 public:
  // `node`, if given, takes the place of that key. With `watch`, an edit counts as a SIGHUP.
  ConfigFile(std::filesystem::path path, std::string node, bool watch)
      : path_(std::move(path)), node_(std::move(node)), watch_(watch) {}

  absl::StatusOr<Config> Read();

  // Returns true on the next SIGHUP, or at once if one came since the last call. Returns false once
  // `stop` has fired.
  bool AwaitReload(const std::stop_token& stop) const;

 private:
  std::string Text() const;

  const std::filesystem::path path_;
  const std::string node_;
  const bool watch_;
  // As of the last Read().
  std::string text_;
};

}  // namespace reckon
