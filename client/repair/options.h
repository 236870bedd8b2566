// What the command lines of `reckon repair` and `reckon undo` say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace reckon {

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
};

struct UndoOptions {
  std::string url;
  std::string log;
  bool assume_drained = false;
  bool fire_triggers = false;
  bool any_target = false;
};

}  // namespace reckon
