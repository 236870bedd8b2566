#pragma once

#include <map>
#include <string>

#include "common/source/change_stream.h"
#include "common/source/postgres/stream/shared_sessions.h"

namespace reckon::postgres {

// Keeps Reckon's slot and publication from harming the database. Not thread-safe.
class SlotPatrol {
 public:
  // `sessions` must outlive it.
  SlotPatrol(SharedSessions& sessions, uint64_t max_retained_bytes)
      : sessions_(sessions), max_retained_bytes_(max_retained_bytes) {}

  // Measures the slot called `name`, takes tables out of Reckon's publications if those block their
  // updates, and drops publications whose slots are gone. What cannot be read or done waits for the
  // next round.
  Footprint MakeRound(const std::string& name, const std::stop_token& stop);

 private:
  // Returns the tables that stay blocked.
  std::vector<std::string> UnblockTables(const std::stop_token& stop);
  void DropOrphans(const std::string& name, const std::stop_token& stop);

  SharedSessions& sessions_;
  const uint64_t max_retained_bytes_;
  // For each publication, in how many rounds in a row it has had no slot.
  std::map<std::string, int> orphaned_rounds_;
};

}  // namespace reckon::postgres
