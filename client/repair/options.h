// What the command lines of `reckon repair` and `reckon undo` say.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>

namespace reckon {

// For a repair or an undo that is a daemon's job.
struct JobOptions {
  // The earlier job whose keys are written, or whose writes are taken back.
  std::string earlier;
  std::string request_id;
  bool detach = false;
};

struct RepairOptions {
  bool apply = false;
  bool deletes = false;
  std::optional<uint64_t> max_deletes;
  bool assume_drained = false;
  bool fire_triggers = false;
  // A file, or "-" for standard output. Empty for no script.
  std::string script;
  // Empty for a new name in the current folder.
  std::string undo_log;

  // With a dataset, the daemon does the work, and the rest of these apply.
  std::string dataset;
  std::string source;
  absl::Duration max_age;
  JobOptions job;
};

struct UndoOptions {
  std::string url;
  std::string log;
  bool assume_drained = false;
  bool fire_triggers = false;
  bool any_target = false;
  JobOptions job;
};

}  // namespace reckon
