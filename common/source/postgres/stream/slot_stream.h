#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <string>

#include "common/source/change_stream.h"
#include "common/source/postgres/stream/shared_sessions.h"

namespace reckon::postgres {

// Opens a replication connection, with settings that suit a stream.
absl::StatusOr<Connection> OpenReplication(const std::string& url, const std::stop_token& stop);

struct SlotToRead {
  std::string name;
  // It has every commit from here on.
  uint64_t confirmed = 0;
  std::set<std::string> publications;
};

// The stream of a logical slot, over a connection from OpenReplication(). It sets `is_stuck` if it
// fails in a way that the slot would repeat. That and `sessions` must outlive it.
absl::StatusOr<std::unique_ptr<ChangeStream>> OpenSlotStream(Connection connection, SlotToRead slot,
                                                             SharedSessions& sessions,
                                                             std::atomic<bool>& is_stuck);

}  // namespace reckon::postgres
