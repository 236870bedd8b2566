#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "common/index/page_pool.h"
#include "common/source/database_pool.h"
#include "common/source/writer.h"

namespace reckon {
struct CatalogSources;
}  // namespace reckon

namespace reckon::repair {

// Takes a script piece by piece. A failure ends the repair.
using ScriptSink = std::function<absl::Status(std::string_view sql)>;

struct Options {
  // Only kApply writes to the target.
  enum class Mode { kPlan, kScript, kApply };

  Mode mode = Mode::kPlan;
  // Whether rows that only the target has are removed.
  bool deletes = false;
  // The most deletes for one table. Without it, a repair refuses to delete so much that its source
  // and target may have been swapped.
  std::optional<uint64_t> max_deletes;
  bool fire_triggers = false;
  // How many tables are compared at once.
  uint64_t jobs = 1;
  // For kScript. It is first called once the plan has passed all checks.
  ScriptSink script;
  // For kApply: a file that does not exist yet.
  std::filesystem::path undo_log;
  // If set, all of the target's sequences are brought up to their keys and to the source's. It must
  // outlive the repair.
  const CatalogSources* sequences = nullptr;
};

// The database that is written to.
struct Target {
  Writer& writer;
  // For reads outside of the writer's transactions.
  DatabasePool& database;
  // Holds the rows that are read.
  PagePool& pool;
};

// Fails, and says what to do about it, if the database is read-only.
inline absl::Status CheckTakesWrites(const Writer& writer) {
  const std::string& obstacle = writer.dialect().read_only;
  return obstacle.empty() ? absl::OkStatus()
                          : Fail(Reason::kAccessDenied, "the target {}", obstacle);
}

}  // namespace reckon::repair
